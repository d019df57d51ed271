package dispatcher

import (
	"runtime"
	"sync/atomic"
	"time"
	"unsafe"
)

// pool is the workers and the work in flight. Its methods need the Monitor's
// lock, unless they say otherwise. Times are since the epoch.
//
// Every event begins in a lane. If the lanes are recalled while it runs, the
// pool holds it instead, and its End takes the lock.
//
// Worker time is the larger of workers and events in flight, over time. Lanes
// can go their own ways because they are open only while it does not matter how
// their events overlap: either all of them fit beside the held events, and add
// nothing, or the held events fill the pool, and each adds its own duration.
type pool struct {
	epoch time.Time
	// recent is the lane that a goroutine last used, by a hash of its [stackPlace]. It is only a guess.
	recent [1 << recentBits]atomic.Pointer[lane]
	first  *lane // never changes

	lanes      []*lane
	open       int // the first so many lanes are in use
	workers    int
	sized      bool // the caller has given workers
	loops      int  // of FromChannel and FromQueue
	looped     bool // there has been one
	held       map[Work]struct{}
	asOf       time.Duration
	workerTime nanos // up to asOf, without what open lanes add
}

const (
	recentBits = 9
	// maxLanes bounds the memory of lanes, and the time that a reading takes.
	maxLanes = 4096
	// maxProbes is how many lanes Begin looks at before it takes the lock.
	maxProbes = 32
	// golden is 2^64 over the golden ratio. Multiplying by it spreads a number over the high bits.
	golden = 0x9e3779b97f4a7c15
)

func (p *pool) init(workers int, sized bool) {
	p.epoch, p.workers, p.sized, p.held = time.Now(), workers, sized, map[Work]struct{}{}
	p.first = &lane{}
	p.lanes = []*lane{p.first}
	for i := range p.recent {
		p.recent[i].Store(p.first)
	}
}

// stackPlace stands for the goroutine. Go gives one no name, but its stack seldom moves, and is 2 KiB or more from any other.
func stackPlace() uint64 {
	var onStack byte
	return uint64(uintptr(unsafe.Pointer(&onStack)) >> 11)
}

// recentLane needs no lock.
func (p *pool) recentLane(place uint64) *atomic.Pointer[lane] {
	return &p.recent[place*golden>>(64-recentBits)]
}

// idleLane needs no lock. It returns an open lane that was idle just now, or nil.
func (p *pool) idleLane(place uint64, after *lane) *lane {
	for _, near := range [...]uint64{place - 1, place + 1} { // End may have run on the other side of a boundary
		if l := p.recentLane(near).Load(); l.word.Load()&stateMask == idle {
			return l
		}
	}
	l, wrapped := after.next.Load(), false
	for range maxProbes {
		if l == nil || l.word.Load()&stateMask == closed { // past the open ones
			if wrapped {
				break
			}
			l, wrapped = p.first, true
		}
		if l.word.Load()&stateMask == idle {
			return l
		}
		l = l.next.Load()
	}
	return nil
}

// full reports whether the held events take up all the workers.
func (p *pool) full() bool { return len(p.held) >= p.workers }

// admit begins an event in a lane that it opens, unless too many are in flight.
func (p *pool) admit(t *EventType) Work {
	if most := len(p.held) + p.open; p.open == maxLanes || most == maxInFlight || most == p.workers && p.open > 0 {
		if p.recall(); len(p.held) == maxInFlight {
			return Work{}
		}
	}
	if p.open == len(p.lanes) {
		p.lanes = append(p.lanes, &lane{})
		p.lanes[p.open-1].next.Store(p.lanes[p.open])
	}
	l := p.lanes[p.open]
	p.open++
	l.makeRoom(t)
	return l.begin(l.word.Load(), t, time.Since(p.epoch))
}

// finish ends an event that its lane has given up, unless it has ended already.
func (p *pool) finish(w Work) (took time.Duration, ok bool) {
	if _, ok := p.held[w]; !ok {
		return 0, false
	}
	var now time.Duration
	if len(p.held) == p.workers { // the pool will no longer be full
		now = p.recall()
	} else {
		now = p.advance()
	}
	delete(p.held, w)
	w.eventType.events++
	w.eventType.busy.add(now - w.start)
	return now - w.start, true
}

// recall closes the lanes, holds the events that were running in them, and
// returns the time up to which all totals are then exact.
func (p *pool) recall() (now time.Duration) {
	lanes := p.lanes[:p.open]
	for !closeAll(lanes) {
		runtime.Gosched()
	}
	p.open = 0
	now, full := p.advance(), p.full()
	for _, l := range lanes {
		if l.eventType != nil {
			p.held[Work{lane: l, ticket: l.ticket, eventType: l.eventType, start: l.start}] = struct{}{}
			l.busy += now - l.start
		}
		if full {
			p.workerTime.add(l.busy)
		}
		l.busy = 0
	}
	return now
}

// closeAll closes those it can, so that their goroutines make way for one that was interrupted.
func closeAll(lanes []*lane) bool {
	all := true
	for _, l := range lanes {
		all = l.close() && all
	}
	return all
}

// advance brings workerTime up to now. Call it before workers or held changes.
func (p *pool) advance() (now time.Duration) {
	now = time.Since(p.epoch)
	p.workerTime.addTimes(now-p.asOf, max(p.workers, len(p.held)))
	p.asOf = now
	return now
}

// present is how many workers there are, once the lanes are recalled. When the
// loops that were the workers have all ended there are none, though worker time
// goes on at one, which tells a dead dispatcher from one on standby.
func (p *pool) present() int {
	if !p.sized && p.looped {
		return max(p.loops, len(p.held))
	}
	return max(p.workers, len(p.held))
}
