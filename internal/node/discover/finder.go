// Package discover picks one level of the cgroup tree for each container.
package discover

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
)

// Container is a container and the groups to read for it. It stays the same
// value for as long as its cgroup's path exists.
type Container struct {
	platform.Identity
	Platform *platform.Platform
	Scope    cgroup.Scope
}

// Finder picks the containers out of a cgroup tree. No container that it gives
// lies inside another, and no two have the same id, so their use adds up.
type Finder struct {
	platforms *all.Platforms
	tree      *cgroup.Tree
	reader    *cgroup.Reader
	version   uint64

	matches    map[*cgroup.Group]*Container // nil for a group that matches no rule
	containers []*Container
	byPath     map[string]*Container
	strays     []*cgroup.Group
}

// NewFinder returns a Finder that has found nothing yet.
func NewFinder(tree *cgroup.Tree, reader *cgroup.Reader, platforms *all.Platforms) *Finder {
	return &Finder{platforms: platforms, tree: tree, reader: reader}
}

// Update follows the tree's last Refresh, and reports whether the containers may have changed.
func (f *Finder) Update() (changed bool) {
	if f.version == f.tree.Version() {
		return false
	}
	f.version = f.tree.Version()
	s := search{platforms: f.platforms, before: f.matches, matches: make(map[*cgroup.Group]*Container, len(f.matches))}
	s.below(f.tree.Root())
	f.matches, f.strays = s.matches, s.strays
	f.containers = f.distinct(s.found)
	return true
}

// Containers returns the containers in a stable order.
func (f *Finder) Containers() []*Container { return f.containers }

// Strays returns the groups that match no rule, and neither hold nor lie in a container. Children precede their parent.
func (f *Finder) Strays() []*cgroup.Group { return f.strays }

// At returns the container at or above a cgroup path, or nil.
func (f *Finder) At(path string) *Container {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if c := f.byPath[path[:end]]; c != nil {
			return c
		}
	}
	return nil
}

// distinct settles ids that occur at more than one path, and indexes the result.
func (f *Finder) distinct(found []*Container) []*Container {
	f.byPath = make(map[string]*Container, len(found))
	owners := make(map[string]*Container, len(found))
	for _, c := range found {
		switch namesake := owners[c.ID]; {
		case namesake == nil:
			owners[c.ID] = c
		case !c.Platform.ReusesIDs:
			// One container seen twice, as when a nested kubelet's paths differ by controller.
			if f.isLivelier(c.Scope.Group, namesake.Scope.Group) {
				owners[c.ID] = c
			}
		default:
			// Two containers with one name. The newer is known by its path from now on.
			if f.wasGiven(c) && !f.wasGiven(namesake) {
				owners[c.ID], c = c, namesake
			}
			c.ID = c.Path
			owners[c.ID] = c
		}
	}
	for _, c := range found {
		f.byPath[c.Scope.Group.Path] = owners[c.ID]
	}
	return slices.DeleteFunc(found, func(c *Container) bool { return owners[c.ID] != c })
}

// isLivelier reports whether a container's processes are more likely in a than in b.
func (f *Finder) isLivelier(a, b *cgroup.Group) bool {
	if left := f.reader.Deserted(b); left != f.reader.Deserted(a) {
		return left
	}
	return f.reader.CPUTime(a).Or(-1) > f.reader.CPUTime(b).Or(-1)
}

func (f *Finder) wasGiven(c *Container) bool { return slices.Contains(f.containers, c) }

// search is one pass over the tree.
type search struct {
	platforms       *all.Platforms
	before, matches map[*cgroup.Group]*Container
	found           []*Container
	strays          []*cgroup.Group
}

func (s *search) below(parent *cgroup.Group) {
	for _, g := range parent.Children {
		s.visit(g)
	}
}

func (s *search) visit(g *cgroup.Group) {
	c := s.match(g)
	found, strays := len(s.found), len(s.strays)
	s.below(g)
	inner := s.found[found:]
	switch {
	case c != nil && !c.yieldsTo(inner):
		c.Scope = c.scopeOf(g)
		// A service may yet start containers, and a Slurm job starts steps.
		g.Settled = !c.Platform.ReusesIDs
		s.found, s.strays = append(s.found[:found], c), s.strays[:strays]
	case c != nil:
		// The services of a Kubernetes node in a container are not this host's.
		rest := slices.DeleteFunc(inner, func(in *Container) bool { return in.Platform.IsService })
		s.found, s.strays = s.found[:found+len(rest)], s.strays[:strays]
	case len(inner) == 0 && !s.platforms.IsMonitor(g.Name):
		s.strays = append(s.strays, g)
	}
}

func (s *search) match(g *cgroup.Group) *Container {
	c, seen := s.before[g]
	if !seen {
		if id, p := s.platforms.Match(g.Path); p != nil {
			c = &Container{Identity: id, Platform: p, Scope: cgroup.Scope{Group: g}}
		}
	}
	s.matches[g] = c
	return c
}

func (c *Container) scopeOf(g *cgroup.Group) cgroup.Scope {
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

func (c *Container) yieldsTo(inner []*Container) bool {
	return c.Platform.Yields != nil && slices.ContainsFunc(inner, func(in *Container) bool { return c.Platform.Yields(&c.Identity, &in.Identity) })
}
