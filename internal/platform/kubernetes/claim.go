package kubernetes

import (
	"cmp"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

const (
	sharesPerCPU         = 1024
	minShares, maxShares = 2, 262144
	// A new cgroup has these until the kubelet writes to it, so they prove no request.
	defaultShares, defaultWeight = 1024, 100
)

// claimOf returns the container's requests.
func claimOf(id *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Claim {
	if f.Granted != (platform.Limits{}) || f.Pooled != (platform.Limits{}) {
		return platform.Claim{Own: f.Granted, Ceiling: f.Pooled, Pooled: true}
	}
	// Where a pod has limits of its own, the kubelet copies them to each
	// container that has none, and derives its shares from them.
	cpu := requestFromShares(cg, f.Shares)
	switch id.QoS {
	case bestEffort:
		return platform.Claim{Own: platform.Nothing()}
	case guaranteed:
		return platform.Claim{Own: platform.Limits{CPU: cmp.Or(cpu, cg.Own.CPU, exclusiveCPUs(cg)), Memory: cg.Own.Memory}, Ceiling: cg.Parent}
	}
	if cpu == cg.Parent.CPU {
		return platform.Claim{}
	}
	return platform.Claim{Own: platform.Limits{CPU: cpu}}
}

// exclusiveCPUs recognises the CPU manager's own CPUs, which since Kubernetes 1.33 come with no quota.
// The weight of as many whole CPUs tells them from the pool that other containers share.
func exclusiveCPUs(cg *platform.Cgroup) measure.Opt[measure.CPUs] {
	if cpus, ok := cg.CPUSet.Get(); ok && weightFits(cg.Weight.Or(0), uint64(cpus)*sharesPerCPU) {
		return cg.CPUSet
	}
	return measure.Opt[measure.CPUs]{}
}

// podGrant returns a pod's effective request. Without the kubelet's word, it is what the kubelet wrote to the pod's cgroup.
func podGrant(id *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Limits {
	if f.Granted != (platform.Limits{}) {
		return f.Granted
	}
	var cpu measure.Opt[measure.CPUs]
	if cg.Shares.Or(defaultShares) != defaultShares {
		cpu = requestFromShares(cg, measure.Opt[uint64]{})
	}
	switch id.QoS {
	case bestEffort:
		return platform.Nothing()
	case guaranteed:
		return platform.Limits{CPU: cmp.Or(cpu, cg.Own.CPU), Memory: cg.Own.Memory}
	}
	return platform.Limits{CPU: cpu}
}

// requestFromShares inverts the kubelet's shares = millicores * 1024 / 1000,
// which loses nothing between its bounds. On v2 the cgroup has only a weight,
// so the shares at creation are used, unless the weight shows a resize since.
func requestFromShares(cg *platform.Cgroup, created measure.Opt[uint64]) measure.Opt[measure.CPUs] {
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
	if weight == linearWeight(shares) {
		return true
	}
	l := math.Log2(float64(shares))
	return float64(weight) == math.Ceil(math.Pow(10, (l*l+125*l)/612-7.0/34))
}

// linearWeight is the formula of the kubelet, and of older OCI runtimes.
func linearWeight(shares uint64) uint64 { return 1 + (shares-minShares)*9999/(maxShares-minShares) }
