package workload

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
)

// Container is a container and the groups to read for it. It stays the same
// value for as long as its cgroup's path exists.
type Container struct {
	Identity
	Scope cgroup.Scope
}

// Finder picks the containers out of a cgroup tree. No container that it gives
// lies inside another, and no two have the same id, so their use adds up.
type Finder struct {
	rules   Rules
	tree    *cgroup.Tree
	reader  *cgroup.Reader
	version uint64

	matches    map[*cgroup.Group]*Container // nil for a group that matches no rule
	containers []*Container
	byPath     map[string]*Container
	strays     []*cgroup.Group
}

// NewFinder returns a Finder that has found nothing yet.
func NewFinder(tree *cgroup.Tree, reader *cgroup.Reader, rules Rules) *Finder {
	return &Finder{rules: rules, tree: tree, reader: reader}
}

// Update follows the tree's last Refresh, and reports whether the containers may have changed.
func (f *Finder) Update() (changed bool) {
	if f.version == f.tree.Version() {
		return false
	}
	f.version = f.tree.Version()
	s := search{rules: f.rules, before: f.matches, matches: make(map[*cgroup.Group]*Container, len(f.matches))}
	s.below(f.tree.Root())
	f.matches, f.strays = s.matches, s.strays
	f.containers = f.distinct(s.found)
	return true
}

// Containers returns the containers in a stable order.
func (f *Finder) Containers() []*Container { return f.containers }

// Strays returns the groups that match no rule, and neither hold nor lie in a container. Children precede their parent.
func (f *Finder) Strays() []*cgroup.Group { return f.strays }

// Holder returns the container at or above a cgroup path, or nil.
func (f *Finder) Holder(path string) *Container {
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
		switch rival := owners[c.ID]; {
		case rival == nil:
			owners[c.ID] = c
		case c.hasUniqueID():
			// One container seen twice, as when a nested kubelet's paths differ by controller.
			if f.isLivelier(c.Scope.Group, rival.Scope.Group) {
				owners[c.ID] = c
			}
		default:
			// Two containers with one name. The newer is known by its path from now on.
			if f.wasGiven(c) && !f.wasGiven(rival) {
				owners[c.ID], c = c, rival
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

// hasUniqueID reports whether the runtime never gives two containers this id.
func (c *Container) hasUniqueID() bool {
	return !slices.Contains([]Runtime{Slurm, LXC, Systemd, Custom}, c.Runtime)
}

// search is one pass over the tree.
type search struct {
	rules           Rules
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
		g.Settled = c.hasUniqueID()
		s.found, s.strays = append(s.found[:found], c), s.strays[:strays]
	case c != nil:
		// The services of a Kubernetes node in a container are not this host's.
		rest := slices.DeleteFunc(inner, func(in *Container) bool { return in.Runtime == Systemd })
		s.found, s.strays = s.found[:found+len(rest)], s.strays[:strays]
	case len(inner) == 0 && !isMonitor(g.Name):
		s.strays = append(s.strays, g)
	}
}

func (s *search) match(g *cgroup.Group) *Container {
	c, seen := s.before[g]
	if !seen {
		if id, ok := s.rules.Match(g.Path); ok {
			c = &Container{Identity: id, Scope: cgroup.Scope{Group: g}}
		}
	}
	s.matches[g] = c
	return c
}

// yieldsTo reports whether the containers inside c are to be reported instead of it.
// As a rule the outer one wins: it is what the scheduler granted.
func (c *Container) yieldsTo(inner []*Container) bool {
	switch c.Runtime {
	case Systemd:
		return len(inner) > 0
	case Docker, Podman, Containerd, LXC:
		return slices.ContainsFunc(inner, func(in *Container) bool {
			// Pods make c a Kubernetes node (kind, minikube, k3d). Podman containers right below a bare id make it a pod.
			return in.Runtime == Kubernetes || in.Runtime == Podman && c.Scope.Group.Name == c.ID && in.Scope.Group.Parent == c.Scope.Group
		})
	}
	return false
}

func (c *Container) scopeOf(g *cgroup.Group) cgroup.Scope {
	scope := cgroup.Scope{Group: g}
	// crun keeps the processes, and sometimes the limits, one level down.
	if len(g.Children) == 1 || c.Scope.Payload != nil || c.Runtime == Podman || c.Runtime == CRIO {
		scope.Payload = g.Child("container")
	}
	// On v1, Nomad leaves the task's own cpuset empty and uses one of these.
	if c.Runtime == Nomad {
		if scope.Cpuset = g.Parent.Child("reserve").Child(g.Name); scope.Cpuset == nil {
			scope.Cpuset = g.Parent.Child("share")
		}
	}
	return scope
}
