package dispatcher

import (
	"sync/atomic"
	"time"
)

// lane measures one event after another, without the Monitor's lock. Workers
// that run side by side come to use a lane each, and so share no memory.
//
// All is decided by the word: a count, then a state in the last two bits. The
// count only grows, so a value that was seen once is never there again.
//
//	closed, taken ──begin──► running ──end──► idle ──take──► taken
//	running, idle ──close──► closed
//
// The word of a running event is its ticket, which ends it once. Ending adds
// the event's duration to the count, and whoever next has the lane settles it.
//
// Begin and End read the clock between seeing the word and swapping it. A
// reader of the totals closes the lane before it reads the clock, which makes
// those swaps fail. So no event starts or ends before a reading that missed it,
// and no counter steps back.
type lane struct {
	word atomic.Uint64

	// These belong to whoever made the word taken or closed.
	ticket    uint64
	eventType *EventType
	start     time.Duration
	busy      time.Duration // of the events settled since it was opened
	tallies   []tally       // of all those ever settled, by the type's index

	next atomic.Pointer[lane] // in the pool
	_    [56]byte             // keeps neighbours out of each other's cache lines
}

const (
	closed = iota
	taken
	running
	idle

	stateBits = 2
	stateMask = 1<<stateBits - 1
)

// tally totals ended events. A lane's do not overlap, so their time fits a Duration.
type tally struct {
	events int64
	busy   time.Duration
}

// begin starts an event in a lane that is taken, or is closed while the caller has the Monitor's lock.
func (l *lane) begin(word uint64, t *EventType, now time.Duration) Work {
	ticket := (word>>stateBits+1)<<stateBits | running
	l.ticket, l.eventType, l.start = ticket, t, now
	l.word.Store(ticket)
	return Work{lane: l, ticket: ticket, eventType: t, start: now}
}

func (l *lane) take(idleWord uint64) bool {
	return l.word.CompareAndSwap(idleWord, idleWord-idle+taken)
}

func (l *lane) end(ticket uint64, took time.Duration) bool {
	return l.word.CompareAndSwap(ticket, ticket-running+idle+uint64(took)<<stateBits)
}

// settle counts the event that left the word idle.
func (l *lane) settle(idleWord uint64) {
	took := time.Duration((idleWord - l.ticket) >> stateBits)
	t := &l.tallies[l.eventType.index]
	t.events++
	t.busy += took
	l.busy += took
}

// makeRoom gives a type a tally. Eight of them fill whole cache lines.
func (l *lane) makeRoom(t *EventType) {
	if t.index >= len(l.tallies) {
		grown := make([]tally, (2*t.index+8)&^7)
		copy(grown, l.tallies)
		l.tallies = grown
	}
}

// close leaves eventType nil unless an event was running. It fails only during the few instructions for which the lane is taken.
func (l *lane) close() bool {
	for {
		word := l.word.Load()
		switch state := word & stateMask; {
		case state == closed || state == taken:
			return state == closed
		case l.word.CompareAndSwap(word, word-state+closed):
			if state == idle {
				l.settle(word)
				l.eventType = nil
			}
			return true
		}
	}
}
