package cgroup

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// The kill that ends a container often removes its counter before it is read. On v2 every group above keeps the
// count, and on any layout the host does, but neither says whose it was.

// Stray is OOM kills at or below a group that none of its present children has counted.
type Stray struct {
	Kills uint64
	// Hostwide says that they come from the host's count, and so may be of any process.
	Hostwide bool
}

// strayTally follows a group's count, descendants included.
type strayTally struct {
	last uint64
	// explained can run ahead of last, since a group is read before its children.
	explained uint64
}

// StrayOOMKills returns the stray kills since the last call, by group. The first call returns all there ever were.
func (r *Reader) StrayOOMKills() map[*Group]Stray {
	epoch := r.hostOOMKills.epoch()
	if epoch != noEpoch && epoch == r.strayEpoch && r.tree.Live() {
		return nil
	}
	r.strayEpoch = epoch
	strays, root := map[*Group]Stray{}, r.tree.root
	var own measure.Opt[uint64] // only the root of a cgroup namespace has one
	if r.KeepsOOMKills() {
		own = r.oomKills(root)
	}
	if own.Known() {
		r.findStrays(root, own, strays)
	} else if r.findStrays(root, r.host.OOMKills, strays); strays[root].Kills > 0 {
		strays[root] = Stray{strays[root].Kills, true}
	}
	r.problems = r.problems[:0] // a container's own read reports its broken file
	return strays
}

// KeepsOOMKills reports whether a group's count keeps the kills of children that have gone.
func (r *Reader) KeepsOOMKills() bool { return r.pick(v1MemoryOOM, v2MemoryOOM) == v2MemoryOOM }

// findStrays returns the kills at and below g since the last call. It descends only where the count has risen.
func (r *Reader) findStrays(g *Group, count measure.Opt[uint64], strays map[*Group]Stray) (kills uint64) {
	t := &g.strays
	if now, known := count.Get(); known {
		if now < t.last { // its controller was turned off and on
			t.explained = 0
		}
		if t.last = now; now <= t.explained && g.Parent != nil {
			return 0
		}
		kills = now - min(now, t.explained)
	}
	var below uint64
	for _, child := range g.Children {
		below += r.findStrays(child, r.oomKills(child), strays)
	}
	if kills > below {
		strays[g] = Stray{Kills: kills - below}
	}
	kills = max(kills, below)
	t.explained += kills
	return kills
}

// noteDeparture remembers a child that may have left stray kills.
func (t *Tree) noteDeparture(g *Group, name string) {
	const most = 64
	if len(g.departed) == 0 {
		t.bereft = append(t.bereft, g)
	}
	if len(g.departed) < most && !slices.Contains(g.departed, name) {
		g.departed = append(g.departed, name)
	}
}

func (t *Tree) forgetDepartures() {
	for _, g := range t.bereft {
		g.departed = nil
	}
	t.bereft = nil
}

// OOMKillsSeen returns the count that StrayOOMKills last found in g.
func (g *Group) OOMKillsSeen() uint64 { return g.strays.last }
