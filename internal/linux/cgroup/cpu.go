package cgroup

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Modes is CPU time by where it was spent. On v1 it is sampled at each tick of the clock, and need not add up to the total.
type Modes struct{ User, System measure.Opt[measure.Seconds] }

// Throttling is what a group's own quota has done to it.
type Throttling struct {
	Throttled measure.Opt[measure.Seconds]
	// Periods are those of the quota in which it ran, and ThrottledPeriods those in which it used all of it.
	// The kernel counts none without a quota, so they are unknown for a group that has never had one.
	Periods, ThrottledPeriods measure.Opt[uint64]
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

// modes comes from where the CPU time did. v2Stat is g's cpu.stat if that was just read, and is still valid afterwards.
func (r *Reader) modes(g *Group, v2Stat []byte, cpuTime measure.Opt[measure.Seconds]) Modes {
	parse := func(f file, b []byte, user, system string, unit time.Duration) Modes {
		return Modes{seconds(r.optional(g, f, b, user), unit), seconds(r.optional(g, f, b, system), unit)}
	}
	if !r.tree.in(g, cpuacct) {
		return parse(v2CPUStat, v2Stat, "user_usec", "system_usec", time.Microsecond)
	}
	return recall(r, &g.cache.modes, runEpoch(cpuTime), func() Modes {
		const tick = 10 * time.Millisecond // USER_HZ
		b, _ := r.read(g, v1CPUModes)
		return parse(v1CPUModes, b, "user", "system", tick)
	})
}

// throttling reads g's own figures. v2Stat is g's cpu.stat if that was just read. Without a quota they
// stand still, which saves reading the file for their sake alone.
func (r *Reader) throttling(g *Group, v2Stat []byte, want Want) Throttling {
	epoch := uint64(noEpoch)
	if quota := g.cache.quota; g.watched && quota.epoch != noEpoch && quota.value == unlimited() {
		epoch = untilInvalidated
	}
	return recall(r, &g.cache.throttling, epoch, func() Throttling { return r.readThrottling(g, v2Stat, want) })
}

func (r *Reader) readThrottling(g *Group, v2Stat []byte, want Want) (t Throttling) {
	f, b, key, unit := r.pick(v1CPUStat, v2CPUStat), v2Stat, "throttled_usec", time.Microsecond
	if f == v1CPUStat {
		key, unit = "throttled_time", time.Nanosecond
	}
	if f == v1CPUStat || b == nil {
		b, _ = r.read(g, f)
	}
	problems := len(r.problems)
	if want.Throttling {
		t.Throttled = seconds(r.optional(g, f, b, key), unit)
	}
	if want.Periods && len(r.problems) == problems {
		periods, throttled := r.optional(g, f, b, "nr_periods"), r.optional(g, f, b, "nr_throttled")
		if periods.Or(0) > 0 || periods.Known() && r.quota(g) < unlimited() {
			t.Periods, t.ThrottledPeriods = periods, throttled
		}
	}
	return t
}

// with takes in a payload's figures. The two levels are throttled at much the same moments, so they must not be added.
func (t Throttling) with(inner Throttling) Throttling {
	return Throttling{higher(t.Throttled, inner.Throttled), higher(t.Periods, inner.Periods), higher(t.ThrottledPeriods, inner.ThrottledPeriods)}
}

func higher[T measure.Seconds | uint64](a, b measure.Opt[T]) measure.Opt[T] {
	if n, ok := b.Get(); ok {
		return measure.Some(max(n, a.Or(0)))
	}
	return a
}

func seconds(count measure.Opt[uint64], unit time.Duration) measure.Opt[measure.Seconds] {
	if n, ok := count.Get(); ok {
		return measure.Some(measure.Seconds(n) / measure.Seconds(time.Second/unit))
	}
	return measure.Opt[measure.Seconds]{}
}
