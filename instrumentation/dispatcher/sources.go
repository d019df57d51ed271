package dispatcher

import (
	"context"
	"fmt"
	"iter"
	"reflect"
	"sync"

	"go.opentelemetry.io/otel"
)

// FromChannel yields what ch delivers until ch is closed or ctx is done. The
// body of the loop is measured as handling the event, however it ends. While
// any such loop runs, the channel's length counts as queue size, once.
//
// typeOf names an event's type. If it is nil, all are "default".
func FromChannel[T any](ctx context.Context, m *Monitor, ch <-chan T, typeOf func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		defer m.watchSource(ch, func() int { return len(ch) })()
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case event, open := <-ch:
				if !open || !handle(m, event, typeOf, yield) {
					return
				}
			}
		}
	}
}

// Queue is the part of a work queue that a worker uses. The queues of
// k8s.io/client-go/util/workqueue all have it.
type Queue[T any] interface {
	Get() (item T, shutdown bool)
	Done(item T)
	Len() int
}

// FromQueue is [FromChannel] for a work queue. It yields items until q shuts
// down, and calls Done for each when the body of the loop ends, so the body must
// not. A q that cannot be compared with == gives no queue size: pass a pointer.
func FromQueue[T any](m *Monitor, q Queue[T], typeOf func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		defer m.watchSource(q, q.Len)()
		next := func() bool {
			item, shutdown := q.Get()
			if shutdown {
				return false
			}
			defer q.Done(item)
			return handle(m, item, typeOf, yield)
		}
		for next() {
		}
	}
}

func handle[T any](m *Monitor, event T, typeOf func(T) string, yield func(T) bool) bool {
	var eventType string
	if typeOf != nil {
		eventType = typeOf(event)
	}
	defer m.Begin(eventType).End()
	return yield(event)
}

// backlog knows where a dispatcher's events wait.
type backlog struct {
	explicit func() int

	mu      sync.Mutex
	sources map[any]*source // by channel or queue, since workers share them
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

// size calls the user's code, so it holds no lock that a worker might need.
func (b *backlog) size() (total int, known bool) {
	// A panic on an exporter's goroutine would end the process.
	defer func() {
		if p := recover(); p != nil {
			otel.Handle(fmt.Errorf("dispatcher: read queue size: panic: %v", p))
			known = false
		}
	}()
	if b.explicit != nil {
		total = b.explicit()
		return total, total >= 0
	}
	b.mu.Lock()
	sizes := make([]func() int, 0, len(b.sources))
	for _, s := range b.sources {
		sizes = append(sizes, s.size)
	}
	b.mu.Unlock()
	for _, size := range sizes {
		total += size()
	}
	return total, len(sizes) > 0 && total >= 0
}
