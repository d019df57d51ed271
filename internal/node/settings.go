package node

import (
	"errors"

	"github.com/otel-headroom/headroom/internal/common/measure"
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

// readSettings leaves unknown what it cannot read.
func (f *follower) readSettings(tree *cgroup.Tree, reader *cgroup.Reader) (err error) {
	read := func(g *cgroup.Group) cgroup.Settings {
		settings, readErr := reader.Settings(g)
		err = errors.Join(err, readErr)
		return settings
	}
	g := f.Scope.Group
	own := read(g)
	f.settings = platform.Cgroup{Own: limitsIn(own), CPUSet: own.Cpuset, Shares: own.Shares, Weight: own.Weight}
	if f.Scope.Payload != nil {
		f.settings.Own = limitsIn(read(f.Scope.Payload))
		f.settings.Own.Fill(limitsIn(own))
	}
	if f.Holder != "" {
		f.settings.Parent = limitsIn(read(g.Parent))
	}
	// On v1, a cpuset that nobody narrowed is a copy of the root's.
	if own.Cpuset.Known() && own.Cpuset == read(tree.Root()).Cpuset {
		f.settings.CPUSet = measure.Opt[measure.CPUs]{}
	}
	f.settingsBroken = err != nil
	return err
}

func limitsIn(s cgroup.Settings) platform.Limits {
	return platform.Limits{CPU: s.Quota, Memory: s.MemoryLimit}
}
