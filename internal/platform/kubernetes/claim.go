package kubernetes

import (
	"cmp"
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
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
		return platform.Claim{Own: platform.Limits{CPU: cmp.Or(cpu, cg.Own.CPU), Memory: cg.Own.Memory}, Ceiling: cg.Parent}
	}
	if cpu == cg.Parent.CPU {
		return platform.Claim{}
	}
	return platform.Claim{Own: platform.Limits{CPU: cpu}}
}

// requestFromShares inverts the kubelet's shares = millicores * 1024 / 1000,
// which loses nothing between its bounds. On v2 the cgroup has only a weight,
// so the shares at creation are used, unless the weight shows a resize since.
func requestFromShares(cg *platform.Cgroup, created measure.Opt[uint64]) measure.Opt[measure.CPUs] {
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
