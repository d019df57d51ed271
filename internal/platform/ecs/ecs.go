// Package ecs knows the cgroups of Amazon ECS's tasks.
package ecs

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// Runtime marks the containers of an ECS task.
const Runtime platform.Runtime = "ecs"

// TaskLabel marks them too, for where the agent is set to make no cgroups for tasks.
const TaskLabel = "com.amazonaws.ecs.task-arn"

// New returns the platform. Its containers are Docker's, whose sources describe them.
func New() platform.Platform {
	return platform.Platform{Runtime: Runtime, Match: match, Claim: claimOf, Holders: &platform.Holders{
		Match: func(p platform.Place) (platform.Identity, bool) {
			task := taskAt(p.Path)
			return platform.Identity{ID: task, IsHolder: true}, task != ""
		},
		// The agent sets a quota and a limit on the task's cgroup only where the task has a size.
		Grant: func(_ *platform.Identity, cg *platform.Cgroup, _ *platform.Facts) platform.Limits { return cg.Own },
	}}
}

var taskPath = regexp.MustCompile(`/(?:ecs(?:/[^/]+)?/([0-9a-f-]{32,36})|ecstasks\.slice/ecstasks-([^/]+)\.slice)$`)

// taskAt returns the id of the task whose cgroup is at a path, or "".
func taskAt(path string) string {
	if m := taskPath.FindStringSubmatch(path); m != nil {
		return m[1] + m[2]
	}
	return ""
}

func match(p platform.Place) (platform.Identity, bool) {
	if !p.IsOCI("", "docker") || !strings.Contains(p.Path, "/ecs/") && !strings.Contains(p.Path, "/ecstasks.slice/") {
		return platform.Identity{}, false
	}
	return platform.Identity{ID: p.OCIID, Holder: taskAt(p.Parent)}, true
}

// claimOf follows ECS, which sets aside a container's CPU units, and its memory reservation or else its limit.
func claimOf(id *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Claim {
	const unitsPerCPU, noUnits = 1024, 2
	claim := platform.Claim{Own: platform.Limits{CPU: cg.Own.CPU, Memory: cmp.Or(f.Granted.Memory, cg.MemoryReservation, cg.Own.Memory)}}
	if id.Holder != "" {
		claim.Ceiling, claim.Pooled = cg.Parent, true
	}
	if units, ok := cmp.Or(f.Shares, cg.Shares).Get(); ok && units > noUnits {
		claim.Own.CPU = measure.Some(measure.CPUs(units) / unitsPerCPU)
	} else if ok && !claim.Ceiling.CPU.Known() {
		claim.Own.CPU = measure.Some[measure.CPUs](0)
	}
	return claim
}
