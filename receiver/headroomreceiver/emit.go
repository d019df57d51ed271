package headroomreceiver

import (
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// number is any reading, or any data point's value.
type number interface {
	~int | ~int64 | ~uint64 | ~float64
}

// recordBy2 adds a point with two attributes, for a reading that is known.
func recordBy2[R, V number, A, B any](add func(pcommon.Timestamp, V, A, B), at pcommon.Timestamp, reading measure.Opt[R], a A, b B) {
	if v, ok := reading.Get(); ok {
		add(at, V(v), a, b)
	}
}

// recordNode does the same for one of the sums of a host whose own partition is home.
func recordNode[R number](add func(pcommon.Timestamp, float64, string, string, string), at pcommon.Timestamp, reading measure.Opt[R], home string, row account.Row) {
	if v, ok := reading.Get(); ok {
		add(at, float64(v), home, row.Partition, row.Resource.String())
	}
}

// emitter turns snapshots into pdata.
type emitter struct {
	mb       *metadata.MetricsBuilder
	hostName string
	cluster  string
	version  string
	custom   map[string]float64 // the host's count of each custom resource type

	table []containerMetric
	// sieve is a builder with one metric that is always on.
	sieve         *metadata.MetricsBuilder
	bareImageName bool
	// resources holds those of the last batch, and spare is an empty map for the next.
	resources, spare map[*node.Label]described
	// These are buffers: one workload's points, and where each metric's end.
	points points
	ends   []int
}

func newEmitter(cfg *Config, set receiver.Settings, hostName string) *emitter {
	mb, sieve := metadata.NewMetricsBuilder(cfg.MetricsBuilderConfig, set), metadata.MetricsBuilderConfig{ResourceAttributes: cfg.ResourceAttributes}
	sieve.Metrics.ContainerCPUTime.Enabled = true
	return &emitter{
		mb: mb, hostName: hostName, cluster: strings.TrimSpace(cfg.Cluster), version: set.BuildInfo.Version, custom: cfg.Resources,
		table: containerMetrics(mb), sieve: metadata.NewMetricsBuilder(sieve, set), bareImageName: cfg.Containers.BareImageName,
		resources: map[*node.Label]described{}, spare: map[*node.Label]described{},
	}
}

func (e *emitter) emit(snapshot *node.Snapshot) pmetric.Metrics {
	gpus := gpuEmitter{e.mb, pcommon.NewTimestampFromTime(snapshot.Devices.At), &snapshot.Devices.Reading}
	batch := pmetric.NewMetrics()
	e.emitWorkloads(batch.ResourceMetrics(), snapshot, gpus)
	gpus.emitDevices(e.newResource(), snapshot.Host.Partition)
	e.emitNode(snapshot)
	e.mb.Emit().ResourceMetrics().MoveAndAppendTo(batch.ResourceMetrics())
	return batch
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
	mb.EmitForResource(metadata.WithResource(e.newResource().Emit()))
}
