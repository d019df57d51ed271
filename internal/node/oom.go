package node

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// blameForStrayKills finds the containers whose OOM kills went with their cgroups. Kills that a group above has kept are a
// container's if no other can have had them. If not, all that can have are suspected.
func blameForStrayKills(over []*life, cgroups cgroupReading) {
	suspects := map[*cgroup.Group][]*life{}
	for _, l := range over {
		// A pause container is the last that the kernel would kill, and a cgroup that lingers still has its own count.
		if l.group == nil || !l.measured || l.Final || l.Sandbox && l.wholeGrant == nil || !l.group.isGone(l.key.serial) {
			continue
		}
		own := l.group.Scope.Group
		if seen := own.OOMKillsSeen(); l.group.vanished && l.group.lineage == l.key.serial && seen > l.toldKills+l.OOMKills.Or(0) {
			l.OOMKills = measure.Some(seen - l.toldKills) // it went between two reads of one sample
		}
		witness := own.Parent
		for witness.Parent != nil && cgroups.strayKills[witness].Kills == 0 && (witness.Gone() || !cgroups.keepsKills || witness.NotBefore.After(l.made)) {
			witness = witness.Parent
		}
		suspects[witness] = append(suspects[witness], l)
	}
	for witness, lives := range suspects {
		stray, first := cgroups.strayKills[witness], lives[0]
		switch {
		case stray.Kills == 0:
		case len(lives) == 1 && !stray.Hostwide && !hasRival(witness, over, first.group.Platform):
			first.OOMKills = measure.Some(first.OOMKills.Or(0) + stray.Kills)
		default:
			for _, l := range lives {
				l.OOMSuspected = true
			}
		}
	}
}

// hasRival reports whether g has lost a child that is none of the endings, such as a service, or a container that came and went between two samples.
func hasRival(g *cgroup.Group, over []*life, p *platform.Platform) bool {
	return slices.ContainsFunc(g.Departed(), func(name string) bool {
		isOrHolds := func(l *life) bool { return strings.HasPrefix(l.Path+"/", g.Path+"/"+name+"/") }
		return (p.IsMonitor == nil || !p.IsMonitor(name)) && !slices.ContainsFunc(over, isOrHolds)
	})
}
