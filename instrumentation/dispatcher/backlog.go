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
	unread  []any           // the sources that no loop reads now, in the order in which they give way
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
//
// It goes on counting when its last loop has left, until a new source takes its
// place. So a scheduler that starts again with a new queue does not count the
// one it gave up, and no more are kept than were ever read at once.
func (m *Monitor) watchSource(identity any, size func() int) (leave func(drained bool)) {
	if m.inert() || !reflect.ValueOf(identity).Comparable() {
		return func(bool) {}
	}
	b := &m.backlog
	b.mu.Lock()
	defer b.mu.Unlock()
	s := b.sources[identity]
	if s == nil {
		if len(b.unread) > 0 {
			delete(b.sources, b.unread[0])
			b.unread = slices.Delete(b.unread, 0, 1)
		}
		s = &source{size: size}
		b.sources[identity] = s
	} else if i := slices.Index(b.unread, identity); i >= 0 {
		b.unread = slices.Delete(b.unread, i, i+1)
	}
	s.loops++
	return func(drained bool) {
		b.mu.Lock()
		defer b.mu.Unlock()
		switch s.loops--; {
		case s.loops > 0:
		case drained:
			b.unread = slices.Insert(b.unread, 0, identity)
		default:
			b.unread = append(b.unread, identity)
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
