package dispatcher

import (
	"context"
	"iter"
)

// FromChannel yields what ch delivers until ch is closed or ctx is done. The
// body of the loop is measured as handling the event, however it ends, and a
// panic counts as a failure. Each loop counts as a worker, unless [WithWorkers]
// or [Monitor.SetWorkers] is used.
//
// The channel's length counts as queue size, once. It still does when its loops
// have all ended: if ctx or closing ended them, until another loop carries on,
// and otherwise until a loop starts on a channel or queue that is new.
//
// typeOf names an event's type. If it is nil, all are "default".
func FromChannel[T any](ctx context.Context, m *Monitor, ch <-chan T, typeOf func(T) string) iter.Seq[T] {
	return func(yield func(T) bool) {
		m.addLoops(1)
		defer m.addLoops(-1)
		leave, drained := m.watchSource(ch, func() int { return len(ch) }, func() bool { return ctx.Err() != nil }), false
		defer func() { leave(drained) }()
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case event, open := <-ch:
				if drained = !open; drained || !handle(m, event, typeOf, yield) {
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
		leave, drained := m.watchSource(q, q.Len, func() bool { return false }), false
		defer func() { leave(drained) }()
		next := func() bool {
			item, shutdown := q.Get()
			if drained = shutdown; drained {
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
	work, err := m.Begin(eventType), errPanicked
	defer func() { work.EndWithError(err) }()
	more := yield(event)
	err = nil
	return more
}

// addLoops counts the loops over a channel or queue, which are the workers unless the caller has said how many there are.
func (m *Monitor) addLoops(n int) {
	if m.inert() {
		return
	}
	m.lock()
	defer m.mu.Unlock()
	m.pool.looped = true
	if m.pool.loops += n; !m.pool.sized {
		m.pool.workers = max(1, m.pool.loops)
	}
}
