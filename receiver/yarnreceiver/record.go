package yarnreceiver

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

func record(b *metadata.MetricsBuilder, now pcommon.Timestamp, r *yarn.Reading) {
	for name, p := range r.Partitions {
		recordPartition(b, now, name, p)
	}
	for _, q := range r.Queues {
		recordQueue(b, now, q)
	}
	recordDispatchers(b, now, r)
}

func recordPartition(b *metadata.MetricsBuilder, now pcommon.Timestamp, name string, p *yarn.Partition) {
	amounts := func(point func(pcommon.Timestamp, float64, string, string), r yarn.Resources) {
		for resource, v := range r {
			point(now, v, name, resource)
		}
	}
	amounts(b.RecordHeadroomClusterCapacityDataPoint, p.Capacity)
	amounts(b.RecordHeadroomClusterAllocatedDataPoint, p.Allocated)
	amounts(b.RecordHeadroomClusterUsedDataPoint, p.Used)
	for state, n := range p.Nodes {
		b.RecordHeadroomClusterNodesDataPoint(now, n, name, state)
	}
}

func recordQueue(b *metadata.MetricsBuilder, now pcommon.Timestamp, q yarn.Queue) {
	amounts := func(point func(pcommon.Timestamp, float64, string, string, string), r yarn.Resources) {
		for resource, v := range r {
			point(now, v, q.Path, q.Partition, resource)
		}
	}
	amounts(b.RecordHeadroomQueueGuaranteedDataPoint, q.Guaranteed)
	amounts(b.RecordHeadroomQueueLimitDataPoint, q.Limit)
	amounts(b.RecordHeadroomQueueAllocatedDataPoint, q.Allocated)
	amounts(b.RecordHeadroomQueueReservedDataPoint, q.Reserved)
	amounts(b.RecordHeadroomQueuePendingDataPoint, q.Pending)
	if v, ok := q.UsedCapacity.Get(); ok {
		b.RecordHeadroomQueueUsedCapacityDataPoint(now, v, q.Path, q.Partition)
	}
	if v, ok := q.AbsoluteUsedCapacity.Get(); ok {
		b.RecordHeadroomQueueAbsoluteUsedCapacityDataPoint(now, v, q.Path, q.Partition)
	}
}

func recordDispatchers(b *metadata.MetricsBuilder, now pcommon.Timestamp, r *yarn.Reading) {
	if v, ok := r.Busy.Get(); ok {
		b.RecordHeadroomDispatcherCPUUtilizationDataPoint(now, float64(v), yarn.SchedulerDispatcher)
	}
	if v, ok := r.BusyMax.Get(); ok {
		b.RecordHeadroomDispatcherCPUUtilizationMaxDataPoint(now, float64(v), yarn.SchedulerDispatcher)
	}
	for dispatcher, n := range r.Backlog {
		b.RecordHeadroomDispatcherQueueSizeDataPoint(now, n, dispatcher)
	}
	for event, handled := range r.Events {
		if n, ok := handled.Count.Get(); ok {
			b.RecordHeadroomDispatcherEventsDataPoint(now, n, event.Dispatcher, event.Type)
		}
		if took, ok := handled.Time.Get(); ok {
			b.RecordHeadroomDispatcherBusyTimeDataPoint(now, took.Seconds(), event.Dispatcher, event.Type)
		}
	}
}
