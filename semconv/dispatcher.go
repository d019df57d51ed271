package semconv

import "go.opentelemetry.io/otel/attribute"

// Attributes of the dispatcher metrics. Their values are the scheduler's own.
const (
	DispatcherNameKey = attribute.Key("headroom.dispatcher.name")
	EventTypeKey      = attribute.Key("headroom.event.type")
)

// Dispatcher counters. Busy time, events and failures are also by event type, and failures by [ErrorTypeKey].
const (
	DispatcherBusyTimeName = "headroom.dispatcher.busy.time"
	DispatcherBusyTimeUnit = "s"

	DispatcherWorkerTimeName = "headroom.dispatcher.worker.time"
	DispatcherWorkerTimeUnit = "s"

	DispatcherEventsName = "headroom.dispatcher.events"
	DispatcherEventsUnit = "{event}"

	DispatcherFailuresName = "headroom.dispatcher.failures"
	DispatcherFailuresUnit = "{event}"

	DispatcherCPUTimeName = "headroom.dispatcher.cpu.time"
	DispatcherCPUTimeUnit = "s"
)

// Dispatcher gauges. Utilizations are the mean and the highest sample of the last minute.
const (
	DispatcherUtilizationName = "headroom.dispatcher.utilization"
	DispatcherUtilizationUnit = "1"

	DispatcherUtilizationMaxName = "headroom.dispatcher.utilization.max"
	DispatcherUtilizationMaxUnit = "1"

	DispatcherCPUUtilizationName = "headroom.dispatcher.cpu.utilization"
	DispatcherCPUUtilizationUnit = "1"

	DispatcherCPUUtilizationMaxName = "headroom.dispatcher.cpu.utilization.max"
	DispatcherCPUUtilizationMaxUnit = "1"

	DispatcherOldestEventAgeName = "headroom.dispatcher.oldest_event.age"
	DispatcherOldestEventAgeUnit = "s"

	DispatcherWorkersName = "headroom.dispatcher.workers"
	DispatcherWorkersUnit = "{worker}"

	DispatcherWorkersBusyName = "headroom.dispatcher.workers.busy"
	DispatcherWorkersBusyUnit = "{worker}"
)

// A dispatcher's backlog, an up-down counter.
const (
	DispatcherQueueSizeName = "headroom.dispatcher.queue.size"
	DispatcherQueueSizeUnit = "{event}"
)

// Dispatcher histograms, by event type. The SDK records them only on request.
const (
	DispatcherEventDurationName = "headroom.dispatcher.event.duration"
	DispatcherEventDurationUnit = "s"

	DispatcherEventWaitName = "headroom.dispatcher.event.wait"
	DispatcherEventWaitUnit = "s"
)

// Values of [EventTypeKey] that are not the scheduler's own.
const (
	EventTypeDefault  = "default" // events given no type
	EventTypeOverflow = "_OTHER"  // events whose type could not have a series
)

// ErrorTypeOther is the value of [ErrorTypeKey] for failures whose type could not have a series.
const ErrorTypeOther = "_OTHER"
