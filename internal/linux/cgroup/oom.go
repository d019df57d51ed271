package cgroup

import "github.com/otel-headroom/headroom/internal/common/measure"

// oomTally sums OOM kills over a v1 subtree, where the kernel does not.
type oomTally struct {
	own     uint64 // as last read
	retired uint64 // of descendants that are gone
}

func (g *Group) oomTotal() uint64 {
	total := g.oomKills.own + g.oomKills.retired
	for _, child := range g.Children {
		total += child.oomTotal()
	}
	return total
}

// retireOOMKills hands the count of a subtree that is gone to its parent.
func (g *Group) retireOOMKills() {
	for _, child := range g.Children {
		child.retireOOMKills()
	}
	g.Parent.oomKills.retired += g.oomKills.own + g.oomKills.retired
	g.oomKills = oomTally{}
}

// oomKills reads g's count, unless nothing on the host has been killed.
func (t *Tree) oomKills(g *Group) measure.Opt[uint64] {
	epoch := uint64(noEpoch)
	if g.watched {
		epoch = t.hostOOMKills.epoch()
	}
	return recall(t, &g.memo.oomKills, epoch, func() measure.Opt[uint64] { return t.readOOMKills(g) })
}

func (t *Tree) readOOMKills(g *Group) measure.Opt[uint64] {
	if t.pick(v1MemoryOOM, v2MemoryOOM) == v2MemoryOOM {
		b, _ := t.read(g, v2MemoryOOM)
		return t.optional(g, v2MemoryOOM, b, "oom_kill")
	}
	if !t.updateOOMKills(g) {
		return measure.Opt[uint64]{}
	}
	return measure.Some(g.oomTotal())
}

// updateOOMKills reads a v1 subtree, and reports whether g itself has a count (Linux 4.13 and later).
func (t *Tree) updateOOMKills(g *Group) bool {
	b, _ := t.read(g, v1MemoryOOM)
	kills, ok := t.optional(g, v1MemoryOOM, b, "oom_kill").Get()
	if ok {
		g.oomKills.own = kills
	}
	for _, child := range g.Children {
		t.updateOOMKills(child)
	}
	return ok
}
