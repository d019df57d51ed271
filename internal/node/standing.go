package node

import (
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// presence is what a container's cgroup amounts to. A cgroup is evidence of a grant, and not the grant.
type presence uint8

const (
	running presence = iota
	// placeholder has a grant, but its work runs in another cgroup, so its zeros measure nothing.
	placeholder
	// leftover holds nothing and has no series. What is still charged to it is its holder's, or the system's.
	leftover
)

// presenceOf weighs a container's processes against what its sources say. h is its holder, or nil.
func presenceOf(g *group, facts *platform.Facts, h *holder) presence {
	occupancy, neverRan := g.stats.Occupancy, g.stats.CPUTime == measure.Some[measure.Seconds](0)
	switch {
	case occupancy == cgroup.Occupied || g.Platform.Persists:
		return running
	case facts.Standing == platform.Released || h.released():
		return leftover
	case occupancy == cgroup.Quiet:
		return running
	case neverRan && facts.Standing == platform.Held && !g.Platform.RunsInPlace:
		return placeholder
	case neverRan && facts.Standing == platform.Unjudged && h != nil && h.alive() && facts.Container != "":
		return placeholder
	case (facts.Standing == platform.Held || facts.Standing == platform.Suspended) && (h == nil || g.Guest):
		return running // a job between its steps
	}
	return leftover
}
