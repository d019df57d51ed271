package report

import (
	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/semconv"
)

// putPartition takes nil for a partition that is no node's home, and for one of a scheduler whose partitions do not overlap.
func (b *batch) putPartition(name string, home, whole *cluster.Partition) {
	partition := semconv.PartitionKey.String(name)
	if home != nil {
		b.putAmounts(semconv.ClusterCapacityName, home.Capacity, partition)
		b.putAmounts(semconv.ClusterAllocatedName, home.Allocated, partition)
		b.putAmounts(semconv.ClusterUsedName, home.Used, partition)
		b.putAmounts(semconv.ClusterUnavailableName, home.Unavailable, partition)
		b.putAmounts(semconv.ClusterLargestFreeName, home.LargestFree, partition)
		for state, n := range home.Nodes {
			b.put(semconv.ClusterNodesName, float64(n), partition, semconv.NodeStateKey.String(state))
		}
	}
	if whole != nil {
		for resource, capacity := range whole.Capacity {
			b.put(semconv.PartitionCapacityName, capacity+whole.Unavailable[resource], partition, semconv.ResourceTypeKey.String(resource))
		}
		b.putAmounts(semconv.PartitionAllocatedName, whole.Allocated, partition)
		b.putAmounts(semconv.PartitionUnavailableName, whole.Unavailable, partition)
		b.putAmounts(semconv.PartitionLargestFreeName, whole.LargestFree, partition)
	}
}

// mostSeries is at least the number of points that putQueue puts.
func mostSeries(q *cluster.Queue) int {
	const single = 4 // the two shares, the age, and a count of 0
	return len(q.Guaranteed) + len(q.Limit) + len(q.Allocated) + len(q.Reserved) + len(q.Pending) + len(q.Waiting) + single
}

func (b *batch) putQueue(q *cluster.Queue) {
	queue, partition := semconv.QueueKey.String(q.Path), semconv.PartitionKey.String(q.Partition)
	b.putAmounts(semconv.QueueGuaranteedName, q.Guaranteed, queue, partition)
	b.putAmounts(semconv.QueueLimitName, q.Limit, queue, partition)
	b.putAmounts(semconv.QueueAllocatedName, q.Allocated, queue, partition)
	b.putAmounts(semconv.QueueReservedName, q.Reserved, queue, partition)
	b.putAmounts(semconv.QueuePendingName, q.Pending, queue, partition)
	putKnown(b, semconv.QueueUsedCapacityName, q.UsedCapacity, queue, partition)
	putKnown(b, semconv.QueueAbsoluteUsedCapacityName, q.AbsoluteUsedCapacity, queue, partition)
	if _, counted := q.Waiting[""]; q.NoneWaits && !counted {
		b.put(semconv.QueueWaitingName, 0, queue, partition)
	}
	for reason, n := range q.Waiting {
		if reason == "" {
			b.put(semconv.QueueWaitingName, float64(n), queue, partition)
		} else {
			b.put(semconv.QueueWaitingName, float64(n), queue, partition, semconv.WaitReasonKey.String(reason))
		}
	}
	if !q.Oldest.IsZero() {
		b.put(semconv.QueueWaitingAgeName, max(b.now.Sub(q.Oldest), 0).Seconds(), queue, partition)
	}
}

func (b *batch) putDispatcher(name string, d *cluster.Dispatcher, s spell) {
	dispatcher := semconv.DispatcherNameKey.String(name)
	putKnown(b, semconv.DispatcherUtilizationName, s.utilization, dispatcher)
	putKnown(b, semconv.DispatcherCPUUtilizationName, d.CPU, dispatcher)
	putKnown(b, semconv.DispatcherCPUUtilizationMaxName, d.CPUMax, dispatcher)
	putKnown(b, semconv.DispatcherQueueSizeName, d.Backlog, dispatcher)
	putKnown(b, semconv.DispatcherCycleQueuedName, d.Queued, dispatcher)
	putKnown(b, semconv.DispatcherCycleDepthName, d.Depth, dispatcher)
	for event, handled := range d.Events {
		putKnown(b, semconv.DispatcherEventsName, handled.Count, dispatcher, semconv.EventTypeKey.String(event))
		if took, ok := handled.Time.Get(); ok {
			b.put(semconv.DispatcherBusyTimeName, took.Seconds(), dispatcher, semconv.EventTypeKey.String(event))
		}
	}
	for reason, n := range d.Exits {
		b.put(semconv.DispatcherCycleExitsName, float64(n), dispatcher, semconv.ExitReasonKey.String(reason))
	}
}
