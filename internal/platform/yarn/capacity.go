package yarn

import (
	"cmp"
	"math"
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// capacityQueue is what the Capacity Scheduler says of a queue.
type capacityQueue struct {
	partitions map[string]*standing
	// flat is the queue's own fields, which cover only the default partition.
	flat standing
	// listsUsage is false for the root, which has no list of what it holds.
	listsUsage bool
}

// standing is a queue's entries for one partition. Shares are of 1.
type standing struct {
	usedShare, absoluteUsedShare, absoluteShare, absoluteMaxShare measure.Opt[float64]
	// Releases before 3.1 give neither guaranteed nor limit.
	guaranteed, limit Resources
	// used includes reserved.
	used, reserved, pending Resources
}

func (q *capacityQueue) read(d *decoder, key []byte) bool {
	switch string(key) {
	case "capacities":
		d.eachUnder("queueCapacitiesByPartition", func() { q.readPartition(d) })
	case "resources":
		d.eachUnder("resourceUsagesByPartition", func() { q.readPartition(d) })
		q.listsUsage = true
	default:
		return q.flat.read(d, key)
	}
	return true
}

func (q *capacityQueue) readPartition(d *decoder) {
	var label string
	var s standing
	for key := range d.members() {
		if string(key) == "partitionName" {
			label = d.text()
		} else {
			s.read(d, key)
		}
	}
	name := partitionOf(label)
	if q.partitions[name] == nil {
		d.countRow()
	}
	q.in(name).complete(s)
}

func (q *capacityQueue) in(partition string) *standing {
	if q.partitions == nil {
		q.partitions = map[string]*standing{}
	}
	if q.partitions[partition] == nil {
		q.partitions[partition] = &standing{}
	}
	return q.partitions[partition]
}

func (s *standing) read(d *decoder, key []byte) bool {
	switch string(key) {
	case "usedCapacity":
		s.usedShare = d.percent()
	case "absoluteUsedCapacity":
		s.absoluteUsedShare = d.percent()
	case "absoluteCapacity":
		s.absoluteShare = d.percent()
	case "absoluteMaxCapacity":
		s.absoluteMaxShare = d.percent()
	case "effectiveMinResource", "minEffectiveCapacity":
		s.guaranteed = d.resources(false)
	case "effectiveMaxResource", "maxEffectiveCapacity":
		s.limit = d.resources(false)
	case "used", "resourcesUsed":
		s.used = d.resources(false)
	case "reserved":
		s.reserved = d.resources(false)
	case "pending":
		s.pending = d.resources(false)
	default:
		return false
	}
	return true
}

// complete takes from other what s lacks.
func (s *standing) complete(other standing) {
	s.usedShare = cmp.Or(s.usedShare, other.usedShare)
	s.absoluteUsedShare = cmp.Or(s.absoluteUsedShare, other.absoluteUsedShare)
	s.absoluteShare = cmp.Or(s.absoluteShare, other.absoluteShare)
	s.absoluteMaxShare = cmp.Or(s.absoluteMaxShare, other.absoluteMaxShare)
	s.guaranteed = s.guaranteed.or(other.guaranteed)
	s.limit = s.limit.or(other.limit)
	s.used = s.used.or(other.used)
	s.reserved = s.reserved.or(other.reserved)
	s.pending = s.pending.or(other.pending)
}

// capacityQueues lists every queue in every partition that it has an entry for.
// The nodes' partitions, which may be nil, stand in for effective resources.
func capacityQueues(root *queue, nodes map[string]*cluster.Partition) []cluster.Queue {
	root.flat.complete(standing{absoluteUsedShare: root.flat.usedShare, absoluteShare: measure.Some(1.0), absoluteMaxShare: measure.Some(1.0)})
	root.walk(func(q *queue) {
		if len(q.partitions) == 0 || q.partitions[semconv.DefaultPartition] != nil {
			q.in(semconv.DefaultPartition).complete(q.flat)
		}
		for name, s := range q.partitions {
			s.completeAmounts(q.listsUsage, nodes[name])
		}
		if !q.listsUsage && len(q.children) > 0 {
			q.sumChildren()
		}
	})

	var queues []cluster.Queue
	root.walk(func(q *queue) {
		for name, s := range q.partitions {
			queues = append(queues, cluster.Queue{
				Path: q.name, Partition: name, Depth: strings.Count(q.name, "."),
				Guaranteed: s.guaranteed, Limit: s.limit,
				Allocated: s.used.beyond(s.reserved), Reserved: s.reserved, Pending: s.pending,
				UsedCapacity: s.usedShare, AbsoluteUsedCapacity: s.unclamped(root.partitions[name]),
			})
		}
	})
	return queues
}

func (s *standing) completeAmounts(listsUsage bool, nodes *cluster.Partition) {
	if share, ok := s.absoluteShare.Get(); ok && s.guaranteed == nil && nodes != nil {
		s.guaranteed = Resources(nodes.Capacity).portion(share)
	}
	if share, ok := s.absoluteMaxShare.Get(); ok && s.limit == nil && nodes != nil {
		s.limit = Resources(nodes.Capacity).portion(share)
	}
	// A partition enters the list of usage when the queue first asks for something there.
	if listsUsage && s.used == nil && s.reserved == nil && s.pending == nil {
		nothing := s.limit.zeros()
		s.used, s.reserved, s.pending = nothing, nothing, nothing
	}
}

// sumChildren works out what a parent holds, in each partition that it or a child has.
func (q *queue) sumChildren() {
	held := map[string][]*standing{}
	for _, child := range q.children {
		for name, s := range child.partitions {
			held[name] = append(held[name], s)
			q.in(name)
		}
	}
	for name, s := range q.partitions {
		if len(held[name]) == 0 {
			s.completeAmounts(true, nil)
			continue
		}
		s.used = sum(held[name], func(c *standing) Resources { return c.used })
		s.reserved = sum(held[name], func(c *standing) Resources { return c.reserved })
		s.pending = sum(held[name], func(c *standing) Resources { return c.pending })
	}
}

// unclamped returns the absolute used share, which the REST interface cuts off
// at 1. Reservations and shrinking nodes take it further. The reply does not
// name the calculator, but the root's used share is not cut off and shows it.
func (s *standing) unclamped(root *standing) measure.Opt[float64] {
	if s.absoluteUsedShare.Or(0) < 1 || root == nil {
		return s.absoluteUsedShare
	}
	total := root.limit
	memoryOnly := s.used.shareOf(total, false) >= 1 &&
		math.Abs(root.used.shareOf(total, false)-root.usedShare.Or(0)) < 1e-5
	return measure.Some(max(s.absoluteUsedShare.Or(1), s.used.shareOf(total, !memoryOnly)))
}

// rootPartitions gives each partition's size as the root queue has it.
func rootPartitions(root *queue) map[string]*cluster.Partition {
	partitions := map[string]*cluster.Partition{}
	for name, s := range root.partitions {
		partitions[name] = &cluster.Partition{Capacity: s.limit, Allocated: s.used.beyond(s.reserved)}
	}
	return partitions
}
