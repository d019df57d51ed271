package prometheusliteexporter

import "math/bits"

// index finds a family's rows by their identities. It is a hash table with linear probing, a power of two
// long and under half full, whose slots hold a row plus one. A map would nearly double a series' size.
type index []row

func newIndex(ids []identity) index {
	x := make(index, 2<<bits.Len(uint(len(ids))))
	for r, id := range ids {
		x.put(id, row(r))
	}
	return x
}

func (x index) slot(n uint64) *row { return &x[n&uint64(len(x)-1)] }

func (x index) put(id identity, r row) {
	n := id.hash()
	for *x.slot(n) != 0 {
		n++
	}
	*x.slot(n) = r + 1
}

// addLast takes in the last of ids.
func (x *index) addLast(ids []identity) {
	if last := len(ids) - 1; 2*len(ids) < len(*x) {
		x.put(ids[last], row(last))
	} else {
		*x = newIndex(ids)
	}
}

// find returns the row that has id's labels, however they were divided between resource and point.
func (x index) find(ids []identity, id identity) (row, bool) {
	if len(x) == 0 {
		return 0, false
	}
	hash := id.hash()
	for n := hash; *x.slot(n) != 0; n++ {
		if r := *x.slot(n) - 1; ids[r] == id {
			return r, true
		}
	}
	for n := hash; *x.slot(n) != 0; n++ {
		if r := *x.slot(n) - 1; ids[r].hash() == hash && ids[r].compare(id) == 0 {
			return r, true
		}
	}
	return 0, false
}
