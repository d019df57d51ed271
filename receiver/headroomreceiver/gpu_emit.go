package headroomreceiver

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

type pointOption = metadata.MetricAttributeOption

// gpuEmitter records one reading of the devices.
type gpuEmitter struct {
	mb      *metadata.MetricsBuilder
	at      pcommon.Timestamp
	reading *gpu.Reading
}

// devicePoints is what the points of one device have in common.
type devicePoints struct {
	at      pcommon.Timestamp
	id      string
	options []pointOption
}

func (s gpuEmitter) pointsOf(id gpu.Identity) devicePoints {
	return devicePoints{at: s.at, id: id.UUID}.
		with(metadata.WithHwVendorMetricAttribute, id.Vendor).
		with(metadata.WithHwModelMetricAttribute, id.Model).
		with(metadata.WithHwParentMetricAttribute, id.Parent).
		with(metadata.WithHeadroomGpuMigProfileMetricAttribute, id.Profile)
}

func (p devicePoints) and(option pointOption) devicePoints {
	p.options = append(slices.Clip(p.options), option)
	return p
}

// with adds an attribute, unless it is empty.
func (p devicePoints) with(attribute func(string) pointOption, value string) devicePoints {
	if value == "" {
		return p
	}
	return p.and(attribute(value))
}

// recordDevice adds a point that carries hw.id, for a reading that is known.
func recordDevice[R, V number](add func(pcommon.Timestamp, V, string, ...pointOption), p devicePoints, reading measure.Opt[R]) {
	if v, ok := reading.Get(); ok {
		add(p.at, V(v), p.id, p.options...)
	}
}

// recordDeviceBy is recordDevice for a metric with one more attribute.
func recordDeviceBy[R, V number, A any](add func(pcommon.Timestamp, V, string, A, ...pointOption), p devicePoints, reading measure.Opt[R], a A) {
	if v, ok := reading.Get(); ok {
		add(p.at, V(v), p.id, a, p.options...)
	}
}

// usesOf returns a workload's metrics, if it has any. The builder must hold no other points.
func (s gpuEmitter) usesOf(w *node.Workload) (metrics pmetric.MetricSlice, ok bool) {
	if len(w.GPUs) == 0 {
		return metrics, false
	}
	defer s.mb.SwapStartTime(s.mb.SwapStartTime(w.Started))
	for _, use := range w.GPUs {
		p := s.pointsOf(use.Device)
		recordDevice(s.mb.RecordHeadroomContainerGpuUtilizationDataPoint, p, use.Utilization)
		recordDevice(s.mb.RecordHeadroomContainerGpuMemoryUsageDataPoint, p, use.Memory)
	}
	if resources := s.mb.Emit().ResourceMetrics(); resources.Len() > 0 {
		return resources.At(0).ScopeMetrics().At(0).Metrics(), true
	}
	return metrics, false
}

// emitDevices emits all devices under one resource, which is the host's with the partition added.
func (s gpuEmitter) emitDevices(rb *metadata.ResourceBuilder, partition string) {
	if len(s.reading.Devices) == 0 {
		return
	}
	for i := range s.reading.Devices {
		d := &s.reading.Devices[i]
		p := s.pointsOf(d.Identity)
		s.recordIdentity(p, d)
		s.recordLoad(p, d)
		s.recordSensors(p, d)
		s.recordLinks(p, d)
		s.recordHealth(p, d)
	}
	if partition != "" {
		rb.SetHeadroomPartition(partition)
	}
	s.mb.EmitForResource(metadata.WithResource(rb.Emit()))
}

func (s gpuEmitter) recordIdentity(p devicePoints, d *gpu.Device) {
	p = p.with(metadata.WithHwSerialNumberMetricAttribute, d.Serial).
		with(metadata.WithHwDriverVersionMetricAttribute, d.DriverVersion).
		with(metadata.WithHeadroomGpuComputePartitionMetricAttribute, d.ComputePartition).
		with(metadata.WithHwFirmwareVersionMetricAttribute, d.Firmware).
		with(metadata.WithHeadroomGpuPciAddressMetricAttribute, d.PCIAddress)
	if minor, ok := d.Minor.Get(); ok {
		p = p.and(metadata.WithHeadroomGpuMinorMetricAttribute(int64(minor)))
	}
	s.mb.RecordHeadroomGpuInfoDataPoint(p.at, 1, p.id, int64(d.Index), p.options...)
}

func (s gpuEmitter) recordLoad(p devicePoints, d *gpu.Device) {
	mb := s.mb
	recordDeviceBy(mb.RecordHwGpuUtilizationDataPoint, p, d.Utilization, metadata.AttributeHwGpuTaskGeneral)
	recordDeviceBy(mb.RecordHwGpuUtilizationDataPoint, p, d.Encoder, metadata.AttributeHwGpuTaskEncoder)
	recordDeviceBy(mb.RecordHwGpuUtilizationDataPoint, p, d.Decoder, metadata.AttributeHwGpuTaskDecoder)
	recordDevice(mb.RecordHeadroomGpuSmUtilizationDataPoint, p, d.SMActive)
	recordDevice(mb.RecordHeadroomGpuSmOccupancyDataPoint, p, d.SMOccupancy)
	recordDevice(mb.RecordHeadroomGpuTensorUtilizationDataPoint, p, d.Tensor)
	recordDevice(mb.RecordHeadroomGpuMemoryBandwidthUtilizationDataPoint, p, d.MemoryBandwidth)
	recordDevice(mb.RecordHeadroomGpuMemoryBusyDataPoint, p, d.MemoryBusy)
	recordDevice(mb.RecordHwGpuMemoryUsageDataPoint, p, d.MemoryUsed)
	recordDevice(mb.RecordHwGpuMemoryLimitDataPoint, p, d.MemoryLimit)
	recordDevice(mb.RecordHeadroomGpuMemoryReservedDataPoint, p, d.MemoryReserved)
	if used, ok := d.MemoryUsed.Get(); ok {
		recordDevice(mb.RecordHwGpuMemoryUtilizationDataPoint, p, measure.Share(used, d.MemoryLimit.Or(0)))
	}
}

