package cgroup

import (
	"errors"
	"math"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Scope is the groups that make up one container.
type Scope struct {
	// Group is the level whose use is read.
	Group *Group
	// Payload, if not nil, is a child that holds the processes and may carry the limits.
	Payload *Group
	// Cpuset, if not nil, is where the processes are in the v1 cpuset hierarchy.
	Cpuset *Group
}

// Want selects what Read reads beside CPU time and the working set.
type Want struct{ Throttling, OOMKills, Pressure, Limits, MemoryPeak bool }

// Stats is one reading of a Scope. Use includes descendants.
type Stats struct {
	// At is when CPUTime was read.
	At                 time.Time
	CPUTime, Throttled measure.Opt[measure.Seconds]

	Memory, WorkingSet, RSS measure.Opt[measure.Bytes]
	// MemoryPeak is the highest that Memory has been. On v2 it needs Linux 5.19.
	MemoryPeak measure.Opt[measure.Bytes]
	// HugePages is the part of Memory that is from the pool of huge pages, where the kernel charges those to it.
	HugePages measure.Bytes
	OOMKills  measure.Opt[uint64]
	Occupancy Occupancy

	CPUPressure, MemoryPressure, IOPressure Pressure

	// The limits are the tightest that apply, and unknown if there is none.
	CPULimit    measure.Opt[measure.CPUs]
	MemoryLimit measure.Opt[measure.Bytes]
}

// ErrVanished reports a group that was removed after the last Refresh.
var ErrVanished = errors.New("the cgroup is gone")

// Read fills s from a scope.
// After any error but ErrVanished, s holds all that the other files gave.
func (r *Reader) Read(scope Scope, want Want, s *Stats) error {
	*s = Stats{}
	r.problems = r.problems[:0]
	g := scope.Group
	if want.Limits {
		s.CPULimit, s.MemoryLimit = r.limits(scope)
	}
	r.readMemory(g, s)
	if want.OOMKills {
		s.OOMKills = r.oomKills(g)
	}
	if want.Pressure {
		s.CPUPressure, s.MemoryPressure, s.IOPressure = r.pressure(g, 0), r.pressure(g, 1), r.pressure(g, 2)
	}
	// CPU time comes last. Every group has it, so it proves that the files missing above were not lost to a removal.
	v2Stat := r.readCPUTime(g, always, s)
	if !s.CPUTime.Known() && r.tree.vanished(g) {
		g.invalidate()
		return ErrVanished
	}
	if want.Throttling {
		if s.CPUTime.Known() || r.tree.in(g, cpuacct) || r.tree.in(g, cpu) { // or else v2's cpu.stat has just failed
			s.Throttled = r.throttled(g, v2Stat)
		}
		// The two levels are throttled at much the same moments, so their times must not be added.
		if scope.Payload != nil {
			if inner, ok := r.throttled(scope.Payload, nil).Get(); ok {
				s.Throttled = measure.Some(max(inner, s.Throttled.Or(0)))
			}
		}
	}
	if want.MemoryPeak {
		s.MemoryPeak = r.memoryPeak(g, s.CPUTime)
	}
	s.Occupancy = r.occupancy(g, s)
	return errors.Join(r.problems...)
}

// CPUTime reads the CPU time of a group that is not worth a held descriptor. Any failure makes it unknown.
func (r *Reader) CPUTime(g *Group) measure.Opt[measure.Seconds] {
	var s Stats
	r.readCPUTime(g, never, &s)
	r.problems = r.problems[:0]
	return s.CPUTime
}

// RSS is CPUTime for anonymous memory, which only a group with processes has much of.
func (r *Reader) RSS(g *Group) measure.Opt[measure.Bytes] {
	var s Stats
	r.readMemory(g, &s)
	for f := range g.held {
		g.held[f].release()
	}
	r.problems = r.problems[:0]
	return s.RSS
}

// OwnCPUTime reads the CPU time of a host that is itself a container, whose root group is
// then a part of the machine's. It is unknown if the root is the machine's own.
func (r *Reader) OwnCPUTime() measure.Opt[measure.Seconds] {
	t := r.tree
	// Only v1's real root has a release_agent, and only v2's has no cgroup.type.
	if t.rootHas(cpuacct, "release_agent") || !t.mounts.has(cpuacct) && !t.rootHas(unified, "cgroup.type") {
		return measure.Opt[measure.Seconds]{}
	}
	return r.CPUTime(t.root)
}

// readCPUTime prefers v1 on a hybrid host, where not every runtime fills the v2
// tree. If it read v2's cpu.stat, it returns that.
func (r *Reader) readCPUTime(g *Group, hold holding, s *Stats) (v2Stat []byte) {
	if r.tree.in(g, cpuacct) {
		b, o := r.readHolding(g, v1CPUUsage, hold)
		s.At = time.Now()
		if o == found {
			ns, err := kernfile.Uint(b)
			s.CPUTime = seconds(r.checked(g, v1CPUUsage, ns, err), time.Nanosecond)
		}
		return nil
	}
	b, o := r.readHolding(g, v2CPUStat, hold)
	s.At = time.Now()
	if o != found {
		return nil
	}
	s.CPUTime = seconds(r.required(g, v2CPUStat, b, "usage_usec"), time.Microsecond)
	return b
}

// throttled reads the time lost to g's own quota. v2Stat is g's cpu.stat if that was just read.
func (r *Reader) throttled(g *Group, v2Stat []byte) measure.Opt[measure.Seconds] {
	if r.pick(v1CPUStat, v2CPUStat) == v1CPUStat {
		b, _ := r.read(g, v1CPUStat)
		return seconds(r.optional(g, v1CPUStat, b, "throttled_time"), time.Nanosecond)
	}
	if v2Stat == nil {
		v2Stat, _ = r.read(g, v2CPUStat)
	}
	return seconds(r.optional(g, v2CPUStat, v2Stat, "throttled_usec"), time.Microsecond)
}

func (r *Reader) readMemory(g *Group, s *Stats) {
	usageFile, statFile, rssKey, inactiveKey := v2MemoryUsage, v2MemoryStat, "anon", "inactive_file"
	if r.pick(v1MemoryUsage, v2MemoryUsage) == v1MemoryUsage {
		usageFile, statFile, rssKey, inactiveKey = v1MemoryUsage, v1MemoryStat, "total_rss", "total_inactive_file"
	}
	usage, hasUsage := r.number(g, usageFile).Get()
	if hasUsage {
		s.Memory = measure.Some(measure.Bytes(usage))
	}
	b, o := r.read(g, statFile)
	if o != found {
		return
	}
	if rss, ok := r.required(g, statFile, b, rssKey).Get(); ok {
		s.RSS = measure.Some(measure.Bytes(rss))
	}
	if r.host.HugePages > 0 {
		s.HugePages = measure.Bytes(r.optional(g, statFile, b, "hugetlb").Or(0))
	}
	if inactive, ok := r.required(g, statFile, b, inactiveKey).Get(); ok && hasUsage {
		s.WorkingSet = measure.Some(measure.Bytes(usage - min(inactive, usage)))
	}
}

// memoryPeak reads nothing for a group that has not run since the last time.
func (r *Reader) memoryPeak(g *Group, cpuTime measure.Opt[measure.Seconds]) measure.Opt[measure.Bytes] {
	epoch := uint64(noEpoch)
	if total, ok := cpuTime.Get(); ok {
		epoch = 1 + math.Float64bits(float64(total))
	}
	return recall(r, &g.cache.memoryPeak, epoch, func() measure.Opt[measure.Bytes] {
		if peak, ok := r.number(g, r.pick(v1MemoryPeak, v2MemoryPeak)).Get(); ok {
			return measure.Some(measure.Bytes(peak))
		}
		return measure.Opt[measure.Bytes]{}
	})
}

func seconds(count measure.Opt[uint64], unit time.Duration) measure.Opt[measure.Seconds] {
	if n, ok := count.Get(); ok {
		return measure.Some(measure.Seconds(n) / measure.Seconds(time.Second/unit))
	}
	return measure.Opt[measure.Seconds]{}
}
