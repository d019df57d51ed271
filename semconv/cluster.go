package semconv

import "go.opentelemetry.io/otel/attribute"

// Cluster metrics, by partition and resource type. All are up-down counters.
const (
	ClusterCapacityName = "headroom.cluster.capacity"
	ClusterCapacityUnit = resourceUnit

	ClusterAllocatedName = "headroom.cluster.allocated"
	ClusterAllocatedUnit = resourceUnit

	ClusterUsedName = "headroom.cluster.used"
	ClusterUsedUnit = resourceUnit

	ClusterUnavailableName = "headroom.cluster.unavailable"
	ClusterUnavailableUnit = resourceUnit
)

// The most that is free on any one node that takes work: a gauge, by partition and resource type.
const (
	ClusterLargestFreeName = "headroom.cluster.largest_free"
	ClusterLargestFreeUnit = resourceUnit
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

// What waits, by queue and partition. The number is an up-down counter, also by
// [WaitReasonKey] where that is known. The age of the oldest is a gauge.
const (
	QueueWaitingName = "headroom.queue.waiting"
	QueueWaitingUnit = "{request}"

	QueueWaitingAgeName = "headroom.queue.waiting.age"
	QueueWaitingAgeUnit = "s"
)

// WaitReasonKey is why something waits. Its values are the scheduler's own.
const WaitReasonKey = attribute.Key("headroom.wait.reason")

// WaitReasonOther is the value of [WaitReasonKey] for reasons that could not have a series.
const WaitReasonOther = "_OTHER"

// Queue ratios, by queue and partition. Both are gauges, and can pass 1.
const (
	QueueUsedCapacityName = "headroom.queue.used_capacity"
	QueueUsedCapacityUnit = "1"

	QueueAbsoluteUsedCapacityName = "headroom.queue.absolute_used_capacity"
	QueueAbsoluteUsedCapacityUnit = "1"
)
