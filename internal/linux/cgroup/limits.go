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

func (r *Reader) limits(scope Scope) (measure.Opt[measure.CPUs], measure.Opt[measure.Bytes]) {
	host, innermost := r.host, scope.Group
	if scope.Payload != nil {
		innermost = scope.Payload
	}
	b := r.boundsOf(innermost)
	if scope.Cpuset != nil {
		b.cpuset = r.boundsOf(scope.Cpuset).cpuset
	}
	if b.cpuset >= bound(host.CPUs) {
		b.cpuset = unlimited()
	}
	// A kubelet that reserves nothing limits all pods together to the host's memory.
	if host.Memory > 0 && b.memory >= bound(host.Memory) && b.memory == r.boundsOf(scope.Group.Parent).memory {
		b.memory = unlimited()
	}
	return known[measure.CPUs](min(b.quota, b.cpuset)), known[measure.Bytes](b.memory)
}

func (r *Reader) boundsOf(g *Group) bounds {
	if g == nil {
		return bounds{quota: unlimited(), cpuset: unlimited(), memory: unlimited()}
	}
	if g.bounds.refresh != r.tree.refreshes {
		b := r.boundsOf(g.Parent)
		b.refresh = r.tree.refreshes
		b.quota = min(b.quota, r.quota(g))
		b.memory = min(b.memory, r.memoryLimit(g))
		// An effective cpuset already reflects the ancestors, and under a partition is no subset of theirs.
		if own := recall(r, &g.cache.cpuset, r.cpusetEpoch(), func() bound { return r.effectiveCpuset(g) }); own != unlimited() {
			b.cpuset = own
		}
		g.bounds = b
	}
	return g.bounds
}

// bound reads one limit file.
func (r *Reader) bound(g *Group, f file, parse func([]byte) (bound, error)) bound {
	b, o := r.read(g, f)
	if o != found {
		return without(o)
	}
	value, err := parse(b)
	if err != nil {
		return without(r.fail(g, f, err))
	}
	return value
}

func (r *Reader) quota(g *Group) bound {
	return recall(r, &g.cache.quota, untilInvalidated, func() bound { return r.readQuota(g) })
}

func (r *Reader) readQuota(g *Group) bound {
	if r.pick(v1CPUQuota, v2CPUMax) == v2CPUMax {
		return r.bound(g, v2CPUMax, parseCPUMax)
	}
	quota := r.bound(g, v1CPUQuota, parseQuota)
	if quota == unlimited() {
		return quota
	}
	period := r.bound(g, v1CPUPeriod, parseMicros)
	if period == unlimited() {
		return without(broken) // removed between the two reads
	}
	return quota / period
}

func (r *Reader) memoryLimit(g *Group) bound {
	return recall(r, &g.cache.memory, untilInvalidated, func() bound { return r.bound(g, r.pick(v1MemoryLimit, v2MemoryLimit), parseMemoryLimit) })
}

func (r *Reader) effectiveCpuset(g *Group) bound {
	f := r.pick(v1CpusetEffective, v2CpusetEffective)
	size := r.bound(g, f, parseCpuset)
	if size == unlimited() && f == v1CpusetEffective {
		return r.bound(g, v1Cpuset, parseCpuset) // before Linux 3.17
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
