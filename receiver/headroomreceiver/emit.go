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

// recordNode is record for one of the sums of a host whose own partition is home.
func recordNode[R number](add func(pcommon.Timestamp, float64, string, string, string), at pcommon.Timestamp, reading measure.Opt[R], home string, row account.Row) {
	if v, ok := reading.Get(); ok {
		add(at, float64(v), home, row.Partition, row.Resource.String())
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
	for _, name := range slices.Sorted(maps.Keys(s.cfg.Resources)) {
		mb.RecordHeadroomNodeCapacityDataPoint(at, s.cfg.Resources[name], partition, partition, name)
		mb.RecordHeadroomNodeAllocatableDataPoint(at, s.cfg.Resources[name], partition, partition, name)
	}
	recordBy2(mb.RecordHeadroomNodeOomKillsDataPoint, at, node.OOMKills, partition, partition)
	for _, status := range statuses {
		mb.RecordHeadroomSourceStatusDataPoint(at, 1, status.name, status.state, status.remedy)
	}
	rb := mb.NewResourceBuilder()
	rb.SetHostName(s.hostName)
	mb.EmitForResource(metadata.WithResource(rb.Emit()), metadata.WithStartTimeOverride(pcommon.NewTimestampFromTime(s.booted)))
}
