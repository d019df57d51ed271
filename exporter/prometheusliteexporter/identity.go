package prometheusliteexporter

import "strings"

// identity is a series' scope and labels: its point's, and those of its resource that the point does not override.
// They are merged only as they are read, so two identities that differ may stand for one series.
type identity struct {
	*origin
	point *labelSet
}

// hash depends only on the scope and the merged labels.
func (id identity) hash() uint64 {
	sum := id.resource.sum + id.point.sum + id.scope.sum
	for i := range id.point.spans {
		sum -= id.resource.hashOf(id.point.name(i))
	}
	return sum
}

// usualPieces is enough for a point with seven labels.
const usualPieces = 15

// appendPieces appends the strings that, end to end, are the merged labels, each with its comma.
func (id identity) appendPieces(pieces []string) []string {
	next := 0
	for i := range id.point.spans {
		at, overridden := id.resource.search(id.point.name(i))
		pieces = append(pieces, id.resource.between(next, at), id.point.between(i, i+1))
		if next = at; overridden {
			next++
		}
	}
	return append(pieces, id.resource.between(next, len(id.resource.spans)))
}

// lead returns the first of the merged labels if it is the resource's, or else "". It is often enough to order two series.
func (id identity) lead() string {
	if len(id.resource.spans) == 0 || len(id.point.spans) > 0 && id.point.name(0) <= id.resource.name(0) {
		return ""
	}
	return id.resource.between(0, 1)
}

// compare orders series by the text of their merged labels, and then by scope.
func (id identity) compare(other identity) int {
	if order := id.compareLabels(other); order != 0 {
		return order
	}
	return strings.Compare(id.scope.text, other.scope.text)
}

// appendScope appends the labels of its scope, but for any that it has already.
func (id identity) appendScope(pieces []string) []string {
	for i := range id.scope.spans {
		_, inResource := id.resource.search(id.scope.name(i))
		if _, inPoint := id.point.search(id.scope.name(i)); !inResource && !inPoint {
			pieces = append(pieces, id.scope.between(i, i+1))
		}
	}
	return pieces
}

func (id identity) compareLabels(other identity) int {
	if a, b := id.lead(), other.lead(); a != b && a != "" && b != "" {
		return strings.Compare(a, b)
	}
	var roomA, roomB [usualPieces]string
	as, bs := id.appendPieces(roomA[:0]), other.appendPieces(roomB[:0])
	for a, b := "", ""; ; {
		for a == "" && len(as) > 0 {
			a, as = as[0], as[1:]
		}
		for b == "" && len(bs) > 0 {
			b, bs = bs[0], bs[1:]
		}
		n := min(len(a), len(b))
		if n == 0 {
			return len(a) - len(b)
		}
		if order := strings.Compare(a[:n], b[:n]); order != 0 {
			return order
		}
		a, b = a[n:], b[n:]
	}
}
