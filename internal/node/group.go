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
	serial uint64
	// lineage is the serial of the first incarnation that this one only continues, in other hierarchies.
	lineage  uint64
	included bool // by the filters
	reported bool // included, and holding one of the places within the limit
	started  time.Time
	// made is when the cgroup was made, as near as can be told. isNew says that no sample before its first reading could have seen it.
	made  time.Time
	isNew bool
	// round is the last in which it was read, and vanished says that it was gone by a later read.
	round    uint64
	vanished bool
	stats    cgroup.Stats
	disks    measure.Opt[[]Disk]
	// processes is empty unless counted. networked says that its traffic is wanted, and stirred that its processes may have changed.
	processes                   cgroup.Processes
	counted, networked, stirred bool
	cpus                        measure.Opt[measure.CPUs]
	// cpuSpent is the CPU time since the last reading that had any, or else all of it.
	cpuSpent measure.Opt[measure.Seconds]
	// cpuWatched is the same, without what was spent before the first sample.
	cpuWatched measure.Opt[measure.Seconds]
	broken     bool // a file hides some of its use
	settings   platform.Cgroup
}

// isGone reports whether the cgroup of a lineage has been removed or replaced.
func (g *group) isGone(lineage uint64) bool {
	return g.lineage != lineage || g.vanished || g.Scope.Group.Gone()
}

// follower turns one cgroup's readings into a group.
type follower struct {
	group
	incarnation uint32

	cpu      account.Meter
	cpuTime  measure.Opt[measure.Seconds] // the last that was known
	counters risingCounters
	diskLog  diskLog

	reads          int
	settingsBroken bool
	settingsCue    settingsCue // in the last sample
}

// date works out when the cgroup was made, from its first reading and the time on its inodes.
func (f *follower) date(tree *cgroup.Tree, host Host) {
	const slack = time.Second // inodes are stamped by a coarse clock
	stamp, notBefore, now := tree.MadeBy(f.Scope.Group), f.Scope.Group.NotBefore, f.stats.At
	// A stamp may be from another clock, or from when the inodes were last loaded.
	credible := stamp.After(host.Started.Add(-slack)) && !stamp.After(now)
	f.isNew = tree.JustFound(f.Scope.Group) && (!credible || stamp.After(notBefore.Add(-slack)))
	switch hadTime := f.stats.CPUTime.Or(0) <= seconds(now.Sub(stamp))*measure.Seconds(host.CPUs.Or(1)); {
	case f.isNew && (!credible || !hadTime):
		f.made = notBefore
	case credible:
		f.made = stamp
	default:
		f.made = now
	}
}

// advance accounts for a new reading in f.stats. before is the time of the one it replaced.
func (f *follower) advance(before time.Time) {
	f.cpuSpent, f.cpuWatched = measure.Opt[measure.Seconds]{}, measure.Opt[measure.Seconds]{}
	if total, ok := f.stats.CPUTime.Get(); ok {
		// v1 allows a reset in place, which needs a new start time as a restart does.
		if total < f.cpuTime.Or(0) {
			f.started, f.cpuTime = before, measure.Some[measure.Seconds](0)
			f.counters.restart()
		}
		f.cpuSpent = measure.Some(total - f.cpuTime.Or(0))
		if f.cpuWatched = f.cpuSpent; !f.cpuTime.Known() && f.lineage != f.serial {
			f.cpuWatched = measure.Opt[measure.Seconds]{} // the counter is another one
		} else if !f.cpuTime.Known() && !f.isNew {
			f.cpuWatched = measure.Some[measure.Seconds](0)
		}
		f.cpuTime = f.stats.CPUTime
	}
	f.counters.keep(&f.stats)
	f.started = notAfter(f.started, f.stats.At)
	f.cpus = f.cpu.Advance(f.stats.CPUTime, f.stats.At)
}
