package semconv

import "go.opentelemetry.io/otel/attribute"

// Attributes that the schedulers' receivers set.
const (
	// ClusterNameKey tells clusters apart. It is a resource attribute, except that the SDK puts it on points.
	ClusterNameKey = attribute.Key("headroom.cluster.name")
	// SchedulerNameKey is the kind of scheduler, a resource attribute. Two schedulers' series are never added.
	SchedulerNameKey = attribute.Key("headroom.scheduler.name")
	// NodeStateKey is a node's state as its scheduler sees it, such as "running" or "lost".
	NodeStateKey = attribute.Key("headroom.node.state")
	// ExitReasonKey is why a scheduling cycle ended.
	ExitReasonKey = attribute.Key("headroom.exit.reason")
)

// The number of nodes, by partition and state. An up-down counter.
const (
	ClusterNodesName = "headroom.cluster.nodes"
	ClusterNodesUnit = "{node}"
)

// Each whole partition, by resource type, where partitions overlap. All are gauges, and not to be summed.
const (
	PartitionCapacityName = "headroom.partition.capacity"
	PartitionCapacityUnit = resourceUnit

	PartitionAllocatedName = "headroom.partition.allocated"
	PartitionAllocatedUnit = resourceUnit

	PartitionUnavailableName = "headroom.partition.unavailable"
	PartitionUnavailableUnit = resourceUnit

	PartitionLargestFreeName = "headroom.partition.largest_free"
	PartitionLargestFreeUnit = resourceUnit
)

// The cycles of a dispatcher that goes through a queue of jobs. The jobs that the last one started with
// and looked at are gauges. Exits is a counter, by [ExitReasonKey].
const (
	DispatcherCycleQueuedName = "headroom.dispatcher.cycle.queued"
	DispatcherCycleQueuedUnit = "{job}"

	DispatcherCycleDepthName = "headroom.dispatcher.cycle.depth"
	DispatcherCycleDepthUnit = "{job}"

	DispatcherCycleExitsName = "headroom.dispatcher.cycle.exits"
	DispatcherCycleExitsUnit = "{cycle}"
)
