package dispatcher

import (
	"context"
	"time"

	"github.com/otel-headroom/headroom/semconv"
)

// Work is one event being handled. The zero Work does nothing.
type Work struct {
	lane      *lane
	ticket    uint64
	eventType *EventType
	start     time.Duration
}

// Begin marks the start of handling an event. An empty type is "default".
//
// Work that is never ended looks stuck for good. If a handler can panic and the
// loop live on, defer End.
func (m *Monitor) Begin(eventType string) Work {
	if m.inert() {
		return Work{}
	}
	if eventType == "" {
		eventType = semconv.EventTypeDefault
	}
	t, _, _ := m.types.byName.Load().find(eventType)
	if t == nil {
		t = m.EventType(eventType)
	}
	return t.Begin()
}

// Begin is [Monitor.Begin] without the lookup by name.
func (t *EventType) Begin() Work {
	if t == nil || t.monitor == nil {
		return Work{}
	}
	m := t.monitor
	p := &m.pool
	place := stackPlace()
	recent := p.recentLane(place)
	for l := recent.Load(); ; recent.Store(l) {
		if word := l.word.Load(); word&stateMask == idle {
			if now := time.Since(p.epoch); l.take(word) {
				l.settle(word)
				l.makeRoom(t)
				return l.begin(word, t, now)
			}
		}
		if l = p.idleLane(place, l); l == nil {
			break
		}
	}
	m.mu.Lock()
	w := p.admit(t)
	m.mu.Unlock()
	return w
}

// End marks the event as handled. Any goroutine may call it. Only the first
// call on a Work, or on any copy of it, counts.
func (w Work) End() { w.end() }

// EndWithError is [Work.End] for a handler that returned err. Unless err is nil,
// the event also counts as a failure: see [Monitor.RecordError].
func (w Work) EndWithError(err error) {
	if w.end() {
		w.eventType.monitor.failures.add(w.eventType, err)
	}
}

// end reports whether this call was the one that ended the event.
func (w Work) end() bool {
	if w.lane == nil {
		return false
	}
	m := w.eventType.monitor
	took := time.Since(m.pool.epoch) - w.start
	if w.lane.end(w.ticket, took) {
		// However many lanes are busy, this goroutine's next event finds the one that is not.
		if recent := m.pool.recentLane(stackPlace()); recent.Load() != w.lane {
			recent.Store(w.lane)
		}
	} else {
		var first bool
		m.mu.Lock()
		took, first = m.pool.finish(w)
		m.mu.Unlock()
		if !first {
			return false
		}
	}
	if m.duration != nil && !m.closed.Load() {
		m.duration.Record(context.Background(), took.Seconds(), w.eventType.record...)
	}
	return true
}

// RecordWait adds to a histogram of how long events were queued before their
// handling began. A Monitor has that histogram only if this is called. A
// negative wait is ignored.
func (m *Monitor) RecordWait(eventType string, wait time.Duration) {
	if !m.inert() && wait >= 0 && !m.closed.Load() {
		m.wait.Record(context.Background(), wait.Seconds(), m.EventType(eventType).record...)
	}
}
