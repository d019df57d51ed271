package headroomreceiver

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// number is any reading, or any data point's value.
type number interface {
	~int | ~int64 | ~uint64 | ~float64
}

// record adds a point for a reading that is known.
func record[R, V number](add func(pcommon.Timestamp, V), at pcommon.Timestamp, reading measure.Opt[R]) {
	if v, ok := reading.Get(); ok {
		add(at, V(v))
	}
}

// recordBy is record for a metric with one attribute.
func recordBy[R, V number, A any](add func(pcommon.Timestamp, V, A), at pcommon.Timestamp, reading measure.Opt[R], a A) {
	if v, ok := reading.Get(); ok {
		add(at, V(v), a)
	}
}

// recordBy2 is record for a metric with two attributes.
func recordBy2[R, V number, A, B any](add func(pcommon.Timestamp, V, A, B), at pcommon.Timestamp, reading measure.Opt[R], a A, b B) {
	if v, ok := reading.Get(); ok {
		add(at, V(v), a, b)
	}
}

// recordNode is record for one of the sums of a host whose own partition is home.
func recordNode[R number](add func(pcommon.Timestamp, float64, string, string, string), at pcommon.Timestamp, reading measure.Opt[R], home string, row account.Row) {
	if v, ok := reading.Get(); ok {
		add(at, float64(v), home, row.Partition, row.Resource.String())
	}
}

// emitter turns snapshots into pdata.
type emitter struct {
	mb       *metadata.MetricsBuilder
	hostName string
	version  string
	custom   map[string]float64 // the host's count of each custom resource type
	// resources holds those of the last batch, and spare is an empty map for the next.
	resources, spare map[*node.Label]pcommon.Resource
}

func newEmitter(cfg *Config, set receiver.Settings, hostName string) *emitter {
	return &emitter{
		mb: metadata.NewMetricsBuilder(cfg.MetricsBuilderConfig, set), hostName: hostName, version: set.BuildInfo.Version, custom: cfg.Resources,
		resources: map[*node.Label]pcommon.Resource{}, spare: map[*node.Label]pcommon.Resource{},
	}
}

func (e *emitter) emit(snapshot *node.Snapshot) pmetric.Metrics {
	gpus := gpuEmitter{e.mb, pcommon.NewTimestampFromTime(snapshot.Devices.At), &snapshot.Devices.Reading}
	before := e.resources
	e.resources, e.spare = e.spare, before
	for i := range snapshot.Workloads {
		w := &snapshot.Workloads[i]
		if !w.Reported {
			continue
		}
		resource, ok := before[w.Label]
		if !ok {
			resource = e.resourceOf(w.Label)
		}
		e.resources[w.Label] = resource
		receiverStart := e.mb.SwapStartTime(w.Started)
		gpus.recordUses(w.GPUs)
		e.emitWorkload(w, resource, snapshot.Host.CPUs)
		e.mb.SwapStartTime(receiverStart)
	}
	clear(before)
	gpus.emitDevices(e.hostName, snapshot.Host.Partition)
	e.emitNode(snapshot)
	return e.mb.Emit()
}

