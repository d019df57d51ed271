package discover

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
)

// search is one pass over the tree.
type search struct {
	platforms       *all.Platforms
	before, matches map[*cgroup.Group]match
	found           []*Found
	strays          []*cgroup.Group
	pools           []Pool
}

// match is what a group's path makes of it.
type match struct {
	found *Found // nil for a group that matches no rule
	ociID string
	// annex stands in for found while a holder has a child with the same ociID.
	annex  *Found
	poolOf *platform.Platform
}

func (s *search) below(parent *cgroup.Group) {
	for _, g := range parent.Children {
		s.visit(g)
	}
}

func (s *search) visit(g *cgroup.Group) {
	m := s.match(g)
	c, found, strays, pools := m.found, len(s.found), len(s.strays), len(s.pools)
	s.below(g)
	inner := s.found[found:]
	if c != nil {
		s.strays, s.pools = s.strays[:strays], s.pools[:pools]
		c.within = nil
	}
	switch {
	case m.poolOf != nil && c == nil:
		s.pools = append(s.pools, Pool{m.poolOf, g})
	case c == nil:
		if len(inner) == 0 && !s.platforms.IsMonitor(g.Name) {
			s.strays = append(s.strays, g)
		}
	case c.IsHolder:
		// Whatever runs in a pod is within its grant, even another cluster's pods.
		rest := slices.DeleteFunc(inner, func(in *Found) bool { return in.IsHolder })
		for _, in := range rest {
			in.within = c
		}
		s.found = append(s.found[:found+len(rest)], c)
	case c.yieldsTo(inner):
		// The services of a Kubernetes node in a container are not this host's.
		rest := slices.DeleteFunc(inner, func(in *Found) bool { return in.Platform.IsService })
		s.found = s.found[:found+len(rest)]
	default:
		c.Scope = c.scopeOf(g)
		// A service may yet start containers, and a Slurm job starts steps.
		g.Settled = !c.Platform.ReusesIDs
		s.found = append(s.found[:found], c)
	}
}

func (s *search) match(g *cgroup.Group) match {
	m, seen := s.before[g]
	if !seen {
		place := platform.PlaceOf(g.Path)
		id, p := s.platforms.Match(place)
		if p == nil {
			id, p = s.platforms.MatchHolder(place)
		}
		if m.ociID = place.OCIID; p != nil {
			m.found = &Found{Identity: id, Platform: p, Scope: cgroup.Scope{Group: g}}
		}
		if s.platforms.Find(func(p *platform.Platform) bool {
			return p.Holders != nil && p.Holders.Annex != nil && p.Holders.Annex(place)
		}) != nil {
			m.annex = &Found{Scope: cgroup.Scope{Group: g}}
		}
		m.poolOf = s.platforms.Find(func(p *platform.Platform) bool {
			return p.Reserves != nil && p.Reserves.IsPool != nil && p.Reserves.IsPool(place)
		})
	}
	s.matches[g] = m
	return m
}

// claimAnnexes turns each container that is really an annex into one more cgroup of its holder.
func (s *search) claimAnnexes() {
	var owners map[string]*Found // by the OCI id of a holder's container or child
	for i, c := range s.found {
		m := s.matches[c.Scope.Group]
		if m.annex == nil {
			continue
		}
		if owners == nil {
			owners = map[string]*Found{}
			for _, other := range s.found {
				if other.Holder != "" {
					owners[other.ID] = other
				} else if other.IsHolder {
					for _, child := range other.Scope.Group.Children {
						owners[s.matches[child].ociID] = other
					}
				}
			}
		}
		if owner := owners[m.ociID]; owner != nil {
			m.annex.Identity, m.annex.Platform, m.annex.annex = holderOf(owner), owner.Platform, true
			m.annex.Path, s.found[i] = c.Path, m.annex
		}
	}
}

func (c *Found) scopeOf(g *cgroup.Group) cgroup.Scope {
	scope := cgroup.Scope{Group: g}
	// crun keeps the processes, and sometimes the limits, one level down.
	if len(g.Children) == 1 || c.Scope.Payload != nil || c.Platform.UsesCrun {
		scope.Payload = g.Child("container")
	}
	if c.Platform.CpusetOf != nil {
		scope.Cpuset = c.Platform.CpusetOf(g)
	}
	return scope
}

func (c *Found) yieldsTo(inner []*Found) bool {
	return c.Platform.Yields != nil && slices.ContainsFunc(inner, func(in *Found) bool { return !in.IsHolder && c.Platform.Yields(&c.Identity, &in.Identity) })
}
