package node

import (
	"cmp"
	"errors"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// settingsDue reports whether to read the settings again. Where cgroups are polled
// a write does not show at once, so they are also read when a limit changes, and
// in a container's second sample: a runtime writes them after it makes the cgroup.
func (f *follower) settingsDue() bool {
	g, before := f.Scope.Group, f.settingsCue
	f.settingsCue = settingsCue{g.Edits, platform.Limits{CPU: f.stats.CPULimit, Memory: f.stats.MemoryLimit}}
	if f.Holder != "" {
		f.settingsCue.edits += g.Parent.Edits
	}
	if f.Scope.Payload != nil {
		f.settingsCue.edits += f.Scope.Payload.Edits
	}
	f.reads++
	return f.reads <= 2 || f.settingsBroken || f.settingsCue != before
}

// settingsCue changes when a container's settings may have.
type settingsCue struct {
	edits  uint32
	limits platform.Limits // the effective ones
}

// readSettings reads a scope's settings, with those of the group above if that is its holder's. It leaves unknown what it cannot read.
func readSettings(tree *cgroup.Tree, reader *cgroup.Reader, scope cgroup.Scope, withParent bool) (cg platform.Cgroup, err error) {
	read := func(g *cgroup.Group) cgroup.Settings {
		settings, readErr := reader.Settings(g)
		err = errors.Join(err, readErr)
		return settings
	}
	own := read(scope.Group)
	cg = platform.Cgroup{Own: limitsIn(own), Shares: own.Shares, Weight: own.Weight, MemoryReservation: own.MemoryReservation}
	if scope.Payload != nil {
		cg.Own = limitsIn(read(scope.Payload))
		cg.Own.Fill(limitsIn(own))
	}
	if withParent {
		cg.Parent = limitsIn(read(scope.Group.Parent))
	}
	if scope.Cpuset != nil {
		own = read(scope.Cpuset)
	}
	// On v1, a cpuset that nobody narrowed is a copy of the root's.
	if own.Cpuset.Known() && own.Cpuset != read(tree.Root()).Cpuset {
		cg.CPUSet, cg.CPUSetPath, cg.Exclusive = own.Cpuset, cmp.Or(scope.Cpuset, scope.Group).Path, own.Exclusive
	}
	return cg, err
}

func limitsIn(s cgroup.Settings) platform.Limits {
	return platform.Limits{CPU: s.Quota, Memory: s.MemoryLimit}
}
