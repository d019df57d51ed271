package headroomreceiver

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/receiverhelper"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

const (
	// New endings are dropped while so many records, or so many scrapes' batches, wait for a logs pipeline that blocks.
	outboxRecords, outboxBatches = 10_000, 1000
	// outboxGrace is how long a shutdown waits for that pipeline.
	outboxGrace = 2 * time.Second
)

var errOutboxFull = errors.New("the logs pipeline does not keep up")

// outbox stands between the scrapes and the logs pipeline, so that an exporter which blocks costs the metrics nothing.
type outbox struct {
	next   consumer.Logs
	log    *zap.Logger
	report *receiverhelper.ObsReport

	batches chan plog.Logs
	waiting atomic.Int64 // records
	// full belongs to the scrapes, and refused to the goroutine that delivers.
	full, refused losses

	cancel    context.CancelFunc // nil until start
	delivered chan struct{}
}

// losses counts the endings that were lost in one way.
type losses struct {
	health.Once
	total int
}

func newOutbox(set receiver.Settings, next consumer.Logs) (*outbox, error) {
	report, err := receiverhelper.NewObsReport(receiverhelper.ObsReportSettings{ReceiverID: set.ID, ReceiverCreateSettings: set})
	return &outbox{next: next, log: set.Logger, report: report, batches: make(chan plog.Logs, outboxBatches), delivered: make(chan struct{})}, err
}

func (o *outbox) start() {
	ctx, cancel := context.WithCancel(context.Background())
	o.cancel = cancel
	go func() {
		defer close(o.delivered)
		for logs := range o.batches {
			records, err := logs.LogRecordCount(), ctx.Err()
			if err == nil {
				err = o.next.ConsumeLogs(ctx, logs)
			}
			o.waiting.Add(-int64(records))
			o.note(ctx, &o.refused, records, err)
		}
	}()
}

// send never blocks.
func (o *outbox) send(ctx context.Context, logs plog.Logs) {
	records := logs.LogRecordCount()
	if o.waiting.Load() >= outboxRecords || len(o.batches) == cap(o.batches) {
		o.note(ctx, &o.full, records, errOutboxFull)
		return
	}
	o.count(&o.full, 0, nil)
	o.waiting.Add(int64(records))
	o.batches <- logs
}

// note tells the collector's own metrics what became of some records.
func (o *outbox) note(ctx context.Context, lost *losses, records int, err error) {
	o.report.EndLogsOp(o.report.StartLogsOp(ctx), metadata.Type.String(), records, err)
	o.count(lost, records, err)
}

// count logs when a run of losses begins, and how many there were when it ends.
func (o *outbox) count(lost *losses, records int, err error) {
	if lost.Began("loss", err != nil) {
		o.log.Warn("Endings are being dropped", zap.Error(err), zap.String("remedy", "check the logs pipeline's exporters"))
	}
	if err != nil {
		lost.total += records
	} else if lost.total > 0 {
		o.log.Info("Endings are no longer dropped", zap.Int("dropped", lost.total))
		lost.total = 0
	}
}

// stop delivers what waits, as far as the pipeline takes it in time. No send may follow.
func (o *outbox) stop(ctx context.Context) {
	if o.cancel == nil {
		return
	}
	defer o.cancel()
	close(o.batches)
	select {
	case <-o.delivered:
	case <-ctx.Done():
	case <-time.After(outboxGrace):
	}
}
