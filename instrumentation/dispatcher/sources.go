package dispatcher

import (
	"context"
	"iter"
)

// FromChannel yields what ch delivers until ch is closed or ctx is done. The
// body of the loop is measured as handling the event, however it ends. While
// any such loop runs, the channel's length counts as queue size, once. Each
// loop counts as a worker, unless [WithWorkers] or [Monitor.SetWorkers] is used.
//
// typeOf names an event's type. If it is nil, all are "default".
func FromChannel[T any](ctx context.Context, m *Monitor, ch <-chan T, typeOf func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		m.addLoops(1)
		defer m.addLoops(-1)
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
		m.addLoops(1)
		defer m.addLoops(-1)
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

// addLoops counts the loops over a channel or queue, which are the workers unless the caller has said how many there are.
func (m *Monitor) addLoops(n int) {
	if m.inert() {
		return
	}
	m.pool.advance(m.lock())
	defer m.mu.Unlock()
	if m.pool.loops += n; !m.pool.sized {
		m.pool.workers = max(1, m.pool.loops)
	}
}
