package platform

import (
	"cmp"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Limits is an amount of CPU and of memory: a grant, or a cgroup's quota and limit, which are unknown if unlimited.
type Limits struct {
	CPU    measure.Opt[measure.CPUs]
	Memory measure.Opt[measure.Bytes]
}

// Nothing is a grant that is known to be none.
func Nothing() Limits {
	return Limits{CPU: measure.Some[measure.CPUs](0), Memory: measure.Some[measure.Bytes](0)}
}

// Fill takes from other whatever l does not know.
func (l *Limits) Fill(other Limits) {
	l.CPU = cmp.Or(l.CPU, other.CPU)
	l.Memory = cmp.Or(l.Memory, other.Memory)
}

// Cgroup holds the settings of a container's cgroup that can reveal a grant.
type Cgroup struct {
	// Own limits are set on the container's cgroup itself, not inherited.
	Own Limits
	// Parent limits are set on the cgroup just above, which may be a pod's.
	Parent Limits
	// CPUSet is the size of the cpuset, if one was set.
	CPUSet measure.Opt[measure.CPUs]
	// CPUSetPath is the cgroup that has it, and Exclusive says that the kernel keeps others off its CPUs.
	CPUSetPath string
	Exclusive  bool
	// MemoryReservation is the soft limit.
	MemoryReservation measure.Opt[measure.Bytes]
	Shares            measure.Opt[uint64] // v1's cpu.shares
	Weight            measure.Opt[uint64] // v2's cpu.weight
}

// Claim is what one container was given, before what it shares is divided.
type Claim struct {
	Own Limits
	// VCores is known only where the scheduler counts in vcores.
	VCores measure.Opt[float64]
	// Ceiling bounds the sum over the containers of its holder.
	Ceiling Limits
	// Pooled says that a container with no grant of its own gets part of what the others leave under the ceiling.
	Pooled bool
}

// ClaimByLimits is the [Platform.Claim] of a runtime that does not schedule. Shares and
// a cpuset that others may use are left out: neither sets an amount aside.
func ClaimByLimits(id *Identity, cg *Cgroup, f *Facts) Claim {
	claim := Claim{Own: cg.Own}
	claim.Own.Fill(f.Granted)
	if cg.Exclusive {
		claim.Own.CPU = cg.CPUSet
	}
	if id.Holder != "" {
		claim.Ceiling, claim.Pooled = cg.Parent, true
	}
	return claim
}
