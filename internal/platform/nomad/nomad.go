// Package nomad knows the cgroups of Nomad's tasks.
package nomad

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// New returns the platform.
func New() platform.Platform {
	return platform.Platform{Runtime: "nomad", Match: match, CpusetOf: cpusetOf, PathNames: pathNames, Claim: claimOf}
}

var (
	taskName = regexp.MustCompile(`^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\..`)
	// v1's cpuset has a second directory under "reserve", which is not another task.
	taskParent = regexp.MustCompile(`/(?:nomad[^/]*|(?:share|reserve)\.slice)$`)
)

func match(p platform.Place) (platform.Identity, bool) {
	id := platform.Identity{ID: p.Name}
	if strings.HasSuffix(p.Parent, ".slice") {
		id.ID = strings.TrimSuffix(p.Name, ".scope")
	}
	return id, taskName.MatchString(p.Name) && taskParent.MatchString(p.Parent)
}

// cpusetOf knows that on v1, Nomad leaves the task's own cpuset empty and uses one of these.
func cpusetOf(g *cgroup.Group) *cgroup.Group {
	return cmp.Or(g.Parent.Child("reserve").Child(g.Name), g.Parent.Child("share"))
}

func pathNames(id *platform.Identity) platform.Names {
	allocation, task, _ := strings.Cut(id.ID, ".")
	return platform.Names{JobID: allocation, Task: task, Container: task}
}

// claimOf knows only the cores that a task has reserved. Shares are in MHz, and a memory limit may be above the grant.
func claimOf(_ *platform.Identity, cg *platform.Cgroup, _ *platform.Facts) platform.Claim {
	if strings.TrimSuffix(path.Base(path.Dir(cg.CPUSetPath)), ".slice") == "reserve" {
		return platform.Claim{Own: platform.Limits{CPU: cg.CPUSet}}
	}
	return platform.Claim{}
}
