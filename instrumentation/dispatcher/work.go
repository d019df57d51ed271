package dispatcher

import (
	"context"
	"time"
)

// Work is one event being handled. The zero Work does nothing.
type Work struct {
	slot *slot
	use  uint64
}

// Begin marks the start of handling an event. An empty type is "default".
//
// Work that is never ended looks stuck for good. If a handler can panic and the
// loop live on, defer End.
func (m *Monitor) Begin(eventType string) Work {
	if m.inert() {
		return Work{}
	}
	m.mu.Lock()
	w := m.begin(m.eventType(eventType))
	m.mu.Unlock()
	return w
}

// Begin is [Monitor.Begin] without the lookup by name.
func (t *EventType) Begin() Work {
	if t == nil || t.monitor == nil {
		return Work{}
	}
	t.monitor.mu.Lock()
	w := t.monitor.begin(t)
	t.monitor.mu.Unlock()
	return w
}

// begin needs m.mu.
func (m *Monitor) begin(t *EventType) Work {
	p := &m.pool
	if p.free == nil {
		if len(p.slots) == maxInFlight {
			return Work{}
		}
		p.free = &slot{monitor: m}
		p.slots = append(p.slots, p.free)
	}
	s := p.free
	p.free = s.nextFree
	s.eventType, s.start = t, time.Since(m.epoch)
	p.advance(s.start)
	p.inFlight++
	return Work{s, s.use}
}

// End marks the event as handled. Any goroutine may call it. Only the first
// call on a Work, or on any copy of it, counts.
func (w Work) End() {
	s := w.slot
	if s == nil {
		return
	}
	m := s.monitor
	m.mu.Lock()
	if s.use != w.use {
		m.mu.Unlock()
		return
	}
	now := time.Since(m.epoch)
	p, t, took := &m.pool, s.eventType, now-s.start
	p.advance(now)
	p.inFlight--
	t.events++
	t.busy.add(took)
	s.use++
	s.eventType, s.nextFree, p.free = nil, p.free, s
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

// pool is the work in flight, and its integral over time. Times are since the
// Monitor's epoch.
type pool struct {
	workers, inFlight int
	asOf              time.Duration
	usage             usage
	free              *slot
	slots             []*slot // as many as were ever in flight at once
}

// slot holds one event in flight, and is then used again.
type slot struct {
	monitor   *Monitor
	use       uint64     // counts Ends, which tells a stale Work from the current one
	eventType *EventType // nil while free
	start     time.Duration
	nextFree  *slot
}

// advance brings usage up to now. Call it before changing workers or inFlight.
func (p *pool) advance(now time.Duration) {
	elapsed := now - p.asOf
	p.asOf = now
	p.usage.spent.addTimes(elapsed, p.inFlight)
	p.usage.available.addTimes(elapsed, max(p.workers, p.inFlight))
}
