package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"go.opentelemetry.io/otel"
)

// sizePatience is the longest that collections wait for one reading of the queue size.
const sizePatience = time.Second

// backlog knows where a dispatcher's events wait.
type backlog struct {
	explicit func() int

	mu      sync.Mutex
	sources map[any]*source // by channel or queue, since workers share them
	asking  *sizeCall       // nil unless the user's code is running
}

// sizeCall is one reading of the queue size.
type sizeCall struct {
	deadline time.Time
	done     chan struct{}
	total    int // negative if unknown; valid once done
}

type source struct {
	size  func() int
	loops int
}

// watchSource counts a channel or queue in the backlog. A queue of a type that
// cannot be compared is left out, because it might be counted twice.
func (m *Monitor) watchSource(identity any, size func() int) (forget func()) {
	if m.inert() || !reflect.ValueOf(identity).Comparable() {
		return func() {}
	}
	b := &m.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sources[identity]
	if s == nil {
		s = &source{size: size}
		b.sources[identity] = s
	}
	s.loops++
	return func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if s.loops--; s.loops == 0 {
			delete(b.sources, identity)
		}
	}
}

// size runs the user's code apart, because that may wait for a lock that a stuck
// handler holds. Collections share the call, so one that hangs holds one goroutine.
func (b *backlog) size(ctx context.Context) (total int, known bool) {
	call := b.ask()
	if call == nil {
		return 0, false
	}
	patience := time.Until(call.deadline)
	if deadline, ok := ctx.Deadline(); ok {
		patience = min(patience, time.Until(deadline)/2) // the provider discards a collection that is late
	}
	timer := time.NewTimer(patience)
	defer timer.Stop()
	select {
	case <-call.done:
		return call.total, call.total >= 0
	case <-timer.C:
		otel.Handle(errors.New("dispatcher: read queue size: no answer in time"))
		return 0, false
	}
}

// ask returns the call in progress, or a new one, or nil if there is no queue.
func (b *backlog) ask() *sizeCall {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.asking != nil {
		return b.asking
	}
	var sizes []func() int
	for _, s := range b.sources {
		sizes = append(sizes, s.size)
	}
	if b.explicit != nil {
		sizes = []func() int{b.explicit}
	}
	if len(sizes) > 0 {
		b.asking = &sizeCall{deadline: time.Now().Add(sizePatience), done: make(chan struct{}), total: -1}
		go b.answer(b.asking, sizes)
	}
	return b.asking
}

func (b *backlog) answer(call *sizeCall, sizes []func() int) {
	defer func() {
		if p := recover(); p != nil {
			otel.Handle(fmt.Errorf("dispatcher: read queue size: panic: %v", p))
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.asking = nil
		close(call.done)
	}()
	var total int
	for _, size := range sizes {
		total += size()
	}
	call.total = total
}
