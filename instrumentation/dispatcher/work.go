package dispatcher

import (
	"context"
	"time"
)

// Work is one event being handled. The zero Work does nothing.
type Work struct {
	slot   *slot
	use    uint64
	ticket uint64 // 0 if End needs the lock; see shortcut
	start  time.Duration
}

// Begin marks the start of handling an event. An empty type is "default".
//
// Work that is never ended looks stuck for good. If a handler can panic and the
// loop live on, defer End.
func (m *Monitor) Begin(eventType string) Work { return m.begin(nil, eventType) }

// Begin is [Monitor.Begin] without the lookup by name.
func (t *EventType) Begin() Work {
	if t == nil {
		return Work{}
	}
	return t.monitor.begin(t, "")
}

// begin looks up name if t is nil. That lets both Begins be inlined.
func (m *Monitor) begin(t *EventType, name string) Work {
	if m.inert() {
		return Work{}
	}
	m.mu.Lock()
	if t == nil {
		t = m.eventType(name)
	}
	c := &m.pool.shortcut
	s := c.holder
	if s == nil || c.open(c.ticket) || m.pool.workers == 0 {
		w := m.admit(t)
		m.mu.Unlock()
		return w
	}
	// The usual case in a single loop: the only event has ended, and this one
	// takes its place. That is what admit would do, in fewer steps.
	s.count(c.took())
	s.eventType, c.ticket = t, c.word.Load()
	s.start = time.Since(m.epoch)
	w := Work{slot: s, use: s.use, ticket: c.ticket, start: s.start}
	m.mu.Unlock()
	return w
}

// admit needs m.mu.
func (m *Monitor) admit(t *EventType) Work {
	p := &m.pool
	p.settle()
	if p.free == nil && !p.grow(m) {
		return Work{}
	}
	s := p.free
	p.free, s.eventType, s.start = s.nextFree, t, time.Since(m.epoch)
	w := Work{slot: s, use: s.use, start: s.start}
	if p.inFlight == 0 && m.duration == nil {
		w.ticket = p.shortcut.offer(s)
	}
	if p.inFlight >= p.workers {
		p.advance(s.start)
	}
	p.inFlight++
	return w
}

// End marks the event as handled. Any goroutine may call it. Only the first
// call on a Work, or on any copy of it, counts.
func (w Work) End() {
	if w.slot == nil {
		return
	}
	m := w.slot.monitor
	if c := &m.pool.shortcut; !c.open(w.ticket) || !c.take(w.ticket, time.Since(m.epoch)-w.start) {
		m.end(w)
	}
}

func (m *Monitor) end(w Work) {
	now := m.lock()
	if w.slot.use != w.use {
		m.mu.Unlock()
		return
	}
	t, took := w.slot.eventType, now-w.start
	m.pool.finish(w.slot, took)
	m.mu.Unlock()

	if m.duration != nil && !m.closed.Load() {
		m.duration.Record(context.Background(), took.Seconds(), t.record...)
	}
}

// RecordWait adds to a histogram of how long events were queued before their
// handling began. A Monitor has that histogram only if this is called. A
// negative wait is ignored.
func (m *Monitor) RecordWait(eventType string, wait time.Duration) {
	if !m.inert() && wait >= 0 && !m.closed.Load() {
		m.wait.Record(context.Background(), wait.Seconds(), m.EventType(eventType).record...)
	}
}
