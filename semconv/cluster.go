package semconv

// Cluster metrics, by partition and resource type. All are up-down counters.
const (
	ClusterCapacityName = "headroom.cluster.capacity"
	ClusterCapacityUnit = resourceUnit

	ClusterAllocatedName = "headroom.cluster.allocated"
	ClusterAllocatedUnit = resourceUnit

	ClusterUsedName = "headroom.cluster.used"
	ClusterUsedUnit = resourceUnit
)

// Queue amounts, by queue, partition and resource type. All are up-down counters.
const (
	QueueGuaranteedName = "headroom.queue.guaranteed"
	QueueGuaranteedUnit = resourceUnit

	QueueLimitName = "headroom.queue.limit"
	QueueLimitUnit = resourceUnit

	QueueAllocatedName = "headroom.queue.allocated"
	QueueAllocatedUnit = resourceUnit

	QueueReservedName = "headroom.queue.reserved"
	QueueReservedUnit = resourceUnit

	QueuePendingName = "headroom.queue.pending"
	QueuePendingUnit = resourceUnit
)

// Queue ratios, by queue and partition. Both are gauges, and can pass 1.
const (
	QueueUsedCapacityName = "headroom.queue.used_capacity"
	QueueUsedCapacityUnit = "1"

	QueueAbsoluteUsedCapacityName = "headroom.queue.absolute_used_capacity"
	QueueAbsoluteUsedCapacityUnit = "1"
)
