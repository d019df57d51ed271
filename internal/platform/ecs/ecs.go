// Package ecs knows the cgroups of Amazon ECS's tasks.
package ecs

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

// Runtime marks the containers of an ECS task.
const Runtime platform.Runtime = "ecs"

// New returns the platform. Its containers are Docker's, whose sources describe them.
func New() platform.Platform {
	return platform.Platform{Runtime: Runtime, Match: match, Claim: platform.ClaimByLimits}
}

func match(p platform.Place) (platform.Identity, bool) {
	return platform.Identity{ID: p.OCIID}, p.IsOCI("", "docker") && (strings.Contains(p.Path, "/ecs/") || strings.Contains(p.Path, "/ecstasks.slice/"))
}
