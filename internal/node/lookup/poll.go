package lookup

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// Poll reads one value of the whole host again and again, beside the samples.
type Poll[T any] struct {
	latest atomic.Pointer[polled[T]]
	read   chan struct{} // closed after the first attempt
	waited bool
}

type polled[T any] struct {
	value T // the last good one
	err   error
}

// NewPoll calls read now and then at each interval, or after retry if it failed, until r is closed.
func NewPoll[T any](r *Resolver, interval, retry time.Duration, read func(context.Context) (T, error)) *Poll[T] {
	p := &Poll[T]{read: make(chan struct{})}
	p.latest.Store(&polled[T]{})
	attempted := sync.OnceFunc(func() { close(p.read) })
	r.running.Go(func() {
		for r.open.Err() == nil {
			ctx, cancel := context.WithTimeout(r.open, r.timeout)
			value, err := read(ctx)
			cancel()
			wait := interval
			if err != nil {
				value, wait = p.latest.Load().value, retry
			}
			p.latest.Store(&polled[T]{value, err})
			attempted()
			select {
			case <-time.After(wait):
			case <-r.open.Done():
			}
		}
	})
	return p
}

// Latest returns the last good value, and the error of the last attempt. The
// first call waits a moment for the first attempt. Calls must not overlap.
func (p *Poll[T]) Latest(ctx context.Context) (T, error) {
	if !p.waited {
		p.waited = true
		select {
		case <-p.read:
		case <-time.After(filePatience):
		case <-ctx.Done():
		}
	}
	latest := p.latest.Load()
	return latest.value, latest.err
}
