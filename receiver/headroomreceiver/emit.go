package headroomreceiver

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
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

func (s *hostScraper) emitContainer(c *container, hostCPUs measure.Opt[int], granted *account.Amounts) {
	mb, stats := s.mb, &c.stats
	at := pcommon.NewTimestampFromTime(stats.At)
	record(mb.RecordContainerCPUTimeDataPoint, at, stats.CPUTime)
	record(mb.RecordContainerCPUUsageDataPoint, at, c.used[account.CPU])
	record(mb.RecordHeadroomContainerCPUVcoresDataPoint, at, c.used[account.VCore])
	if cpus, ok := c.used[account.CPU].Get(); ok {
		record(mb.RecordHeadroomContainerCPUUtilizationDataPoint, at, measure.Share(cpus, float64(hostCPUs.Or(0))))
	}
	record(mb.RecordHeadroomContainerCPUThrottledTimeDataPoint, at, stats.Throttled)
	record(mb.RecordContainerMemoryUsageDataPoint, at, stats.Memory)
	record(mb.RecordContainerMemoryWorkingSetDataPoint, at, stats.WorkingSet)
	record(mb.RecordContainerMemoryRssDataPoint, at, stats.RSS)
	record(mb.RecordHeadroomContainerOomKillsDataPoint, at, stats.OOMKills)
	recordBy(mb.RecordHeadroomContainerLimitDataPoint, at, stats.CPULimit, semconv.ResourceTypeCPU)
	recordBy(mb.RecordHeadroomContainerLimitDataPoint, at, stats.MemoryLimit, semconv.ResourceTypeMemory)
	for r, amount := range granted {
		recordBy(mb.RecordHeadroomContainerAllocatedDataPoint, at, amount, account.Resource(r).String())
	}
	pressure := func(resourceType string, p cgroup.Pressure) {
		recordBy2(mb.RecordHeadroomContainerPressureTimeDataPoint, at, p.Some, resourceType, metadata.AttributeHeadroomPressureKindSome)
		recordBy2(mb.RecordHeadroomContainerPressureTimeDataPoint, at, p.Full, resourceType, metadata.AttributeHeadroomPressureKindFull)
	}
	pressure(semconv.ResourceTypeCPU, stats.CPUPressure)
	pressure(semconv.ResourceTypeMemory, stats.MemoryPressure)
	pressure("io", stats.IOPressure)
	mb.EmitForResource(metadata.WithResource(c.resource), metadata.WithStartTimeOverride(pcommon.NewTimestampFromTime(c.started)))
}

func (s *hostScraper) emitNode(node host.Stats, partition string, rows []account.Row, statuses []sourceStatus) {
	mb := s.mb
	at := pcommon.NewTimestampFromTime(node.At)
	for _, row := range rows {
		resourceType := row.Resource.String()
		recordBy2(mb.RecordHeadroomNodeCapacityDataPoint, at, row.Capacity, row.Partition, resourceType)
		recordBy2(mb.RecordHeadroomNodeAllocatableDataPoint, at, row.Allocatable, row.Partition, resourceType)
		recordBy2(mb.RecordHeadroomNodeAllocatedDataPoint, at, row.Allocated, row.Partition, resourceType)
		recordBy2(mb.RecordHeadroomNodeUsedDataPoint, at, row.Used, row.Partition, resourceType)
		recordBy2(mb.RecordHeadroomNodeSystemUsedDataPoint, at, row.SystemUsed, row.Partition, resourceType)
		recordBy2(mb.RecordHeadroomNodeUtilizationDataPoint, at, row.Utilization, row.Partition, resourceType)
		if n, ok := row.Containers.Get(); ok {
			mb.RecordHeadroomNodeContainersDataPoint(at, int64(n.GrantKnown), row.Partition, resourceType, metadata.AttributeHeadroomAllocationStateKnown)
			mb.RecordHeadroomNodeContainersDataPoint(at, int64(n.GrantUnknown), row.Partition, resourceType, metadata.AttributeHeadroomAllocationStateUnknown)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Resources)) {
		mb.RecordHeadroomNodeCapacityDataPoint(at, s.cfg.Resources[name], partition, name)
		mb.RecordHeadroomNodeAllocatableDataPoint(at, s.cfg.Resources[name], partition, name)
	}
	recordBy(mb.RecordHeadroomNodeOomKillsDataPoint, at, node.OOMKills, partition)
	for _, status := range statuses {
		mb.RecordHeadroomSourceStatusDataPoint(at, 1, status.name, status.state, status.remedy)
	}
	rb := mb.NewResourceBuilder()
	rb.SetHostName(s.hostName)
	mb.EmitForResource(metadata.WithResource(rb.Emit()), metadata.WithStartTimeOverride(pcommon.NewTimestampFromTime(s.booted)))
}
