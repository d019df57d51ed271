package cgroup

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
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
type Want struct{ Throttling, OOMKills, Pressure, Limits bool }

// Stats is one reading of a Scope. Use includes descendants.
type Stats struct {
	// At is when CPUTime was read.
	At                 time.Time
	CPUTime, Throttled measure.Opt[measure.Seconds]

	Memory, WorkingSet, RSS measure.Opt[measure.Bytes]
	OOMKills                measure.Opt[uint64]

	CPUPressure, MemoryPressure, IOPressure Pressure

	// The limits are the tightest that apply, and unknown if there is none.
	CPULimit    measure.Opt[measure.CPUs]
	MemoryLimit measure.Opt[measure.Bytes]
}

// ErrVanished reports a group that was removed after the last Refresh.
var ErrVanished = errors.New("the cgroup is gone")

// Read fills s from a scope.
// After any error but ErrVanished, s holds all that the other files gave.
func (t *Tree) Read(scope Scope, want Want, s *Stats) error {
	*s = Stats{}
	t.problems = t.problems[:0]
	g := scope.Group
	if want.Limits {
		s.CPULimit, s.MemoryLimit = t.limits(scope)
	}
	t.readMemory(g, s)
	if want.OOMKills {
		s.OOMKills = t.oomKills(g)
	}
	if want.Pressure {
		s.CPUPressure, s.MemoryPressure, s.IOPressure = t.pressure(g, 0), t.pressure(g, 1), t.pressure(g, 2)
	}
	// CPU time comes last. Every group has it, so it proves that the files missing above were not lost to a removal.
	v2Stat := t.readCPUTime(g, always, s)
	if !s.CPUTime.Known() && t.vanished(g) {
		g.doubt()
		return ErrVanished
	}
	if want.Throttling {
		s.Throttled = t.throttled(g, v2Stat)
		// The two levels are throttled at much the same moments, so their times must not be added.
		if scope.Payload != nil {
			if inner, ok := t.throttled(scope.Payload, nil).Get(); ok {
				s.Throttled = measure.Some(max(inner, s.Throttled.Or(0)))
			}
		}
	}
	return errors.Join(t.problems...)
}

// CPUTime reads the CPU time of a group that is not worth a held descriptor. Any failure makes it unknown.
func (t *Tree) CPUTime(g *Group) measure.Opt[measure.Seconds] {
	var s Stats
	t.readCPUTime(g, never, &s)
	t.problems = t.problems[:0]
	return s.CPUTime
}

// Accounts tells in which hierarchies of a hybrid host g's CPU time is kept. Both are true on any other host.
func (t *Tree) Accounts(g *Group) (v1, v2 bool) {
	if t.indexOf[cpuacct] == notMounted || t.indexOf[unified] == notMounted {
		return true, true
	}
	return t.in(g, cpuacct), t.in(g, unified)
}

// Deserted reports whether g is known to hold no process, at any depth. Only the v2 hierarchy can tell.
func (t *Tree) Deserted(g *Group) bool {
	if !t.in(g, unified) || t.in(g, cpuacct) {
		return false
	}
	b, _ := hostfs.ReadFile(t.mounts[unified].dir+g.Path+"/cgroup.events", maxFileSize)
	populated, err := kernfile.Keyed(b, "populated")
	return err == nil && populated == 0
}

// readCPUTime prefers v1 on a hybrid host, where not every runtime fills the v2
// tree. If it read v2's cpu.stat, it returns that, or an empty slice after a failure.
func (t *Tree) readCPUTime(g *Group, hold holding, s *Stats) (v2Stat []byte) {
	if t.in(g, cpuacct) {
		b, o := t.readHolding(g, v1CPUUsage, hold)
		s.At = time.Now()
		if o == found {
			ns, err := kernfile.Uint(b)
			s.CPUTime = seconds(t.checked(g, v1CPUUsage, ns, err), time.Nanosecond)
		}
		return nil
	}
	b, o := t.readHolding(g, v2CPUStat, hold)
	s.At = time.Now()
	if o != found {
		return []byte{}
	}
	s.CPUTime = seconds(t.required(g, v2CPUStat, b, "usage_usec"), time.Microsecond)
	return b
}

// throttled reads the time lost to g's own quota. v2Stat is g's cpu.stat if that was just read.
func (t *Tree) throttled(g *Group, v2Stat []byte) measure.Opt[measure.Seconds] {
	if t.pick(v1CPUStat, v2CPUStat) == v1CPUStat {
		b, _ := t.read(g, v1CPUStat)
		return seconds(t.optional(g, v1CPUStat, b, "throttled_time"), time.Nanosecond)
	}
	if v2Stat == nil {
		v2Stat, _ = t.read(g, v2CPUStat)
	}
	return seconds(t.optional(g, v2CPUStat, v2Stat, "throttled_usec"), time.Microsecond)
}

func (t *Tree) vanished(g *Group) bool {
	var st unix.Stat_t
	for h := range t.hierarchies {
		if g.inodes[h] != 0 && isGone(t.stat(g, h, &st)) {
			return true
		}
	}
	return false
}

func (t *Tree) readMemory(g *Group, s *Stats) {
	usageFile, statFile, rssKey, inactiveKey := v2MemoryUsage, v2MemoryStat, "anon", "inactive_file"
	if t.pick(v1MemoryUsage, v2MemoryUsage) == v1MemoryUsage {
		usageFile, statFile, rssKey, inactiveKey = v1MemoryUsage, v1MemoryStat, "total_rss", "total_inactive_file"
	}
	usage, hasUsage := t.number(g, usageFile).Get()
	if hasUsage {
		s.Memory = measure.Some(measure.Bytes(usage))
	}
	b, o := t.read(g, statFile)
	if o != found {
		return
	}
	if rss, ok := t.required(g, statFile, b, rssKey).Get(); ok {
		s.RSS = measure.Some(measure.Bytes(rss))
	}
	if inactive, ok := t.required(g, statFile, b, inactiveKey).Get(); ok && hasUsage {
		s.WorkingSet = measure.Some(measure.Bytes(usage - min(inactive, usage)))
	}
}

// number reads a file that holds one number.
func (t *Tree) number(g *Group, f file) measure.Opt[uint64] {
	b, o := t.read(g, f)
	if o != found {
		return measure.Opt[uint64]{}
	}
	n, err := kernfile.Uint(b)
	return t.checked(g, f, n, err)
}

// required finds a key that every kernel puts in the file.
func (t *Tree) required(g *Group, f file, b []byte, key string) measure.Opt[uint64] {
	n, err := kernfile.Keyed(b, key)
	if err != nil {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return t.checked(g, f, n, err)
}

// optional finds a key that depends on the kernel or its controllers.
func (t *Tree) optional(g *Group, f file, b []byte, key string) measure.Opt[uint64] {
	if _, ok := kernfile.Line(b, key); !ok {
		return measure.Opt[uint64]{}
	}
	return t.required(g, f, b, key)
}

func (t *Tree) checked(g *Group, f file, n uint64, err error) measure.Opt[uint64] {
	if err != nil {
		t.fail(g, f, err)
		return measure.Opt[uint64]{}
	}
	return measure.Some(n)
}

func seconds(count measure.Opt[uint64], unit time.Duration) measure.Opt[measure.Seconds] {
	if n, ok := count.Get(); ok {
		return measure.Some(measure.Seconds(n) / measure.Seconds(time.Second/unit))
	}
	return measure.Opt[measure.Seconds]{}
}
