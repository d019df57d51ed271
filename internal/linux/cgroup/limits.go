package cgroup

import (
	"bytes"
	"errors"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// bound is a limit in CPUs or bytes. It is +Inf where there is none, and NaN
// where a file was broken. The built-in min therefore combines bounds: one
// broken file up the tree makes the result unknown, not too loose.
type bound float64

func unlimited() bound { return bound(math.Inf(1)) }

// without is the bound given by a file that was absent or broken.
func without(o outcome) bound {
	if o == broken {
		return bound(math.NaN())
	}
	return unlimited()
}

func known[T measure.CPUs | measure.Bytes](b bound) measure.Opt[T] {
	if b < unlimited() {
		return measure.Some(T(b))
	}
	return measure.Opt[T]{}
}

// bounds are the limits that a group and its ancestors set. Siblings share
// their ancestors, so each group's are worked out once a refresh.
type bounds struct {
	refresh               uint64
	quota, cpuset, memory bound
}

func (t *Tree) limits(scope Scope) (measure.Opt[measure.CPUs], measure.Opt[measure.Bytes]) {
	host, innermost := t.host, scope.Group
	if scope.Payload != nil {
		innermost = scope.Payload
	}
	b := t.boundsOf(innermost)
	if scope.Cpuset != nil {
		b.cpuset = t.boundsOf(scope.Cpuset).cpuset
	}
	if b.cpuset >= bound(host.CPUs) {
		b.cpuset = unlimited()
	}
	// A kubelet that reserves nothing limits all pods together to the host's memory.
	if host.Memory > 0 && b.memory >= bound(host.Memory) && b.memory == t.boundsOf(scope.Group.Parent).memory {
		b.memory = unlimited()
	}
	return known[measure.CPUs](min(b.quota, b.cpuset)), known[measure.Bytes](b.memory)
}

func (t *Tree) boundsOf(g *Group) bounds {
	if g == nil {
		return bounds{quota: unlimited(), cpuset: unlimited(), memory: unlimited()}
	}
	if g.bounds.refresh != t.refreshes {
		b := t.boundsOf(g.Parent)
		b.refresh = t.refreshes
		b.quota = min(b.quota, t.quota(g))
		b.memory = min(b.memory, t.memoryLimit(g))
		// An effective cpuset already reflects the ancestors, and under a partition is no subset of theirs.
		if own := recall(t, &g.memo.cpuset, t.cpusetEpoch, func() bound { return t.effectiveCpuset(g) }); own != unlimited() {
			b.cpuset = own
		}
		g.bounds = b
	}
	return g.bounds
}

// bound reads one limit file.
func (t *Tree) bound(g *Group, f file, parse func([]byte) (bound, error)) bound {
	b, o := t.read(g, f)
	if o != found {
		return without(o)
	}
	value, err := parse(b)
	if err != nil {
		return without(t.fail(g, f, err))
	}
	return value
}

func (t *Tree) quota(g *Group) bound {
	return recall(t, &g.memo.quota, untilDoubted, func() bound { return t.readQuota(g) })
}

func (t *Tree) readQuota(g *Group) bound {
	if t.pick(v1CPUQuota, v2CPUMax) == v2CPUMax {
		return t.bound(g, v2CPUMax, parseCPUMax)
	}
	quota := t.bound(g, v1CPUQuota, parseQuota)
	if quota == unlimited() {
		return quota
	}
	period := t.bound(g, v1CPUPeriod, parseMicros)
	if period == unlimited() {
		return without(broken) // removed between the two reads
	}
	return quota / period
}

func (t *Tree) memoryLimit(g *Group) bound {
	return recall(t, &g.memo.memory, untilDoubted, func() bound { return t.bound(g, t.pick(v1MemoryLimit, v2MemoryLimit), parseMemoryLimit) })
}

func (t *Tree) effectiveCpuset(g *Group) bound {
	f := t.pick(v1CpusetEffective, v2CpusetEffective)
	size := t.bound(g, f, parseCpuset)
	if size == unlimited() && f == v1CpusetEffective {
		return t.bound(g, v1Cpuset, parseCpuset) // before Linux 3.17
	}
	return size
}

// parseCPUMax reads a quota and a period, such as "50000 100000" or "max 100000".
func parseCPUMax(b []byte) (bound, error) {
	first, second, _ := bytes.Cut(bytes.TrimSpace(b), []byte{' '})
	quota, err1 := parseQuota(first)
	period, err2 := parseMicros(second)
	if errors.Join(err1, err2) != nil {
		return 0, kernfile.Malformed("a quota and a period", b)
	}
	return quota / period, nil
}

func parseQuota(b []byte) (bound, error) {
	if b = bytes.TrimSpace(b); string(b) == "max" || string(b) == "-1" {
		return unlimited(), nil
	}
	return parseMicros(b)
}

func parseMicros(b []byte) (bound, error) {
	n, err := kernfile.Uint(b)
	if err == nil && n == 0 {
		err = kernfile.Malformed("a positive number", b)
	}
	return bound(n), err
}

// parseMemoryLimit knows that v1 spells "no limit" as about 2^63 or 2^64, by page size and age. 0 is a real limit.
func parseMemoryLimit(b []byte) (bound, error) {
	if string(bytes.TrimSpace(b)) == "max" {
		return unlimited(), nil
	}
	n, err := kernfile.Uint(b)
	if n >= 1<<62 {
		return unlimited(), nil
	}
	return bound(n), err
}

// parseCpuset counts a CPU list. An empty one inherits.
func parseCpuset(b []byte) (bound, error) {
	n, err := kernfile.CountCPUs(b)
	if n == 0 {
		return unlimited(), err
	}
	return bound(n), nil
}

// Settings are what a runtime wrote to one group, without its ancestors.
type Settings struct {
	// Shares is v1's cpu.shares, and Weight v2's cpu.weight.
	Shares, Weight measure.Opt[uint64]
	// Quota is the CPU quota over its period.
	Quota measure.Opt[measure.CPUs]
	// Cpuset is the size of cpuset.cpus. On v2 it is unknown unless set; on v1 it is always set.
	Cpuset      measure.Opt[measure.CPUs]
	MemoryLimit measure.Opt[measure.Bytes]
}

// Settings reads g's own settings. One that is unset, unlimited or unreadable is
// unknown. After an unreadable one g.Edits changes, so that the caller asks again.
func (t *Tree) Settings(g *Group) Settings {
	t.problems = t.problems[:0]
	s := Settings{
		Shares:      t.number(g, v1CPUShares),
		Weight:      t.number(g, v2CPUWeight),
		Quota:       known[measure.CPUs](t.quota(g)),
		Cpuset:      known[measure.CPUs](t.bound(g, t.pick(v1Cpuset, v2Cpuset), parseCpuset)),
		MemoryLimit: known[measure.Bytes](t.memoryLimit(g)),
	}
	if len(t.problems) > 0 {
		g.Edits++
	}
	return s
}
