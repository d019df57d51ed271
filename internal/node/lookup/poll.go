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

// Pace says how long a Poll waits.
type Pace struct {
	// Interval is the wait after a success, and Retry after a failure.
	Interval, Retry time.Duration
	// First, unless 0, is a shorter wait at the start and after a change between the two. It doubles until it reaches them.
	First time.Duration
}

// NewPoll calls read now and then at its pace, until r is closed.
func NewPoll[T any](r *Resolver, pace Pace, read func(context.Context) (T, error)) *Poll[T] {
	p := &Poll[T]{read: make(chan struct{})}
	p.latest.Store(&polled[T]{})
	attempted := sync.OnceFunc(func() { close(p.read) })
	r.running.Go(func() {
		var last time.Duration
		for r.open.Err() == nil {
			ctx, cancel := context.WithTimeout(r.open, r.timeout)
			value, err := read(ctx)
			cancel()
			before, wait := p.latest.Load(), pace.Interval
			if err != nil {
				value, wait = before.value, pace.Retry
			}
			if (err == nil) != (before.err == nil) {
				last = 0
			}
			if pace.First > 0 {
				wait = min(wait, max(2*last, pace.First))
			}
			last = wait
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
