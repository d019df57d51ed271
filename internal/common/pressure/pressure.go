// Package pressure says how full the process's memory is, and what gives way at each level.
package pressure

import (
	"runtime/metrics"
	"sync"
	"time"
)

// Level is the heap that was in use at the last garbage collection, as a share of the memory limiter's limit.
type Level float64

// What gives way, in order. Hosts' and schedulers' own series never do. At 1 the memory limiter refuses whole reports.
const (
	NoBacklog       Level = 0.5  // nothing more is queued in memory for a backend that is failing
	NoNewContainers Level = 0.55 // no series is added for a container
	DropContainers  Level = 0.7  // if it lasts, those that there are go too
	OnlySums        Level = 0.8  // no series is added for an owner, or of a metric that is not Headroom's
)

// Gauge reads the level. It is safe for concurrent use. Until it is given a limit, the level is 0.
type Gauge struct {
	mu    sync.Mutex
	limit int64
	live  [1]metrics.Sample
	// overrunUntil is well after the last overrun, since the load that caused it would return with the containers' series.
	overrunUntil time.Time
}

// Overrun says that reports come faster than they are taken. Much of their cost is that of collecting garbage
// among the containers' series, so the level is then DropContainers at least.
func (g *Gauge) Overrun() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.overrunUntil = time.Now().Add(10 * time.Minute)
}

// IsOverrun reports whether that has happened lately.
func (g *Gauge) IsOverrun() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return time.Now().Before(g.overrunUntil)
}

// Limit sets the bytes of heap at which reports are refused, unless a lower limit is set already.
func (g *Gauge) Limit(bytes int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limit == 0 || bytes < g.limit {
		g.limit, g.live[0].Name = bytes, "/gc/heap/live:bytes"
	}
}

// Level does not allocate.
func (g *Gauge) Level() Level {
	if g.IsOverrun() {
		return max(g.Heap(), DropContainers)
	}
	return g.Heap()
}

// Heap is the level by memory alone.
func (g *Gauge) Heap() Level {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limit == 0 {
		return 0
	}
	metrics.Read(g.live[:])
	return Level(g.live[0].Value.Uint64()) / Level(g.limit)
}

// Strain tells a lasting want of memory from a moment's, as when requests pile up behind a lock.
type Strain struct{ seconds int }

// Lasts takes the level once a second, and reports whether containers' series should now be dropped.
func (s *Strain) Lasts(level Level) bool {
	const long = 3
	if s.seconds++; level < DropContainers {
		s.seconds = 0
	}
	return s.seconds >= long
}
