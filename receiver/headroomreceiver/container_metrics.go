package headroomreceiver

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/linux/netns"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// subject is a workload on its host.
type subject struct {
	*node.Workload
	hostCPUs int
}

// containerMetric says where a metric's points come from.
type containerMetric struct {
	*declared
	read func(*points, subject)
}

// containerMetrics returns those that are switched on, but for the GPUs'.
func containerMetrics(mb *metadata.MetricsBuilder) []containerMetric {
	return slices.DeleteFunc([]containerMetric{
		{plain(mb, mb.RecordContainerCPUTimeDataPoint), func(p *points, s subject) { add(p, s.Stats.CPUTime) }},
		{plain(mb, mb.RecordContainerCPUUsageDataPoint), func(p *points, s subject) { add(p, s.Used[account.CPU]) }},
		{plain(mb, mb.RecordHeadroomContainerCPUVcoresDataPoint), func(p *points, s subject) { add(p, s.Used[account.VCore]) }},
		{plain(mb, mb.RecordHeadroomContainerCPUUtilizationDataPoint), cpuUtilization},
		{by(mb, mb.RecordHeadroomContainerCPUModeTimeDataPoint), cpuModes},
		{plain(mb, mb.RecordHeadroomContainerCPUThrottledTimeDataPoint), func(p *points, s subject) { add(p, s.Stats.Throttled) }},
		{plain(mb, mb.RecordHeadroomContainerCPUPeriodsDataPoint), func(p *points, s subject) { add(p, s.Stats.Periods) }},
		{plain(mb, mb.RecordHeadroomContainerCPUThrottledPeriodsDataPoint), func(p *points, s subject) { add(p, s.Stats.ThrottledPeriods) }},

		{plain(mb, mb.RecordContainerMemoryUsageDataPoint), func(p *points, s subject) { add(p, s.Stats.Memory) }},
		{plain(mb, mb.RecordContainerMemoryWorkingSetDataPoint), func(p *points, s subject) { add(p, s.Stats.WorkingSet) }},
		{plain(mb, mb.RecordContainerMemoryRssDataPoint), func(p *points, s subject) { add(p, s.Stats.RSS) }},
		{plain(mb, mb.RecordHeadroomContainerMemoryCacheDataPoint), func(p *points, s subject) { add(p, s.Stats.Cache) }},
		{plain(mb, mb.RecordHeadroomContainerMemorySwapDataPoint), func(p *points, s subject) { add(p, s.Stats.Swap) }},
		{plain(mb, mb.RecordHeadroomContainerMemoryPeakDataPoint), func(p *points, s subject) { add(p, s.Stats.MemoryPeak) }},
		{plain(mb, mb.RecordHeadroomContainerOomKillsDataPoint), func(p *points, s subject) { add(p, s.Stats.OOMKills) }},

		{plain(mb, mb.RecordHeadroomContainerProcessesDataPoint), func(p *points, s subject) { add(p, s.Processes) }},
		{by(mb, mb.RecordHeadroomContainerLimitDataPoint), limits},
		{by(mb, mb.RecordHeadroomContainerAllocatedDataPoint), grants},
		{byTwo(mb, mb.RecordHeadroomContainerPressureTimeDataPoint), pressure},

		{byTwo(mb, mb.RecordContainerDiskIoDataPoint), disks(func(io *block.IO) (read, written count) { return io.BytesRead, io.BytesWritten })},
		{byTwo(mb, mb.RecordHeadroomContainerDiskOperationsDataPoint), disks(func(io *block.IO) (read, written count) { return io.Reads, io.Writes })},

		{byTwo(mb, mb.RecordContainerNetworkIoDataPoint), network(func(c *netns.Counts) uint64 { return uint64(c.Bytes) })},
		{byTwo(mb, mb.RecordHeadroomContainerNetworkPacketCountDataPoint), network(func(c *netns.Counts) uint64 { return c.Packets })},
		{byTwo(mb, mb.RecordHeadroomContainerNetworkPacketDroppedDataPoint), network(func(c *netns.Counts) uint64 { return c.Dropped })},
		{byTwo(mb, mb.RecordHeadroomContainerNetworkErrorsDataPoint), network(func(c *netns.Counts) uint64 { return c.Errors })},
	}, func(m containerMetric) bool { return m.declared == nil })
}

type count = measure.Opt[uint64]

func cpuUtilization(p *points, s subject) {
	if cpus, ok := s.Used[account.CPU].Get(); ok {
		add(p, measure.Share(cpus, float64(s.hostCPUs)))
	}
}

func cpuModes(p *points, s subject) {
	add(p, s.Stats.User, metadata.AttributeCPUModeUser.String())
	add(p, s.Stats.System, metadata.AttributeCPUModeSystem.String())
}

func limits(p *points, s subject) {
	add(p, s.Stats.CPULimit, semconv.ResourceTypeCPU)
	add(p, s.Stats.MemoryLimit, semconv.ResourceTypeMemory)
}

func grants(p *points, s subject) {
	for r := range s.Granted {
		add(p, s.Granted[r], account.Resource(r).String())
	}
}

func pressure(p *points, s subject) {
	some, full := metadata.AttributeHeadroomPressureKindSome.String(), metadata.AttributeHeadroomPressureKindFull.String()
	add(p, s.Stats.CPUPressure.Some, semconv.ResourceTypeCPU, some)
	add(p, s.Stats.CPUPressure.Full, semconv.ResourceTypeCPU, full)
	add(p, s.Stats.MemoryPressure.Some, semconv.ResourceTypeMemory, some)
	add(p, s.Stats.MemoryPressure.Full, semconv.ResourceTypeMemory, full)
	add(p, s.Stats.IOPressure.Some, "io", some)
	add(p, s.Stats.IOPressure.Full, "io", full)
}

func disks(pick func(*block.IO) (read, written count)) func(*points, subject) {
	return func(p *points, s subject) {
		for i := range s.Disks {
			disk := &s.Disks[i]
			read, written := pick(&disk.Totals)
			p.startAt(disk.Started)
			add(p, read, disk.Name, metadata.AttributeDiskIoDirectionRead.String())
			add(p, written, disk.Name, metadata.AttributeDiskIoDirectionWrite.String())
		}
	}
}

func network(pick func(*netns.Counts) uint64) func(*points, subject) {
	return func(p *points, s subject) {
		for i := range s.Interfaces {
			one := &s.Interfaces[i]
			p.startAt(one.Started)
			add(p, measure.Some(pick(&one.Totals.Received)), one.Name, metadata.AttributeNetworkIoDirectionReceive.String())
			add(p, measure.Some(pick(&one.Totals.Sent)), one.Name, metadata.AttributeNetworkIoDirectionTransmit.String())
		}
	}
}