func (e *emitter) emitWorkload(w *node.Workload, resource pcommon.Resource, hostCPUs measure.Opt[int]) {
	mb, stats := e.mb, &w.Stats
	at := pcommon.NewTimestampFromTime(stats.At)
	record(mb.RecordContainerCPUTimeDataPoint, at, stats.CPUTime)
	record(mb.RecordContainerCPUUsageDataPoint, at, w.Used[account.CPU])
	record(mb.RecordHeadroomContainerCPUVcoresDataPoint, at, w.Used[account.VCore])
	if cpus, ok := w.Used[account.CPU].Get(); ok {
		record(mb.RecordHeadroomContainerCPUUtilizationDataPoint, at, measure.Share(cpus, float64(hostCPUs.Or(0))))
	}
	record(mb.RecordHeadroomContainerCPUThrottledTimeDataPoint, at, stats.Throttled)
	record(mb.RecordContainerMemoryUsageDataPoint, at, stats.Memory)
	record(mb.RecordContainerMemoryWorkingSetDataPoint, at, stats.WorkingSet)
	record(mb.RecordContainerMemoryRssDataPoint, at, stats.RSS)
	record(mb.RecordHeadroomContainerOomKillsDataPoint, at, stats.OOMKills)
	recordBy(mb.RecordHeadroomContainerLimitDataPoint, at, stats.CPULimit, semconv.ResourceTypeCPU)
	recordBy(mb.RecordHeadroomContainerLimitDataPoint, at, stats.MemoryLimit, semconv.ResourceTypeMemory)
	for r, amount := range w.Granted {
		recordBy(mb.RecordHeadroomContainerAllocatedDataPoint, at, amount, account.Resource(r).String())
	}
	pressure := func(resourceType string, p cgroup.Pressure) {
		recordBy2(mb.RecordHeadroomContainerPressureTimeDataPoint, at, p.Some, resourceType, metadata.AttributeHeadroomPressureKindSome)
		recordBy2(mb.RecordHeadroomContainerPressureTimeDataPoint, at, p.Full, resourceType, metadata.AttributeHeadroomPressureKindFull)
	}
	pressure(semconv.ResourceTypeCPU, stats.CPUPressure)
	pressure(semconv.ResourceTypeMemory, stats.MemoryPressure)
	pressure("io", stats.IOPressure)
	mb.EmitForResource(metadata.WithResource(resource))
}

func (e *emitter) recordSums(snapshot *node.Snapshot, at pcommon.Timestamp) {
	mb, partition := e.mb, snapshot.Host.Partition
	for _, row := range snapshot.Sums {
		resourceType := row.Resource.String()
		recordNode(mb.RecordHeadroomNodeCapacityDataPoint, at, row.Capacity, partition, row)
		recordNode(mb.RecordHeadroomNodeAllocatableDataPoint, at, row.Allocatable, partition, row)
		recordNode(mb.RecordHeadroomNodeAllocatedDataPoint, at, row.Allocated, partition, row)
		recordNode(mb.RecordHeadroomNodeUsedDataPoint, at, row.Used, partition, row)
		recordNode(mb.RecordHeadroomNodeSystemUsedDataPoint, at, row.SystemUsed, partition, row)
		recordNode(mb.RecordHeadroomNodeUtilizationDataPoint, at, row.Utilization, partition, row)
		if n, ok := row.Containers.Get(); ok {
			mb.RecordHeadroomNodeContainersDataPoint(at, int64(n.GrantKnown), partition, row.Partition, resourceType, metadata.AttributeHeadroomAllocationStateKnown)
			mb.RecordHeadroomNodeContainersDataPoint(at, int64(n.GrantUnknown), partition, row.Partition, resourceType, metadata.AttributeHeadroomAllocationStateUnknown)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(e.custom)) {
		mb.RecordHeadroomNodeCapacityDataPoint(at, e.custom[name], partition, partition, name)
		mb.RecordHeadroomNodeAllocatableDataPoint(at, e.custom[name], partition, partition, name)
	}
	recordBy2(mb.RecordHeadroomNodeOomKillsDataPoint, at, snapshot.Host.OOMKills, partition, partition)
}

func (e *emitter) emitNode(snapshot *node.Snapshot) {
	mb, host := e.mb, &snapshot.Host
	at := pcommon.NewTimestampFromTime(host.At)
	receiverStart := mb.SwapStartTime(host.Started)
	defer mb.SwapStartTime(receiverStart)
	if e.recordOwners(snapshot.Owners, at); host.Partition != "" {
		e.recordSums(snapshot, at)
	}
	for _, status := range snapshot.Sources {
		mb.RecordHeadroomSourceStatusDataPoint(at, 1, status.Source, metadata.MapAttributeHeadroomSourceState[string(status.State)], status.Remedy)
	}
	rb := mb.NewResourceBuilder()
	rb.SetHostName(e.hostName)
	mb.EmitForResource(metadata.WithResource(rb.Emit()))
}
