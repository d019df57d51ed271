package watch

import (
	"cmp"
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/memorylimiterprocessor"
	"go.opentelemetry.io/collector/processor/xprocessor"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// limiters makes memory limiters that count the metrics they refuse, and that tell Go's garbage collector their limit.
type limiters struct {
	xprocessor.Factory
	board *vitals.Board
	heap  *heap
}

// passedKey leads to a flag, which is set when a batch has got through the limiter. An error after that is another's.
type passedKey struct{}

func (f limiters) CreateMetrics(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Metrics) (processor.Metrics, error) {
	passing, err := consumer.NewMetrics(func(ctx context.Context, md pmetric.Metrics) error {
		*ctx.Value(passedKey{}).(*bool) = true
		return next.ConsumeMetrics(ctx, md)
	})
	if err != nil {
		return nil, err
	}
	inner, err := f.Factory.CreateMetrics(ctx, set, cfg, passing)
	config := cfg.(*memorylimiterprocessor.Config)
	hard := int64(config.MemoryLimitMiB) << 20
	return &limiter{Metrics: inner, name: set.ID.String(), board: f.board, heap: f.heap, soft: hard - cmp.Or(int64(config.MemorySpikeLimitMiB)<<20, hard/5)}, err
}

type limiter struct {
	processor.Metrics
	name  string
	board *vitals.Board
	soft  int64 // the bytes of heap from which it refuses; not above 0 if its limit is a percentage
	heap  *heap
}

func (l *limiter) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	var passed bool
	err := l.Metrics.ConsumeMetrics(context.WithValue(ctx, passedKey{}, &passed), md)
	if err != nil && !passed {
		l.board.Drop(l.name, vitals.Refused, md.DataPointCount())
	}
	return err
}

func (l *limiter) Start(ctx context.Context, host component.Host) error {
	l.heap.keepUnder(l.soft)
	return l.Metrics.Start(ctx, host)
}

func (l *limiter) Shutdown(ctx context.Context) error {
	l.heap.release()
	return l.Metrics.Shutdown(ctx)
}