func (s gpuEmitter) recordSensors(p devicePoints, d *gpu.Device) {
	mb := s.mb
	recordDeviceBy(mb.RecordHwPowerDataPoint, p, d.Power, metadata.AttributeHwTypeGpu)
	recordDevice(mb.RecordHeadroomGpuPowerLimitDataPoint, p, d.PowerLimit)
	if c, ok := d.Energy.Get(); ok {
		mb.RecordHwEnergyDataPoint(p.at, float64(c.Total)/1000, p.id, metadata.AttributeHwTypeGpu, since(p, c)...)
	}
	recordDeviceBy(mb.RecordHwTemperatureDataPoint, p, d.Temperature, metadata.AttributeHwSensorLocationGpu)
	recordDeviceBy(mb.RecordHwTemperatureDataPoint, p, d.MemoryTemperature, metadata.AttributeHwSensorLocationMemory)
	recordDeviceBy(mb.RecordHeadroomGpuClockFrequencyDataPoint, p, d.SMClock, metadata.AttributeHeadroomGpuClockDomainSm)
	recordDeviceBy(mb.RecordHeadroomGpuClockFrequencyDataPoint, p, d.MemoryClock, metadata.AttributeHeadroomGpuClockDomainMemory)
	for _, reason := range slices.Sorted(maps.Keys(d.Throttled)) {
		c := d.Throttled[reason]
		mb.RecordHeadroomGpuThrottledTimeDataPoint(p.at, c.Total.Seconds(), p.id, metadata.MapAttributeHeadroomGpuThrottleReason[string(reason)], since(p, c)...)
	}
}

// since returns the options for a counter's point.
func since[T ~uint64 | ~int64](p devicePoints, c gpu.Counter[T]) []pointOption {
	return p.and(metadata.WithPointStart(c.Start)).options
}

func (s gpuEmitter) recordLinks(p devicePoints, d *gpu.Device) {
	traffic := func(add func(pcommon.Timestamp, int64, string, metadata.AttributeNetworkIoDirection, ...pointOption), t gpu.Traffic) {
		if c, ok := t.Received.Get(); ok {
			add(p.at, int64(c.Total), p.id, metadata.AttributeNetworkIoDirectionReceive, since(p, c)...)
		}
		if c, ok := t.Transmitted.Get(); ok {
			add(p.at, int64(c.Total), p.id, metadata.AttributeNetworkIoDirectionTransmit, since(p, c)...)
		}
	}
	traffic(s.mb.RecordHwGpuIoDataPoint, d.PCIe)
	traffic(s.mb.RecordHeadroomGpuNvlinkIoDataPoint, d.NVLink)
	if c, ok := d.PCIeReplays.Get(); ok {
		s.mb.RecordHeadroomGpuPcieReplaysDataPoint(p.at, int64(c.Total), p.id, since(p, c)...)
	}
}

func (s gpuEmitter) recordHealth(p devicePoints, d *gpu.Device) {
	mb := s.mb
	if d.Health != "" {
		for _, state := range []gpu.Health{gpu.Healthy, gpu.Degraded, gpu.Failed} {
			var value int64
			if state == d.Health {
				value = 1
			}
			mb.RecordHwStatusDataPoint(p.at, value, p.id, metadata.AttributeHwTypeGpu, metadata.MapAttributeHwState[string(state)], p.options...)
		}
	}
	memoryErrors := func(kind metadata.AttributeErrorType, ecc measure.Opt[gpu.Counter[uint64]], rows measure.Opt[uint64]) {
		if c, ok := ecc.Get(); ok {
			mb.RecordHwErrorsDataPoint(p.at, int64(c.Total), p.id, metadata.AttributeHwTypeGpu, kind, since(p, c)...)
		}
		recordDeviceBy(mb.RecordHeadroomGpuRemappedRowsDataPoint, p, rows, kind)
	}
	memoryErrors(metadata.AttributeErrorTypeCorrected, d.ECCCorrected, d.RemappedCorrected)
	memoryErrors(metadata.AttributeErrorTypeUncorrected, d.ECCUncorrected, d.RemappedUncorrected)
	memoryErrors(metadata.AttributeErrorTypeDeferred, d.ECCDeferred, measure.Opt[uint64]{})
	for _, xid := range slices.Sorted(maps.Keys(d.Xids)) {
		c := d.Xids[xid]
		mb.RecordHeadroomGpuXidsDataPoint(p.at, int64(c.Total), p.id, int64(xid), since(p, c)...)
	}
}
