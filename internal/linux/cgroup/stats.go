package cgroup

import (
	"errors"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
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

// Want selects what is read beside CPU time and the working set.
type Want struct {
	Throttling, Periods, Modes, OOMKills, Pressure, Limits bool
	Cache, Swap, MemoryPeak                                bool
	// These are for Disks. v1 has a file for each.
	DiskBytes, DiskOperations bool
}

// Stats is one reading of a Scope. Use includes descendants.
type Stats struct {
	// At is when CPUTime was read.
	At      time.Time
	CPUTime measure.Opt[measure.Seconds]
	Modes
	Throttling

	Memory, WorkingSet, RSS, Cache, Swap measure.Opt[measure.Bytes]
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
	r.readMemory(g, want, s)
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
	if want.Modes && s.CPUTime.Known() {
		s.Modes = r.modes(g, v2Stat, s.CPUTime)
	}
	if want.Throttling || want.Periods {
		if s.CPUTime.Known() || r.tree.in(g, cpuacct) || r.tree.in(g, cpu) { // or else v2's cpu.stat has just failed
			s.Throttling = r.throttling(g, v2Stat, want)
		}
		if scope.Payload != nil {
			s.Throttling = s.with(r.throttling(scope.Payload, nil, want))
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
	r.readMemory(g, Want{}, &s)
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
