package dispatcher

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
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
	dead    []any           // the sources whose last loop ended without being told to, oldest first
	stopped []any           // the others that no loop reads
	asking  *sizeCall       // nil unless the user's code is running
}

// sizeCall is one reading of the queue size.
type sizeCall struct {
	deadline time.Time
	done     chan struct{}
	total    int // negative if unknown; valid once done
}

type source struct {
	size     func() int
	loops    int
	stopping func() bool // whether its latest loop has been told to end
}

// watchSource counts a channel or queue in the backlog. A queue of a type that
// cannot be compared is left out, because it might be counted twice.
//
// It goes on counting when its last loop has left. If that loop was told to
// stop, that is until some other loop carries on. If it died, that is until a new
// source takes its place. So a scheduler that starts again with a new queue does
// not count the one it gave up, and no more are kept than were ever read at once.
func (m *Monitor) watchSource(identity any, size func() int, stopping func() bool) (leave func(drained bool)) {
	if m.inert() || !reflect.ValueOf(identity).Comparable() {
		return func(bool) {}
	}
	b := &m.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sources[identity]
	switch {
	case s != nil:
		this := func(other any) bool { return other == identity }
		b.dead, b.stopped = slices.DeleteFunc(b.dead, this), slices.DeleteFunc(b.stopped, this)
	case len(b.stopped) > 0:
		b.stopped = b.forget(b.stopped, 1)
	case len(b.dead) > 0:
		b.dead = b.forget(b.dead, 1)
	}
	if s == nil {
		s = &source{size: size}
		b.sources[identity] = s
	}
	s.loops, s.stopping = s.loops+1, stopping
	b.forgetStopped()
	return func(drained bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch s.loops--; {
		case s.loops > 0:
		case drained || stopping():
			b.stopped = append(b.stopped, identity)
			b.forgetStopped()
		default:
			b.dead = append(b.dead, identity)
		}
	}
}

// forget drops the first n sources of a list, and returns the rest.
func (b *backlog) forget(list []any, n int) []any {
	for _, identity := range list[:n] {
		delete(b.sources, identity)
	}
	return slices.Delete(list, 0, n)
}

// forgetStopped does nothing unless some loop carries on.
func (b *backlog) forgetStopped() {
	for _, s := range b.sources {
		if s.loops > 0 && !s.stopping() {
			b.stopped = b.forget(b.stopped, len(b.stopped))
			return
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
