package cgroup

import (
	"bytes"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Occupancy says whether a group has a process, at any depth.
type Occupancy uint8

const (
	// Occupied is also what a group is taken to be when nothing says otherwise.
	Occupied Occupancy = iota
	// Quiet is a v1 group that lists no process and has not run since it was last read. That proves
	// nothing, because v1 does not list the processes outside the reader's PID namespace.
	Quiet
	// Vacant is a group that has no process.
	Vacant
)

// occupancyCheck is the last look for a group's processes. A process cannot end without using CPU time.
type occupancyCheck struct {
	done    bool
	found   Occupancy
	cpuTime measure.Opt[measure.Seconds]
}

// occupancy reads nothing for a group that keeps running, or keeps still. s is g's new reading.
func (r *Reader) occupancy(g *Group, s *Stats) Occupancy {
	ran := g.lastCPUTime.Known() && g.lastCPUTime != s.CPUTime
	g.lastCPUTime = s.CPUTime
	last, v1 := &g.cache.occupancy, r.tree.in(g, cpuacct) || !r.tree.in(g, unified)
	switch {
	case ran && (v1 || last.done && last.found == Occupied):
		return Occupied
	case last.done && last.cpuTime == s.CPUTime && s.CPUTime.Known():
		return last.found
	}
	problems := len(r.problems)
	*last = occupancyCheck{found: r.lookForProcesses(g, s, v1), cpuTime: s.CPUTime}
	last.done = len(r.problems) == problems
	return last.found
}

func (r *Reader) lookForProcesses(g *Group, s *Stats, v1 bool) Occupancy {
	// On a hybrid host not every runtime puts its processes in the v2 tree, so there only their presence counts.
	switch populated, known := r.populated(g).Get(); {
	case known && populated == 0 && !v1:
		return Vacant
	case known && populated > 0, !v1, !r.listsNoProcess(g):
		return Occupied
	}
	if tasks, ok := r.countTasks(g).Get(); ok {
		if tasks > 0 {
			return Occupied
		}
		return Vacant
	}
	switch {
	case r.host.SeesAllProcesses && s.CPUTime.Or(0) > 0:
		return Vacant
	case s.RSS == measure.Some[measure.Bytes](0), !s.CPUTime.Known() && !s.Memory.Known():
		return Vacant // a process has anonymous memory, and a directory that accounts for nothing is a stray
	}
	return Quiet
}

// countTasks asks v1's pids controller, which no PID namespace hides anything from. That is not
// worth following as a hierarchy, so it is looked for beside the others. Not every runtime uses it.
func (r *Reader) countTasks(g *Group) measure.Opt[uint64] {
	b, _ := hostfs.ReadFile(filepath.Join(r.tree.hierarchies[0].dir, "../pids", g.Path, "pids.current"), maxFileSize)
	if n, err := kernfile.Uint(b); err == nil {
		return measure.Some(n)
	}
	return measure.Opt[uint64]{}
}

func (r *Reader) populated(g *Group) measure.Opt[uint64] {
	b, _ := r.read(g, v2Events)
	return r.optional(g, v2Events, b, "populated")
}

// Deserted reports whether the v2 hierarchy alone has g, with no process in it.
func (r *Reader) Deserted(g *Group) bool {
	defer func() { r.problems = r.problems[:0] }()
	return !r.tree.in(g, cpuacct) && r.populated(g).Or(1) == 0
}

// listsNoProcess reports whether cgroup.procs can be read and is empty, in every hierarchy and at every depth.
func (r *Reader) listsNoProcess(g *Group) bool {
	for h := range r.tree.hierarchies {
		if g.inodes[h] == 0 {
			continue
		}
		fd, err := r.tree.open(g, h, "cgroup.procs", 0)
		if err != nil {
			return false
		}
		n, err := unix.Read(fd, r.buf[:16])
		_ = unix.Close(fd)
		if err != nil || len(bytes.TrimSpace(r.buf[:n])) > 0 {
			return false
		}
	}
	return !slices.ContainsFunc(g.Children, func(child *Group) bool { return !r.listsNoProcess(child) })
}
