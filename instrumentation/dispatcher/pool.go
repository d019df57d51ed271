package dispatcher

import (
	"sync/atomic"
	"time"
)

// pool is the workers and the work in flight. Times are since the Monitor's
// epoch. Its methods need the Monitor's lock.
type pool struct {
	workers, inFlight int
	sized             bool // the caller has given workers
	loops             int  // of FromChannel and FromQueue
	asOf              time.Duration
	workerTime        nanos // up to asOf
	shortcut          shortcut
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

func (s *slot) count(took time.Duration) {
	s.eventType.events++
	s.eventType.busy.add(took)
	s.use++
}

// grow makes a free slot, unless there are too many.
func (p *pool) grow(m *Monitor) bool {
	if len(p.slots) == maxInFlight {
		return false
	}
	p.free = &slot{monitor: m}
	p.slots = append(p.slots, p.free)
	return true
}

// finish counts the event in s, and frees s.
func (p *pool) finish(s *slot, took time.Duration) {
	if p.inFlight > p.workers {
		p.advance(s.start + took)
	}
	p.inFlight--
	s.count(took)
	s.eventType, s.nextFree, p.free = nil, p.free, s
}

// advance brings workerTime up to now. Call it before the larger of workers and
// inFlight changes, which for most events it does not.
func (p *pool) advance(now time.Duration) {
	p.workerTime.addTimes(now-p.asOf, max(p.workers, p.inFlight))
	p.asOf = now
}

// shortcut lets the only event in flight end with one atomic operation in place
// of the lock's two, which are most of what End costs beside the clock.
//
// Begin hands out the word's value as a ticket. End adds its duration, and one,
// if the word still has that value. Whoever next holds the lock settles: it
// counts the event if it has ended, and if not moves the word on, so that End
// must take the lock and read the clock again. No end is therefore ever dated
// before a reading that saw the event in flight. The word only grows, so a
// ticket works once.
type shortcut struct {
	word atomic.Uint64 // from 1, so that 0 is never a ticket

	// Guarded by the Monitor's lock.
	holder *slot // nil once settled
	ticket uint64
}

func (c *shortcut) offer(s *slot) uint64 {
	c.holder, c.ticket = s, c.word.Load()
	return c.ticket
}

func (c *shortcut) open(ticket uint64) bool { return c.word.Load() == ticket }

func (c *shortcut) take(ticket uint64, took time.Duration) bool {
	return c.word.CompareAndSwap(ticket, ticket+1+uint64(took))
}

// took is the holder's duration, once it has ended.
func (c *shortcut) took() time.Duration { return time.Duration(c.word.Load() - c.ticket - 1) }

// settle closes the shortcut. Call it after taking the lock, before the clock is read.
func (p *pool) settle() {
	if p.shortcut.holder != nil {
		p.settleHolder()
	}
}

func (p *pool) settleHolder() {
	c := &p.shortcut
	s := c.holder
	c.holder = nil
	if !c.open(c.ticket) || !c.take(c.ticket, 0) {
		p.finish(s, c.took())
	}
}
