package semconv

import "go.opentelemetry.io/otel/attribute"

// Attributes that hosts, clusters and queues share.
const (
	// ResourceTypeKey is one of the ResourceType constants, or any custom name.
	ResourceTypeKey = attribute.Key("headroom.resource.type")
	// PartitionKey is a YARN node label, a Slurm partition or a node pool.
	PartitionKey = attribute.Key("headroom.partition")
	// QueueKey is a queue's full path, such as "root.a.a1".
	QueueKey = attribute.Key("headroom.queue")
)

// Values of [ResourceTypeKey]. Any other value is a custom type, measured as a count.
const (
	ResourceTypeCPU    = "cpu"    // logical CPUs
	ResourceTypeMemory = "memory" // bytes
	ResourceTypeGPU    = "gpu"    // devices
	ResourceTypeVCore  = "vcore"  // a scheduler's virtual cores
)

// DefaultPartition is the value of [PartitionKey] where no partition is named.
const DefaultPartition = "default"

// AnyPartition is the value of [PartitionKey] for a limit or a demand that is tied to no one partition. It has no capacity.
const AnyPartition = "*"

// resourceUnit marks a metric whose real unit follows from its resource type.
// It is an annotation, so Prometheus adds no suffix to the name.
const resourceUnit = "{resource}"
