package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

type metricsExport struct {
	exporter.Metrics
	export *export
}

func (e metricsExport) Start(ctx context.Context, host component.Host) error {
	return e.Metrics.Start(ctx, hostWith{host, witness{export: e.export}})
}

func (e metricsExport) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	return e.export.offer(ctx, md.DataPointCount(), func() error { return e.Metrics.ConsumeMetrics(ctx, md) })
}

type logsExport struct {
	exporter.Logs
	export *export
}

func (e logsExport) Start(ctx context.Context, host component.Host) error {
	return e.Logs.Start(ctx, hostWith{host, witness{export: e.export}})
}

func (e logsExport) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	return e.export.offer(ctx, ld.LogRecordCount(), func() error { return e.Logs.ConsumeLogs(ctx, ld) })
}

// export follows one exporter's sending of one signal.
type export struct {
	name  string
	board *vitals.Board
	log   *zap.Logger
	// queuesInMemory is false if its queue is on disk, or if senders are made to wait for it.
	queuesInMemory bool
	// retriesItself is true of remote write, whose batch's span knows nothing of its attempts.
	retriesItself bool

	mu        sync.Mutex
	state     vitals.Export
	waiting   int // items that it has taken and not finished with
	rejected  int // by the backend, in answers that otherwise count as success
	latest    reply
	gaveUp    bool
	succeeded time.Time
	said      health.Once
}

// newExport alters the settings, so that an exporter made with them reports to the result.
func newExport(set *exporter.Settings, cfg component.Config, signal pipeline.Signal, board *vitals.Board) *export {
	e := &export{name: set.ID.String(), board: board, log: set.Logger, state: vitals.Export{Component: set.ID.String(), Signal: signal.String()}}
	if c, ok := cfg.(*prometheusremotewriteexporter.Config); ok {
		e.queuesInMemory, e.retriesItself = c.RemoteWriteQueue.Enabled, true
	} else if settings := confmap.New(); settings.Marshal(cfg) == nil {
		const queue = "sending_queue::"
		e.queuesInMemory = settings.Get(queue+"queue_size") != nil && settings.Get(queue+"storage") == nil &&
			settings.Get(queue+"block_on_overflow") != true && settings.Get(queue+"wait_for_result") != true
	}
	board.SetExport(e.state)
	set.TracerProvider = tracers{set.TracerProvider, e}
	set.Logger = set.Logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core { return zapcore.NewTee(core, rejections{e}) }))
	return e
}

// offer passes a batch to the exporter. Where the collector shows what it is sent, a batch that cannot be queued is
// refused for good. A sender that tried it again would hold back its newer reports, and what is shown would grow old.
func (e *export) offer(ctx context.Context, items int, consume func() error) error {
	shown := e.board.Shown()
	if !e.admit(items, shown) {
		return e.notKept("memory is short, and the backend is not keeping up")
	}
	err := consume()
	e.mu.Lock()
	defer e.mu.Unlock()
	const lately = 10 * time.Second
	switch {
	case errors.Is(err, exporterhelper.ErrQueueIsFull):
		e.waiting -= items
		if e.overflow(items); shown {
			return e.notKept("its sending queue is full")
		}
	case err == nil && shown && e.gaveUp && time.Since(e.succeeded) > lately && client.FromContext(ctx).Addr != nil:
		return e.notKept("its backend is rejecting what it sends")
	}
	return err
}

func (e *export) notKept(why string) error {
	return consumererror.NewPermanent(fmt.Errorf("the receiving collector shows this report, but its exporter %s cannot pass it on: %s", e.name, why))
}

// admit keeps a backlog from taking the memory that the page and /metrics need.
func (e *export) admit(items int, shown bool) bool {
	const backlog = 100_000 // items, which take about 30 MiB
	e.mu.Lock()
	defer e.mu.Unlock()
	if shown && e.queuesInMemory && e.waiting > 0 {
		level := e.board.Memory.Heap()
		short := e.state.State == health.Failing && level >= pressure.NoBacklog || e.waiting > backlog && level >= pressure.DropContainers
		if e.said.Began("short", short) {
			e.log.Warn("Dropping what cannot be exported yet, since memory is short", zap.String("remedy", "repair the backend, or queue on disk with file_storage"))
		}
		if short {
			e.overflow(items)
			return false
		}
	}
	e.waiting += items
	return true
}

func (e *export) overflow(items int) {
	e.board.Drop(e.state.Component, vitals.NotExported(e.state.Signal), items)
	if e.state.State != health.Failing {
		e.set(health.Failing, "the backend takes less than is sent to it, so the queue is full: speed it up, or send less")
	}
}

func (e *export) set(state health.State, remedy string) {
	e.state.State, e.state.Remedy = state, remedy
	e.board.SetExport(e.state)
}

// retrying takes the error of an attempt that will be made again.
func (e *export) retrying(cause string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.set(diagnose(cause))
}

// heard takes the reply to each HTTP request.
func (e *export) heard(r reply) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.retriesItself {
		r.fault = "" // the span will have it, in full
	}
	if e.latest = r; r.fault != "" {
		e.set(diagnose(r.fault))
	}
	if e.said.Began("fault", r.fault != "") {
		e.log.Warn("Exporting is failing", zap.String("error", r.fault))
	}
	if e.said.Began("swallowed", r.swallowed) {
		e.log.Warn("What is exported is lost", zap.String("remedy", swallowedRemedy))
	}
}

// finished takes the outcome of a batch. The cause is empty if it was sent.
func (e *export) finished(items int, cause string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	lost := min(e.rejected, items)
	e.waiting, e.rejected = max(e.waiting-items, 0), 0
	switch {
	case cause != "":
		e.set(diagnose(cmp.Or(e.latest.fault, cause)))
		lost = items
	case e.latest.fault != "": // the batch has gone no further than a write-ahead log
	case e.latest.swallowed:
		e.set(health.Failing, swallowedRemedy)
		lost = items
	case lost > 0:
		e.set(health.Failing, "the backend rejects a part of what is sent: the collector's log has its reason")
	default:
		e.set(health.OK, "")
	}
	if e.gaveUp = lost == items && e.state.State == health.Failing; lost < items {
		e.succeeded = time.Now()
	}
	if lost > 0 && e.state.State == health.Failing {
		e.board.Drop(e.state.Component, vitals.NotExported(e.state.Signal), lost)
	}
}
