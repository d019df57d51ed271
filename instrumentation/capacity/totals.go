package capacity

import (
	"slices"
	"strings"
)

// totals is a sum for each resource type that has any terms, sorted by type.
type totals []total

type total struct {
	resource string
	sum
}

func (ts totals) find(resource string) (int, bool) {
	return slices.BinarySearchFunc(ts, resource, func(t total, resource string) int { return strings.Compare(t.resource, resource) })
}

func (ts totals) of(resource string) sum {
	if i, found := ts.find(resource); found {
		return ts[i].sum
	}
	return sum{}
}

func (ts totals) plus(direction int64, list amounts) totals {
	for _, a := range list {
		i, found := ts.find(a.resource)
		if !found {
			ts = slices.Insert(ts, i, total{resource: a.resource})
		}
		if ts[i].sum = ts[i].plus(direction, a.value); ts[i].terms == 0 {
			ts = slices.Delete(ts, i, i+1)
		}
	}
	return ts
}
