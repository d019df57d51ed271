package latest

import (
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/semconv"
)

// Metric is one of the metrics that are kept.
type Metric uint8

// The metrics. Each comment gives a series's labels, then its notes after a semicolon.
// The node's come first and the dispatchers' last, which reports.leftOut relies on.
const (
	NodeCapacity    Metric = iota // partition, resource type
	NodeAllocatable               // partition, resource type
	NodeAllocated                 // partition, resource type
	NodeUsed                      // partition, resource type
	NodeSystemUsed                // partition, resource type
	NodeContainers                // partition, resource type, allocation state
	SourceStatus                  // source; state, remedy

	GPUInfo        // device; index, model, parent, MIG profile, compute partition mode
	GPUStatus      // device; state
	GPUUtilization // device
	GPUMemory      // device
	GPUMemoryLimit // device
	GPUPower       // device
	GPUTemperature // device

	ContainerCPU            // none
	ContainerLimit          // resource type
	ContainerOOMKills       // none
	ContainerMemory         // none
	ContainerThrottled      // none; a rate
	ContainerAllocated      // resource type
	ContainerGPUUtilization // device
	ContainerGPUMemory      // device

	OwnerAllocated  // partition, resource type; a rate
	OwnerUnmeasured // partition, resource type; a rate
	OwnerUsed       // partition, resource type; a rate, of the containers whose grant is known

	ClusterCapacity    // partition, resource type
	ClusterAllocated   // partition, resource type
	ClusterUsed        // partition, resource type
	ClusterUnavailable // partition, resource type
	ClusterLargestFree // partition, resource type
	ClusterNodes       // partition, node state

	WholeCapacity  // partition, resource type
	WholeAllocated // partition, resource type

	QueueGuaranteed           // partition, resource type, queue
	QueueLimit                // partition, resource type, queue
	QueueAllocated            // partition, resource type, queue
	QueueReserved             // partition, resource type, queue
	QueuePending              // partition, resource type, queue
	QueueUsedCapacity         // partition, queue
	QueueAbsoluteUsedCapacity // partition, queue
	QueueWaiting              // partition, queue, reason
	QueueWaitingAge           // partition, queue

	DispatcherBusy        // dispatcher
	DispatcherBusyMax     // dispatcher
	DispatcherCPU         // dispatcher
	DispatcherCPUMax      // dispatcher
	DispatcherQueueSize   // dispatcher
	DispatcherOldestEvent // dispatcher
	DispatcherWorkers     // dispatcher
	DispatcherWorkersBusy // dispatcher
	DispatcherQueued      // dispatcher
	DispatcherDepth       // dispatcher
	DispatcherExits       // dispatcher, reason; a rate
	DispatcherBusyTime    // dispatcher, event type; a rate
	DispatcherEvents      // dispatcher, event type; a rate
	DispatcherFailures    // dispatcher, event type, error type; a rate

	numMetrics
)

// isSummed is true of the amounts of a host or of a scheduler's partition.
func (m Metric) isSummed() bool {
	return m <= NodeContainers || ClusterCapacity <= m && m <= WholeAllocated
}

// subject is what a metric describes.
type subject uint8

const (
	aHost subject = iota
	aContainer
	anOwner
	aScheduler
	numSubjects
)

// form is how a metric's points are read.
type form uint8

const (
	level   form = iota // the value is the present amount
	counter             // the rate is kept
	held                // a counter that may be held at 0 while it is new
	tally               // a counter whose total is kept
	state               // the notes hold while the value is not 0
)

// spec says what is kept of a metric.
type spec struct {
	metric  Metric
	subject subject
	form    form
	// labels tell series apart. Notes only describe one, so a series whose notes change is not shown twice.
	labels, notes []attribute.Key
	// A point whose attribute onlyKey has another value than onlyValue is passed over.
	onlyKey   attribute.Key
	onlyValue string
}

func (s spec) only(key attribute.Key, value string) *spec {
	s.onlyKey, s.onlyValue = key, value
	return &s
}

func (s spec) about(of subject) *spec {
	s.subject = of
	return &s
}

func (s spec) as(f form) *spec {
	s.form = f
	return &s
}

func (s spec) rate() *spec { return s.as(counter) }

func (s spec) stating(notes ...attribute.Key) *spec {
	s.form, s.notes = state, notes
	return &s
}

