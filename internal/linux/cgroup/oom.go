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
func (r *Reader) oomKills(g *Group) measure.Opt[uint64] {
	epoch := uint64(noEpoch)
	if g.watched {
		epoch = r.hostOOMKills.epoch()
	}
	return recall(r, &g.cache.oomKills, epoch, func() measure.Opt[uint64] { return r.readOOMKills(g) })
}

func (r *Reader) readOOMKills(g *Group) measure.Opt[uint64] {
	if r.pick(v1MemoryOOM, v2MemoryOOM) == v2MemoryOOM {
		b, _ := r.read(g, v2MemoryOOM)
		return r.optional(g, v2MemoryOOM, b, "oom_kill")
	}
	if !r.updateOOMKills(g) {
		return measure.Opt[uint64]{}
	}
	return measure.Some(g.oomTotal())
}

// updateOOMKills reads a v1 subtree, and reports whether g itself has a count (Linux 4.13 and later).
func (r *Reader) updateOOMKills(g *Group) bool {
	b, _ := r.read(g, v1MemoryOOM)
	kills, ok := r.optional(g, v1MemoryOOM, b, "oom_kill").Get()
	if ok {
		g.oomKills.own = kills
	}
	for _, child := range g.Children {
		r.updateOOMKills(child)
	}
	return ok
}
