package prometheusliteexporter

import (
	"hash/maphash"
	"strings"
)

// labelSet is the labels of a resource or of a point, which all series that have them share.
// Only its cacheEntry ever changes, so a snapshot may read the rest with no lock.
type labelSet struct {
	text  string // name="value", for each label in order of name, with the comma
	spans []span
	seed  maphash.Seed
	sum   uint64 // of the hashes of each label's text
	cacheEntry
}

// span says where in a set's text a label starts, and where its name ends.
type span struct{ start, nameEnd uint32 }

// newLabelSet takes distinct labels in order, and leaves out a reserved one.
func newLabelSet(seed maphash.Seed, labels []label, reserved string) *labelSet {
	size := 0
	for _, l := range labels {
		size += len(l.name) + len(l.value) + len(`="",`)
	}
	var text strings.Builder
	text.Grow(size)
	s := &labelSet{spans: make([]span, 0, len(labels)), seed: seed}
	for _, l := range labels {
		if start := text.Len(); l.name != reserved {
			for _, part := range [...]string{l.name, `="`, l.value, `",`} {
				text.WriteString(part)
			}
			s.spans = append(s.spans, span{uint32(start), uint32(start + len(l.name))})
			s.sum += maphash.String(seed, text.String()[start:])
		}
	}
	s.text = text.String()
	return s
}

func (s *labelSet) name(i int) string { return s.text[s.spans[i].start:s.spans[i].nameEnd] }

// between returns the text of the labels from i up to j.
func (s *labelSet) between(i, j int) string { return s.text[s.start(i):s.start(j)] }

func (s *labelSet) start(i int) int {
	if i == len(s.spans) {
		return len(s.text)
	}
	return int(s.spans[i].start)
}

// hashOf returns one label's part in sum, which is 0 if the set lacks it.
func (s *labelSet) hashOf(name string) uint64 {
	if at, found := s.search(name); found {
		return maphash.String(s.seed, s.between(at, at+1))
	}
	return 0
}

// search returns where a name is, or would be.
func (s *labelSet) search(name string) (i int, found bool) {
	for end := len(s.spans); i < end; {
		middle := (i + end) / 2
		switch order := strings.Compare(s.name(middle), name); {
		case order == 0:
			return middle, true
		case order < 0:
			i = middle + 1
		default:
			end = middle
		}
	}
	return i, false
}
