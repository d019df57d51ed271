package capacity

import "container/heap"

// ranking keeps the highest of values that come, change and go, so that a
// collection need not look at them all. A change takes logarithmic time.
type ranking []*rank

type rank struct {
	value float64
	index int // in its ranking
}

func (r *ranking) add(member *rank)    { heap.Push(r, member) }
func (r *ranking) remove(member *rank) { heap.Remove(r, member.index) }

func (r *ranking) set(member *rank, value float64) {
	if member.value != value {
		member.value = value
		heap.Fix(r, member.index)
	}
}

// highest needs a member.
func (r *ranking) highest() float64 { return (*r)[0].value }

// The rest is for container/heap.

func (r *ranking) Len() int           { return len(*r) }
func (r *ranking) Less(i, j int) bool { return (*r)[i].value > (*r)[j].value }

func (r *ranking) Swap(i, j int) {
	list := *r
	list[i], list[j] = list[j], list[i]
	list[i].index, list[j].index = i, j
}

func (r *ranking) Push(x any) {
	member := x.(*rank)
	member.index, *r = len(*r), append(*r, member)
}

func (r *ranking) Pop() any {
	end := len(*r) - 1
	member := (*r)[end]
	(*r)[end], *r = nil, (*r)[:end]
	return member
}
