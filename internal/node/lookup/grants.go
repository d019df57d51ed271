package lookup

import (
	"cmp"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// claim is what one container was given, before what it shares is divided.
type claim struct {
	own Limits
	// ceiling bounds the sum over the container's pod.
	ceiling Limits
	// pooled says that a container with no grant of its own gets part of what the others leave under the ceiling.
	pooled bool
}

func claimOf(c *Container, e *entry) claim {
	f := &e.merged
	if f.Sandbox {
		return claim{own: nothing()}
	}
	switch c.Identity.Runtime {
	case workload.Docker, workload.ECS, workload.Podman, workload.Containerd, workload.CRIO:
		// Shares and cpusets are left out: neither sets an amount aside.
		cl := claim{own: c.Cgroup.Own}
		cl.own.fill(f.granted)
		if e.pod != "" {
			cl.ceiling, cl.pooled = c.Cgroup.Parent, true
		}
		return cl
	case workload.Kubernetes:
		return kubernetesClaim(c, f)
	case workload.Slurm:
		own := Limits{CPU: cmp.Or(c.Cgroup.CPUSet, f.granted.CPU), Memory: cmp.Or(f.granted.Memory, c.Cgroup.Own.Memory)}
		if own.Memory == measure.Some[measure.Bytes](0) {
			// Memory is not scheduled here, and each job's limit is the whole node.
			own.Memory = measure.Opt[measure.Bytes]{}
		}
		return claim{own: own}
	case workload.YARN:
		return claim{own: Limits{Memory: cmp.Or(f.granted.Memory, c.Cgroup.Own.Memory)}}
	}
	return claim{}
}

func nothing() Limits {
	return Limits{CPU: measure.Some[measure.CPUs](0), Memory: measure.Some[measure.Bytes](0)}
}

// kubernetesClaim returns the container's requests.
func kubernetesClaim(c *Container, f *facts) claim {
	if f.granted != (Limits{}) || f.pod != (Limits{}) {
		return claim{own: f.granted, ceiling: f.pod, pooled: true}
	}
	// Where a pod has limits of its own, the kubelet copies them to each
	// container that has none, and derives its shares from them.
	cpu := requestFromShares(c.Cgroup, f.shares)
	switch c.Identity.QoS {
	case "BestEffort":
		return claim{own: nothing()}
	case "Guaranteed":
		return claim{own: Limits{CPU: cmp.Or(cpu, c.Cgroup.Own.CPU), Memory: c.Cgroup.Own.Memory}, ceiling: c.Cgroup.Parent}
	}
	if cpu == c.Cgroup.Parent.CPU {
		return claim{}
	}
	return claim{own: Limits{CPU: cpu}}
}

// requestFromShares inverts the kubelet's shares = millicores * 1024 / 1000,
// which loses nothing between its bounds. On v2 the cgroup has only a weight,
// so the shares at creation are used, unless the weight shows a resize since.
func requestFromShares(cg Cgroup, created measure.Opt[uint64]) measure.Opt[measure.CPUs] {
	const minShares, maxShares = 2, 262144
	shares, ok := cg.Shares.Get()
	if !ok {
		shares, ok = created.Get()
		ok = ok && weightFits(cg.Weight.Or(0), shares)
	}
	switch {
	case !ok || shares < minShares || shares >= maxShares:
		return measure.Opt[measure.CPUs]{}
	case shares == minShares:
		return measure.Some[measure.CPUs](0)
	}
	return measure.Some(measure.CPUs((shares*1000+1023)/1024) / 1000)
}

// weightFits reports whether weight comes from shares by either of the formulas that OCI runtimes use.
func weightFits(weight, shares uint64) bool {
	if weight == 1+(shares-2)*9999/262142 {
		return true
	}
	l := math.Log2(float64(shares))
	return float64(weight) == math.Ceil(math.Pow(10, (l*l+125*l)/612-7.0/34))
}

// yarnVCores inverts the NodeManager's 1024 shares, or 100 weight, a vcore. An
// opportunistic container has the minimum instead, and the weight stops at 10000.
func yarnVCores(cg Cgroup) measure.Opt[float64] {
	if shares := cg.Shares.Or(0); shares > 0 && shares%1024 == 0 && shares < 262144 {
		return measure.Some(float64(shares / 1024))
	}
	if weight := cg.Weight.Or(0); weight > 0 && weight%100 == 0 && weight < 10000 {
		return measure.Some(float64(weight / 100))
	}
	return measure.Opt[float64]{}
}
