package yarn

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// fairQueue is what the Fair Scheduler says of a queue. It knows no partitions.
type fairQueue struct {
	minimum, maximum, steady, cluster Resources
	// allocated excludes reserved. demand is allocated plus pending, cut off at maximum.
	allocated, reserved, demand Resources
	pendingContainers           measure.Opt[int64]
	dominant                    bool

	limit, pending Resources // worked out
}

func (q *fairQueue) read(d *decoder, key []byte) {
	switch string(key) {
	case "minResources":
		q.minimum = d.resources(false)
	case "maxResources":
		q.maximum = d.resources(false)
	case "steadyFairResources":
		q.steady = d.resources(false)
	case "clusterResources":
		q.cluster = d.resources(false)
	case "usedResources":
		q.allocated = d.resources(false)
	case "reservedResources":
		q.reserved = d.resources(false)
	case "demandResources":
		q.demand = d.resources(false)
	case "pendingContainers":
		q.pendingContainers = d.count()
	case "schedulingPolicy":
		q.dominant = strings.EqualFold(d.text(), "drf")
	}
}

// capped reports whether the queue may be waiting for more than its demand shows.
func (q *fairQueue) capped(resource string) bool {
	limit, limited := q.maximum[resource]
	// The maximum shown is cut to the cluster's size; the one that caps demand is not.
	// Hadoop 2 does not say whether any containers are pending.
	below := q.demand[resource] < limit
	return limited && !below && q.cluster[resource] > 0 && q.pendingContainers.Or(1) > 0
}

// hidesPending reports whether a leaf's pending amounts have to come from JMX.
func hidesPending(root *queue) (hides bool) {
	root.walk(func(q *queue) {
		for resource := range q.demand {
			hides = hides || len(q.children) == 0 && q.capped(resource)
		}
	})
	return hides
}

// fairQueues lists every queue. exact is JMX's pending amounts by queue, and may be nil.
func fairQueues(root *queue, exact map[string]Resources) []cluster.Queue {
	var queues []cluster.Queue
	root.setLimits(root.cluster)
	root.walk(func(q *queue) {
		if len(q.children) > 0 {
			// A parent's own demand leaves out GPUs and custom types.
			q.pending = sum(q.children, func(child *queue) Resources { return child.pending })
		} else {
			q.pending = q.leafPending(exact[q.name])
		}
		queues = append(queues, q.reading(q.name))
	})
	return queues
}

// setLimits cuts each queue's maximum to its parent's, as the scheduler does when it allocates.
func (q *queue) setLimits(above Resources) {
	q.limit = q.maximum.mapped(func(resource string, v float64) float64 {
		if most, ok := above[resource]; ok {
			return min(v, most)
		}
		return v
	})
	for _, child := range q.children {
		child.setLimits(q.limit.or(above))
	}
}

func (q *fairQueue) leafPending(exact Resources) Resources {
	pending := q.demand.beyond(q.allocated)
	for resource := range pending {
		if !q.capped(resource) {
			continue
		}
		if v, ok := exact[resource]; ok {
			pending[resource] = v
		} else {
			delete(pending, resource)
		}
	}
	return pending
}

func (q *fairQueue) reading(path string) cluster.Queue {
	r := cluster.Queue{
		Path: path, Partition: semconv.DefaultPartition, Depth: strings.Count(path, "."),
		Allocated: q.allocated, Reserved: q.reserved, Pending: q.pending,
		// The steady share is of memory alone, unless the parent's policy is DRF.
		Guaranteed: q.steady.or(q.minimum).mapped(func(resource string, v float64) float64 { return max(v, q.minimum[resource]) }),
		Limit:      q.limit,
	}
	if q.allocated != nil && q.cluster != nil {
		setShares(&r, q.cluster, q.dominant)
	}
	return r
}

// heldBy returns what a queue is allocated and has reserved.
func heldBy(q *cluster.Queue) Resources {
	return Resources(q.Allocated).mapped(func(resource string, v float64) float64 { return v + q.Reserved[resource] })
}

// setShares works out a queue's ratios from its amounts and its partition's size.
func setShares(q *cluster.Queue, total Resources, dominant bool) {
	held := heldBy(q).shareOf(total, dominant)
	q.AbsoluteUsedCapacity = measure.Some(held)
	if guaranteed := Resources(q.Guaranteed).shareOf(total, dominant); guaranteed > 0 {
		q.UsedCapacity = measure.Some(held / guaranteed)
	} else if held == 0 {
		q.UsedCapacity = measure.Some(0.0)
	}
}
