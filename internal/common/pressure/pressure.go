// Package pressure says how full the process's memory is, and what gives way at each level.
package pressure

import "runtime/metrics"

// Level is the heap that was in use at the last garbage collection, as a share of Go's memory limit. With no limit it is about 0.
type Level float64

// What gives way, in order. Hosts' and schedulers' own series never do. At 1 the memory limiter refuses whole reports.
const (
	NoBacklog       Level = 0.5  // nothing more is queued in memory for a backend that is failing
	NoNewContainers Level = 0.55 // no series is added for a container
	DropContainers  Level = 0.7  // if it lasts, those that there are go too
	OnlySums        Level = 0.8  // no series is added for an owner, or of a metric that is not Headroom's
)

// Gauge returns the present level. It is not safe for concurrent use.
type Gauge func() Level

// NewGauge returns a gauge of this process, which does not allocate.
func NewGauge() Gauge {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/gomemlimit:bytes"}}
	return func() Level {
		metrics.Read(samples)
		return Level(samples[0].Value.Uint64()) / Level(max(samples[1].Value.Uint64(), 1))
	}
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
