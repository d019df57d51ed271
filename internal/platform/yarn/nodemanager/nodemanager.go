// Package nodemanager knows the cgroups of YARN's containers, and what a NodeManager says of them.
package nodemanager

import (
	"cmp"
	"regexp"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

const runtime platform.Runtime = "yarn"

// New returns the platform. The NodeManager is not asked if its URL is empty.
func New(endpoint fetch.Endpoint) platform.Platform {
	p := platform.Platform{Runtime: runtime, Match: match, RunsInPlace: true, PathNames: pathNames, Claim: claimOf}
	if endpoint.URL != "" {
		p.Sources = []platform.Source{{
			Name: "node_manager", Remote: true, Refresh: 30 * time.Second, List: nodeManager{fetch.NewAPI(endpoint)}.list,
			Remedy: "check that yarn.node_manager's endpoint is the NodeManager's web address",
		}}
	}
	return p
}

var containerID = regexp.MustCompile(`^container_(?:e\d+_)?(\d+_\d+)_\d+_\d+$`)

func match(p platform.Place) (platform.Identity, bool) {
	return platform.Identity{ID: p.Name}, containerID.MatchString(p.Name)
}

func pathNames(id *platform.Identity) platform.Names {
	return platform.Names{JobID: containerID.ReplaceAllString(id.ID, "application_$1")}
}

func claimOf(_ *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Claim {
	return platform.Claim{Own: platform.Limits{Memory: cmp.Or(f.Granted.Memory, cg.Own.Memory)}, VCores: cmp.Or(f.VCores, vcoresIn(cg))}
}

// vcoresIn inverts the NodeManager's 1024 shares, or 100 weight, a vcore. An
// opportunistic container has the minimum instead, and the weight stops at 10000.
func vcoresIn(cg *platform.Cgroup) measure.Opt[float64] {
	if shares := cg.Shares.Or(0); shares > 0 && shares%1024 == 0 && shares < 262144 {
		return measure.Some(float64(shares / 1024))
	}
	if weight := cg.Weight.Or(0); weight > 0 && weight%100 == 0 && weight < 10000 {
		return measure.Some(float64(weight / 100))
	}
	return measure.Opt[float64]{}
}
