package dispatcher

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = "github.com/otel-headroom/headroom/instrumentation/dispatcher"

type instruments struct {
	busyTime, workerTime, cpuTime, oldestEventAge metric.Float64Observable
	workers, busyWorkers                          metric.Float64Observable
	events, failures, queueSize                   metric.Int64Observable
	wall, cpu                                     utilizationGauges
}

type utilizationGauges struct{ mean, max metric.Float64Observable }

func (m *Monitor) register(cfg config) error {
	meter := cfg.provider.Meter(ScopeName)
	var all []metric.Observable
	var errs []error
	keep := func(o metric.Float64Observable, err error) metric.Float64Observable {
		all, errs = append(all, o), append(errs, err)
		return o
	}
	keepInt := func(o metric.Int64Observable, err error) metric.Int64Observable {
		all, errs = append(all, o), append(errs, err)
		return o
	}
	counter := func(name, unit, description string) metric.Float64Observable {
		return keep(meter.Float64ObservableCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	gauge := func(name, unit, description string) metric.Float64Observable {
		return keep(meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	histogram := func(name, unit, description string) metric.Float64Histogram {
		// The SDK's own buckets suit milliseconds, not seconds.
		h, err := meter.Float64Histogram(name, metric.WithUnit(unit), metric.WithDescription(description),
			metric.WithExplicitBucketBoundaries(1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300))
		errs = append(errs, err)
		return h
	}

	ins := &instruments{
		busyTime:   counter(semconv.DispatcherBusyTimeName, semconv.DispatcherBusyTimeUnit, "Wall time spent handling events, including those in flight."),
		workerTime: counter(semconv.DispatcherWorkerTimeName, semconv.DispatcherWorkerTimeUnit, "Wall time that workers were available, busy or not."),
		cpuTime:    counter(semconv.DispatcherCPUTimeName, semconv.DispatcherCPUTimeUnit, "CPU time of the dispatcher's threads."),
		events: keepInt(meter.Int64ObservableCounter(semconv.DispatcherEventsName,
			metric.WithUnit(semconv.DispatcherEventsUnit), metric.WithDescription("Events handled."))),
		failures: keepInt(meter.Int64ObservableCounter(semconv.DispatcherFailuresName,
			metric.WithUnit(semconv.DispatcherFailuresUnit), metric.WithDescription("Events whose handling failed."))),
		queueSize: keepInt(meter.Int64ObservableUpDownCounter(semconv.DispatcherQueueSizeName,
			metric.WithUnit(semconv.DispatcherQueueSizeUnit), metric.WithDescription("Events waiting to be handled."))),
		workers:        gauge(semconv.DispatcherWorkersName, semconv.DispatcherWorkersUnit, "Workers, busy or not."),
		busyWorkers:    gauge(semconv.DispatcherWorkersBusyName, semconv.DispatcherWorkersBusyUnit, "Workers that are handling an event."),
		oldestEventAge: gauge(semconv.DispatcherOldestEventAgeName, semconv.DispatcherOldestEventAgeUnit, "How long the longest-running handler has run."),
		wall: utilizationGauges{
			gauge(semconv.DispatcherUtilizationName, semconv.DispatcherUtilizationUnit, "Busy share of the last minute."),
			gauge(semconv.DispatcherUtilizationMaxName, semconv.DispatcherUtilizationMaxUnit, "Highest sample of the busy share in the last minute."),
		},
		cpu: utilizationGauges{
			gauge(semconv.DispatcherCPUUtilizationName, semconv.DispatcherCPUUtilizationUnit, "Share of the last minute that the dispatcher's threads were on a CPU."),
			gauge(semconv.DispatcherCPUUtilizationMaxName, semconv.DispatcherCPUUtilizationMaxUnit, "Highest sample of the CPU share in the last minute."),
		},
	}
	m.wait = histogram(semconv.DispatcherEventWaitName, semconv.DispatcherEventWaitUnit, "Time an event was queued before it was handled.")
	if cfg.timeEvents {
		m.duration = histogram(semconv.DispatcherEventDurationName, semconv.DispatcherEventDurationUnit, "Time taken to handle an event.")
	}
	err := errors.Join(errs...)
	if err == nil {
		m.registration, err = meter.RegisterCallback(func(ctx context.Context, o metric.Observer) error {
			m.claim.Check()
			ins.observe(ctx, o, m)
			return nil
		}, all...)
	}
	return err
}

// observe keeps nothing between calls, since every reader makes its own.
func (ins *instruments) observe(ctx context.Context, o metric.Observer, m *Monitor) {
	r, attrs := m.read(), metric.WithAttributeSet(attribute.NewSet(m.name))
	for _, t := range r.types {
		o.ObserveFloat64(ins.busyTime, t.busy.seconds(), t.eventType.observe...)
		o.ObserveInt64(ins.events, t.events, t.eventType.observe...)
	}
	for f, count := range r.failures {
		o.ObserveInt64(ins.failures, count, metric.WithAttributes(m.name, semconv.EventTypeKey.String(f.eventType.name), semconv.ErrorTypeKey.String(f.errorType)))
	}
	o.ObserveFloat64(ins.workers, float64(r.present), attrs)
	o.ObserveFloat64(ins.busyWorkers, float64(r.InFlight), attrs)
	o.ObserveFloat64(ins.workerTime, r.workerTime.seconds(), attrs)
	o.ObserveFloat64(ins.oldestEventAge, r.OldestEventAge.Seconds(), attrs)
	ins.wall.observe(o, r.Utilization, attrs)
	ins.cpu.observe(o, r.CPUUtilization, attrs)
	if cpu, ok := m.threads.read(); ok {
		o.ObserveFloat64(ins.cpuTime, cpu.spent.seconds(), attrs)
	}
	if size, ok := m.backlog.size(ctx); ok {
		o.ObserveInt64(ins.queueSize, int64(size), attrs)
	}
}

func (g utilizationGauges) observe(o metric.Observer, u Utilization, attrs metric.ObserveOption) {
	if u.Known {
		o.ObserveFloat64(g.mean, u.Mean, attrs)
		o.ObserveFloat64(g.max, u.Max, attrs)
	}
}
