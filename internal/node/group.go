package node

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/platform"
)

// group is the latest reading of one incarnation of a container's or a holder's cgroup. Only its cgroupSource changes it.
type group struct {
	*discover.Found
	// serial is given to no other group or incarnation.
	serial   uint64
	included bool // by the filters
	reported bool // included, and holding one of the places within the limit
	started  time.Time
	stats    cgroup.Stats
	cpus     measure.Opt[measure.CPUs]
	// cpuSpent is the CPU time since the last reading that had any, or else all of it.
	cpuSpent measure.Opt[measure.Seconds]
	broken   bool // a file hides some of its use
	settings platform.Cgroup
}

// follower turns one cgroup's readings into a group.
type follower struct {
	group
	incarnation uint32

	cpu      account.Meter
	cpuTime  measure.Seconds // the last that was known
	counters risingCounters

	reads          int
	settingsBroken bool
	settingsCue    settingsCue // in the last sample
}

// advance accounts for a new reading in f.stats. before is the time of the one it replaced.
func (f *follower) advance(before time.Time) {
	f.cpuSpent = measure.Opt[measure.Seconds]{}
	if total, ok := f.stats.CPUTime.Get(); ok {
		// v1 allows a reset in place, which needs a new start time as a restart does.
		if total < f.cpuTime {
			f.started, f.cpuTime = before, 0
			f.counters.restart()
		}
		f.cpuSpent, f.cpuTime = measure.Some(total-f.cpuTime), total
	}
	f.counters.keep(&f.stats)
	f.started = notAfter(f.started, f.stats.At)
	f.cpus = f.cpu.Advance(f.stats.CPUTime, f.stats.At)
}