// specsByName lists the metrics that are kept.
func specsByName() map[string]*spec {
	const (
		partition, resource, queue = semconv.PartitionKey, semconv.ResourceTypeKey, semconv.QueueKey
		device, dispatcher         = semconv.HWIDKey, semconv.DispatcherNameKey
	)
	about := func(s subject) func(Metric, ...attribute.Key) *spec {
		return func(m Metric, labels ...attribute.Key) *spec { return &spec{metric: m, subject: s, labels: labels} }
	}
	host, container, owner, scheduler := about(aHost), about(aContainer), about(anOwner), about(aScheduler)
	return map[string]*spec{
		semconv.NodeCapacityName:    host(NodeCapacity, partition, resource),
		semconv.NodeAllocatableName: host(NodeAllocatable, partition, resource),
		semconv.NodeAllocatedName:   host(NodeAllocated, partition, resource),
		semconv.NodeUsedName:        host(NodeUsed, partition, resource),
		semconv.NodeSystemUsedName:  host(NodeSystemUsed, partition, resource),
		semconv.NodeContainersName:  host(NodeContainers, partition, resource, semconv.AllocationStateKey),
		semconv.SourceStatusName:    host(SourceStatus, semconv.SourceNameKey).stating(semconv.SourceStateKey, semconv.SourceRemedyKey),

		semconv.GPUInfoName:          host(GPUInfo, device).stating(semconv.GPUIndexKey, semconv.HWModelKey, semconv.HWParentKey, semconv.GPUMIGProfileKey, semconv.GPUComputePartitionKey),
		semconv.HWStatusName:         host(GPUStatus, device).stating(semconv.HWStateKey).only(semconv.HWTypeKey, "gpu"),
		semconv.HWGPUUtilizationName: host(GPUUtilization, device).only(semconv.HWGPUTaskKey, "general"),
		semconv.HWGPUMemoryUsageName: host(GPUMemory, device),
		semconv.HWGPUMemoryLimitName: host(GPUMemoryLimit, device),
		semconv.HWPowerName:          host(GPUPower, device).only(semconv.HWTypeKey, "gpu"),
		semconv.HWTemperatureName:    host(GPUTemperature, device).only(semconv.HWSensorLocationKey, "gpu"),

		semconv.ContainerCPUUsageName:         container(ContainerCPU),
		semconv.ContainerLimitName:            container(ContainerLimit, resource),
		semconv.ContainerOOMKillsName:         container(ContainerOOMKills).as(tally),
		semconv.ContainerMemoryWorkingSetName: container(ContainerMemory),
		semconv.ContainerCPUThrottledTimeName: container(ContainerThrottled).rate(),
		semconv.ContainerAllocatedName:        container(ContainerAllocated, resource),
		semconv.ContainerGPUUtilizationName:   container(ContainerGPUUtilization, device),
		semconv.ContainerGPUMemoryUsageName:   container(ContainerGPUMemory, device),

		semconv.OwnerAllocatedTimeName:  owner(OwnerAllocated, partition, resource).as(held),
		semconv.OwnerUnmeasuredTimeName: owner(OwnerUnmeasured, partition, resource).as(held),
		semconv.OwnerUsedTimeName:       owner(OwnerUsed, partition, resource).as(held).only(semconv.AllocationStateKey, semconv.AllocationKnown),

		semconv.ClusterCapacityName:    scheduler(ClusterCapacity, partition, resource),
		semconv.ClusterAllocatedName:   scheduler(ClusterAllocated, partition, resource),
		semconv.ClusterUsedName:        scheduler(ClusterUsed, partition, resource),
		semconv.ClusterUnavailableName: scheduler(ClusterUnavailable, partition, resource),
		semconv.ClusterLargestFreeName: scheduler(ClusterLargestFree, partition, resource),
		semconv.ClusterNodesName:       scheduler(ClusterNodes, partition, semconv.NodeStateKey),

		semconv.PartitionCapacityName:  scheduler(WholeCapacity, partition, resource),
		semconv.PartitionAllocatedName: scheduler(WholeAllocated, partition, resource),

		semconv.QueueGuaranteedName:           scheduler(QueueGuaranteed, partition, resource, queue),
		semconv.QueueLimitName:                scheduler(QueueLimit, partition, resource, queue),
		semconv.QueueAllocatedName:            scheduler(QueueAllocated, partition, resource, queue),
		semconv.QueueReservedName:             scheduler(QueueReserved, partition, resource, queue),
		semconv.QueuePendingName:              scheduler(QueuePending, partition, resource, queue),
		semconv.QueueUsedCapacityName:         scheduler(QueueUsedCapacity, partition, queue),
		semconv.QueueAbsoluteUsedCapacityName: scheduler(QueueAbsoluteUsedCapacity, partition, queue),
		semconv.QueueWaitingName:              scheduler(QueueWaiting, partition, queue, semconv.WaitReasonKey),
		semconv.QueueWaitingAgeName:           scheduler(QueueWaitingAge, partition, queue),

		semconv.DispatcherUtilizationName:       scheduler(DispatcherBusy, dispatcher),
		semconv.DispatcherUtilizationMaxName:    scheduler(DispatcherBusyMax, dispatcher),
		semconv.DispatcherCPUUtilizationName:    scheduler(DispatcherCPU, dispatcher),
		semconv.DispatcherCPUUtilizationMaxName: scheduler(DispatcherCPUMax, dispatcher),
		semconv.DispatcherQueueSizeName:         scheduler(DispatcherQueueSize, dispatcher),
		semconv.DispatcherOldestEventAgeName:    scheduler(DispatcherOldestEvent, dispatcher),
		semconv.DispatcherCycleQueuedName:       scheduler(DispatcherQueued, dispatcher),
		semconv.DispatcherCycleDepthName:        scheduler(DispatcherDepth, dispatcher),
		semconv.DispatcherCycleExitsName:        scheduler(DispatcherExits, dispatcher, semconv.ExitReasonKey).rate(),
		semconv.DispatcherBusyTimeName:          scheduler(DispatcherBusyTime, dispatcher, semconv.EventTypeKey).rate(),
		semconv.DispatcherEventsName:            scheduler(DispatcherEvents, dispatcher, semconv.EventTypeKey).rate(),
		semconv.DispatcherFailuresName:          scheduler(DispatcherFailures, dispatcher, semconv.EventTypeKey, semconv.ErrorTypeKey).rate(),
		semconv.DispatcherWorkersName:           scheduler(DispatcherWorkers, dispatcher),
		semconv.DispatcherWorkersBusyName:       scheduler(DispatcherWorkersBusy, dispatcher),
	}
}
