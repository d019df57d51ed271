package semconv

import "go.opentelemetry.io/otel/attribute"

// Resource attributes of a host and of a container.
const (
	ContainerIDKey          = attribute.Key("container.id")
	ContainerImageNameKey   = attribute.Key("container.image.name")
	ContainerImageTagsKey   = attribute.Key("container.image.tags")
	ContainerNameKey        = attribute.Key("container.name")
	ContainerRuntimeNameKey = attribute.Key("container.runtime.name")
	ContainerSandboxKey     = attribute.Key("headroom.container.sandbox")
	JobAccountKey           = attribute.Key("headroom.job.account")
	JobArrayIDKey           = attribute.Key("headroom.job.array_id")
	JobIDKey                = attribute.Key("headroom.job.id")
	JobNameKey              = attribute.Key("headroom.job.name")
	K8sQoSClassKey          = attribute.Key("headroom.k8s.qos_class")
	TaskNameKey             = attribute.Key("headroom.task.name")
	HostNameKey             = attribute.Key("host.name")
	K8sContainerNameKey     = attribute.Key("k8s.container.name")
	K8sNamespaceNameKey     = attribute.Key("k8s.namespace.name")
	K8sPodNameKey           = attribute.Key("k8s.pod.name")
	K8sPodUIDKey            = attribute.Key("k8s.pod.uid")
	ProcessLinuxCgroupKey   = attribute.Key("process.linux.cgroup")
	UserIDKey               = attribute.Key("user.id")
	UserNameKey             = attribute.Key("user.name")
)

// Attributes of a host's and a container's data points.
const (
	AllocationStateKey      = attribute.Key("headroom.allocation.state")
	CPUModeKey              = attribute.Key("cpu.mode")
	DeviceKey               = attribute.Key("system.device")
	DiskIODirectionKey      = attribute.Key("disk.io.direction")
	NetworkInterfaceNameKey = attribute.Key("network.interface.name")
	NodePartitionKey        = attribute.Key("headroom.node.partition")
	OverflowKey             = attribute.Key("otel.metric.overflow")
	PressureKindKey         = attribute.Key("headroom.pressure.kind")
	SourceNameKey           = attribute.Key("headroom.source.name")
	SourceRemedyKey         = attribute.Key("headroom.source.remedy")
	SourceStateKey          = attribute.Key("headroom.source.state")
)

// Values of [AllocationStateKey].
const (
	AllocationKnown   = "known"
	AllocationUnknown = "unknown"
)

// Values of [SourceStateKey].
const (
	SourceOK          = "ok"
	SourceUnavailable = "unavailable"
	SourceFailing     = "failing"
)

// Node metrics, by partition and, but for OOM kills, by resource type.
const (
	NodeAllocatableName = "headroom.node.allocatable"
	NodeAllocatableUnit = resourceUnit

	NodeAllocatedName = "headroom.node.allocated"
	NodeAllocatedUnit = resourceUnit

	NodeCapacityName = "headroom.node.capacity"
	NodeCapacityUnit = resourceUnit

	NodeContainersName = "headroom.node.containers"
	NodeContainersUnit = "{container}"

	NodeOOMKillsName = "headroom.node.oom_kills"
	NodeOOMKillsUnit = "{process}"

	NodeSystemUsedName = "headroom.node.system_used"
	NodeSystemUsedUnit = resourceUnit

	NodeUsedName = "headroom.node.used"
	NodeUsedUnit = resourceUnit

	NodeUtilizationName = "headroom.node.utilization"
	NodeUtilizationUnit = "1"
)

// Owner metrics: counters on the node, by partition, resource type and owner, that outlive containers.
// Each is an amount, in its resource type's unit, times seconds.
const (
	OwnerAllocatedTimeName = "headroom.owner.allocated.time"
	OwnerAllocatedTimeUnit = "s"

	OwnerUnmeasuredTimeName = "headroom.owner.unmeasured.time"
	OwnerUnmeasuredTimeUnit = "s"

	OwnerUsedTimeName = "headroom.owner.used.time"
	OwnerUsedTimeUnit = "s"
)

// Container metrics. Each container is one resource.
const (
	ContainerCPUTimeName = "container.cpu.time"
	ContainerCPUTimeUnit = "s"

	ContainerCPUUsageName = "container.cpu.usage"
	ContainerCPUUsageUnit = "{cpu}"

	ContainerMemoryRSSName = "container.memory.rss"
	ContainerMemoryRSSUnit = "By"

	ContainerMemoryUsageName = "container.memory.usage"
	ContainerMemoryUsageUnit = "By"

	ContainerMemoryWorkingSetName = "container.memory.working_set"
	ContainerMemoryWorkingSetUnit = "By"

	ContainerAllocatedName = "headroom.container.allocated"
	ContainerAllocatedUnit = resourceUnit

	ContainerCPUThrottledTimeName = "headroom.container.cpu.throttled.time"
	ContainerCPUThrottledTimeUnit = "s"

	ContainerCPUUtilizationName = "headroom.container.cpu.utilization"
	ContainerCPUUtilizationUnit = "1"

	ContainerCPUVCoresName = "headroom.container.cpu.vcores"
	ContainerCPUVCoresUnit = "{vcore}"

	ContainerLimitName = "headroom.container.limit"
	ContainerLimitUnit = resourceUnit

	ContainerOOMKillsName = "headroom.container.oom_kills"
	ContainerOOMKillsUnit = "{process}"

	ContainerPressureTimeName = "headroom.container.pressure.time"
	ContainerPressureTimeUnit = "s"

	ContainerDiskIOName = "container.disk.io"
	ContainerDiskIOUnit = "By"

	ContainerNetworkIOName = "container.network.io"
	ContainerNetworkIOUnit = "By"

	ContainerCPUModeTimeName = "headroom.container.cpu.mode.time"
	ContainerCPUModeTimeUnit = "s"

	ContainerCPUPeriodsName = "headroom.container.cpu.periods"
	ContainerCPUPeriodsUnit = "{period}"

	ContainerCPUThrottledPeriodsName = "headroom.container.cpu.throttled.periods"
	ContainerCPUThrottledPeriodsUnit = "{period}"

	ContainerDiskOperationsName = "headroom.container.disk.operations"
	ContainerDiskOperationsUnit = "{operation}"

	ContainerMemoryCacheName = "headroom.container.memory.cache"
	ContainerMemoryCacheUnit = "By"

	ContainerMemoryPeakName = "headroom.container.memory.peak"
	ContainerMemoryPeakUnit = "By"

	ContainerMemorySwapName = "headroom.container.memory.swap"
	ContainerMemorySwapUnit = "By"

	ContainerNetworkErrorsName = "headroom.container.network.errors"
	ContainerNetworkErrorsUnit = "{error}"

	ContainerNetworkPacketCountName = "headroom.container.network.packet.count"
	ContainerNetworkPacketCountUnit = "{packet}"

	ContainerNetworkPacketDroppedName = "headroom.container.network.packet.dropped"
	ContainerNetworkPacketDroppedUnit = "{packet}"

	ContainerProcessesName = "headroom.container.processes"
	ContainerProcessesUnit = "{process}"
)

// The state of each source of readings: a part of a host, or a YARN cluster.
const (
	SourceStatusName = "headroom.source.status"
	SourceStatusUnit = "{source}"
)
