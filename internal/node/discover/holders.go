package discover

import (
	"cmp"
	"maps"
	"slices"

	"github.com/otel-headroom/headroom/internal/platform"
)

// Holder is a pod or task: it holds a grant, and has none, one or several cgroups.
type Holder struct {
	// Identity's Path is that of its own cgroup, if it has one.
	platform.Identity
	Platform *platform.Platform
}

// holderOf returns the identity of the holder that c is, or that c's path names.
func holderOf(c *Found) platform.Identity {
	return platform.Identity{Runtime: c.Runtime, ID: cmp.Or(c.Holder, c.ID), IsHolder: true, PodUID: c.PodUID, QoS: c.QoS}
}

// gather sets each one's holder. Of a holder's cgroups at several paths, as when a nested kubelet's differ by controller, it keeps one.
func (f *Finder) gather(found []*Found) ([]*Found, []Holder) {
	own := map[string]*Found{} // by the holder's id
	for _, c := range found {
		if c.within != nil {
			own[c.within.ID] = c.within
		}
	}
	hasContainers := maps.Clone(own)
	for _, c := range found {
		if other := own[c.ID]; c.IsHolder && !c.annex && hasContainers[c.ID] == nil && (other == nil || f.isLivelier(c.Scope.Group, other.Scope.Group)) {
			own[c.ID] = c
		}
	}
	found = slices.DeleteFunc(found, func(c *Found) bool { return c.IsHolder && !c.annex && own[c.ID] != c })

	var holders []Holder
	index := map[string]int{}
	for _, c := range found {
		if c.HeldBy = NoHolder; c.within == nil && c.Holder == "" && !c.IsHolder {
			continue
		}
		from := cmp.Or(c.within, c)
		id := holderOf(from)
		if _, ok := index[id.ID]; !ok {
			if g := own[id.ID]; g != nil {
				id.Path = g.Path
			}
			index[id.ID], holders = len(holders), append(holders, Holder{id, from.Platform})
		}
		c.HeldBy, c.Guest, c.Inside = index[id.ID], !c.IsHolder && c.Holder != id.ID, c.within != nil && c.within == own[id.ID]
		if c.IsHolder {
			f.byPath[c.Scope.Group.Path] = c
		}
	}
	return found, holders
}
