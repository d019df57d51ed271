package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Queue is one queue in one partition.
type Queue struct {
	// Name is what Path adds to that of the nearest queue above, of which there are Depth.
	Path, Name string
	Depth      int
	// Used is a share of the guarantee. The other three are shares of the partition.
	Used, Absolute, Guarantee, Ceiling Share
	// These leave out the resource types of which there is none, but for one 0 if that is all.
	Allocated, Reserved, Pending, Guaranteed, Limit []Amount
	// Requests counts those that wait, and Oldest is the age of the first.
	Requests Amount
	Oldest   Age
	Reasons  List[Reason]

	// unguaranteed says that it holds a type of which it is guaranteed 0.
	unguaranteed bool
}

// Reason is a cause, and how many or how often.
type Reason struct {
	Name  string
	Count Amount
}

// mostFrequent returns the few reasons with the highest counts above 0.
func mostFrequent(reasons []Reason) List[Reason] {
	const shown = 4
	reasons = slices.DeleteFunc(reasons, func(r Reason) bool { return !r.Count.Positive() })
	return listOf(reasons, shown, func(a, b Reason) int {
		return cmp.Or(cmp.Compare(b.Count.Or(0), a.Count.Or(0)), natural(a.Name, b.Name))
	}, nil)
}

// root is the top of a tree of queues.
const root = "root"

// Borrowing reports whether the queue holds more than it is guaranteed. The root has nobody to borrow from,
// though it holds more than all when nodes leave with their work.
func (q Queue) Borrowing() bool {
	if q.Path == root {
		return false
	}
	return q.Used.Or(0) > 1 || q.Guarantee.Or(1) == 0 && q.Absolute.Or(0) > 0 || q.unguaranteed && !q.Absolute.Known()
}

// Within returns the part of Absolute that the guarantee covers.
func (q Queue) Within() Share {
	if q.Borrowing() {
		return q.Guarantee
	}
	return q.Absolute
}

// Waiting reports whether anything is pending.
func (q Queue) Waiting() bool {
	return q.Requests.Positive() || slices.ContainsFunc(q.Pending, Amount.Positive)
}

// Reserving reports whether anything is reserved.
func (q Queue) Reserving() bool { return slices.ContainsFunc(q.Reserved, Amount.Positive) }

type queueNames struct {
	resources []string
	requests  Amount // whatever their reason for waiting
	reasons   []Reason
}

func queueTree(set latest.Set, partition string, paths map[string]*queueNames, rows int) List[Queue] {
	var queues []Queue
	for path, n := range paths {
		queues = append(queues, newQueue(set, partition, path, n))
	}
	// The dot sorts first, so that each queue is followed by those below it.
	inTreeOrder := func(a, b Queue) int {
		return natural(strings.ReplaceAll(a.Path, ".", "\x00"), strings.ReplaceAll(b.Path, ".", "\x00"))
	}
	slices.SortFunc(queues, inTreeOrder)
	weights := queueWeights(queues)
	list := listOf(queues, rows, inTreeOrder, func(q Queue) float64 { return weights[q.Path] })
	var above []string
	for i := range list.Rows {
		q := &list.Rows[i]
		for len(above) > 0 && !strings.HasPrefix(q.Path, above[len(above)-1]) {
			above = above[:len(above)-1]
		}
		if q.Name, q.Depth = q.Path, len(above); q.Depth > 0 {
			q.Name = q.Path[len(above[q.Depth-1]):]
		}
		if q.Depth > 0 || q.Path == root || strings.HasPrefix(q.Path, root+".") { // elsewhere a dot is only a part of a name
			above = append(above, q.Path+".")
		}
	}
	return list
}

// queueWeights keeps the root, then in turn those that wait and those that borrow, so that neither kind crowds out the other,
// and then those that hold most.
func queueWeights(queues []Queue) map[string]float64 {
	// No queue outweighs its parent.
	size := func(q *Queue) float64 {
		return q.Absolute.Or(min(q.Used.Or(0)/2, 0.99)) - 1e-9*float64(strings.Count(q.Path, "."))
	}
	largest := make([]*Queue, len(queues))
	for i := range queues {
		largest[i] = &queues[i]
	}
	slices.SortStableFunc(largest, func(a, b *Queue) int { return cmp.Compare(size(b), size(a)) })
	weights := map[string]float64{}
	var waiting, borrowing float64
	for i, q := range largest {
		place := float64(len(queues) + i)
		if q.Waiting() {
			place, waiting = waiting, waiting+1
		}
		if q.Borrowing() {
			place, borrowing = min(place, borrowing), borrowing+1
		}
		weights[q.Path] = -place
	}
	weights[root] = 1
	return weights
}

func newQueue(set latest.Set, partition, path string, n *queueNames) Queue {
	resources := distinct(n.resources)
	value := func(m latest.Metric, resource string) Amount {
		return amount(set.Value(m, partition, resource, path), resource)
	}
	amounts := func(m latest.Metric) (some []Amount) {
		var zero []Amount
		for _, resource := range resources {
			if a := value(m, resource); a.Positive() {
				some = append(some, a)
			} else if a.Known() {
				zero = []Amount{plain(a.reading)}
			}
		}
		if some == nil {
			return zero
		}
		return some
	}
	q := Queue{
		Path:     path,
		Requests: n.requests,
		Reasons:  mostFrequent(n.reasons),
		Oldest:   Age{set.Value(latest.QueueWaitingAge, partition, path)},
		Used:     share(set.Value(latest.QueueUsedCapacity, partition, path)),
		Absolute: share(set.Value(latest.QueueAbsoluteUsedCapacity, partition, path)),

		Allocated: amounts(latest.QueueAllocated), Reserved: amounts(latest.QueueReserved), Pending: amounts(latest.QueuePending),
		Guaranteed: amounts(latest.QueueGuaranteed), Limit: amounts(latest.QueueLimit),
	}
	if q.Pending == nil && q.Requests.Or(1) == 0 {
		q.Pending = []Amount{q.Requests}
	}
	q.unguaranteed = slices.ContainsFunc(resources, func(r string) bool {
		return value(latest.QueueAllocated, r).Positive() && value(latest.QueueGuaranteed, r).Or(1) == 0
	})
	if !q.Absolute.Known() {
		// The largest share of any type, of all the nodes that the queue's jobs may run on.
		for _, resource := range resources {
			whole := amount(cmp.Or(set.Value(latest.WholeCapacity, partition, resource), set.Value(latest.ClusterCapacity, partition, resource)), resource)
			if held := value(latest.QueueAllocated, resource).Of(whole); held.Or(-1) > q.Absolute.Or(-1) {
				q.Absolute = held
			}
		}
	}
	// The scheduler does not say which resource type its shares go by, so the bar takes the one that agrees with them best.
	nearest := math.Inf(1)
	for _, resource := range resources {
		capacity := amount(set.Value(latest.ClusterCapacity, partition, resource), resource)
		held := value(latest.QueueAllocated, resource).Or(0) + value(latest.QueueReserved, resource).Or(0)
		if off := math.Abs(held/capacity.Or(0) - q.Absolute.Or(0)); capacity.Positive() && off < nearest {
			nearest, q.Guarantee, q.Ceiling = off, value(latest.QueueGuaranteed, resource).Of(capacity), value(latest.QueueLimit, resource).Of(capacity)
		}
	}
	// Where the two shares imply a guarantee, that is the one they were worked out from.
	if implied := plain(q.Absolute.reading).Of(plain(q.Used.reading)); implied.Or(0) > 0 {
		q.Guarantee = implied
	}
	return q
}
