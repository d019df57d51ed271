package cgroup

import (
	"errors"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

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
	return s, errors.Join(r.problems...)
}
