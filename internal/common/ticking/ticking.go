// Package ticking runs a component's upkeep, whether or not data arrives.
package ticking

import (
	"context"
	"sync"
	"time"
)

// Loop calls a function once a second. Its zero value is stopped.
type Loop struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start begins the calls.
func (l *Loop) Start(do func()) {
	ctx, cancel := context.WithCancel(context.Background())
	l.cancel = cancel
	l.running.Go(func() {
		for tick := time.Tick(time.Second); ; {
			select {
			case <-tick:
				do()
			case <-ctx.Done():
				return
			}
		}
	})
}

// Stop waits for a call that is under way.
func (l *Loop) Stop() {
	if l.cancel != nil {
		l.cancel()
		l.running.Wait()
	}
}
