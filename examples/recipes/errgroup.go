package recipes

import (
	"context"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

// Binder binds batches of pods, each in an errgroup with a limit. Its Monitor outlives the batches, of which one runs at a time.
type Binder struct {
	monitor *dispatcher.Monitor
	limit   int
	waiting atomic.Int64
}

// NewBinder takes the group's limit for the number of workers.
func NewBinder(limit int, options ...dispatcher.Option) (b *Binder, err error) {
	b = &Binder{limit: limit}
	backlog := dispatcher.WithQueueSize(func() int { return int(b.waiting.Load()) })
	b.monitor, err = dispatcher.New("binder", append(options, dispatcher.WithWorkers(limit), backlog)...)
	return b, err
}

// Close ends the Binder's series.
func (b *Binder) Close() error { return b.monitor.Close() }

// BindAll returns the first error.
func (b *Binder) BindAll(ctx context.Context, pods []string, bind func(context.Context, string) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(b.limit)
	b.waiting.Add(int64(len(pods)))
	for _, pod := range pods {
		group.Go(func() (err error) {
			b.waiting.Add(-1)
			work := b.monitor.Begin("bind") // within the function, since Go waits for a free worker
			defer func() { work.EndWithError(err) }()
			return bind(ctx, pod)
		})
	}
	return group.Wait()
}
