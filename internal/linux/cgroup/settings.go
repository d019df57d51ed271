package cgroup

import (
	"bytes"
	"errors"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Settings are what a runtime wrote to one group, without its ancestors.
type Settings struct {
	// Shares is v1's cpu.shares, and Weight v2's cpu.weight.
	Shares, Weight measure.Opt[uint64]
	// Quota is the CPU quota over its period.
	Quota measure.Opt[measure.CPUs]
	// Cpuset is the size of cpuset.cpus. On v2 it is unknown unless set; on v1 it is always set.
	Cpuset measure.Opt[measure.CPUs]
	// Exclusive says that the kernel keeps the cpuset's CPUs from the group's siblings.
	Exclusive bool
	// MemoryReservation is v1's soft limit, or v2's memory.low.
	MemoryLimit, MemoryReservation measure.Opt[measure.Bytes]
}

// Settings reads g's own settings. One that is unset, unlimited or unreadable is unknown.
func (r *Reader) Settings(g *Group) (Settings, error) {
	r.problems = r.problems[:0]
	s := Settings{
		Shares:      r.number(g, v1CPUShares),
		Weight:      r.number(g, v2CPUWeight),
		Quota:       known[measure.CPUs](r.quota(g)),
		Cpuset:      known[measure.CPUs](r.bound(g, r.pick(v1Cpuset, v2Cpuset), parseCpuset)),
		MemoryLimit: known[measure.Bytes](r.memoryLimit(g)),
	}
	if b := r.bound(g, r.pick(v1MemoryReservation, v2MemoryReservation), parseMemoryLimit); b > 0 {
		s.MemoryReservation = known[measure.Bytes](b)
	}
	if s.Cpuset.Known() {
		b, _ := r.read(g, r.pick(v1CpusetExclusive, v2CpusetPartition))
		// v2 adds "invalid" to a partition that is not in force.
		s.Exclusive = slices.Contains([]string{"1", "root", "isolated"}, string(bytes.TrimSpace(b)))
	}
	return s, errors.Join(r.problems...)
}
