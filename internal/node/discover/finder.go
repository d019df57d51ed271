// Package discover picks one level of the cgroup tree for each container, and finds who holds its grant.
package discover

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
)

// Found is a container, or one of a holder's own cgroups, with the groups to read
// for it. It stays the same value for as long as its cgroup's path exists.
type Found struct {
	platform.Identity
	Platform *platform.Platform
	Scope    cgroup.Scope
	// HeldBy is the index of its holder in [Finder.Holders], or NoHolder.
	HeldBy int
	// Guest marks another scheduler's container that lies in the holder's cgroup, and so within its grant.
	Guest bool
	// Inside says that the holder's own cgroups include its use.
	Inside bool

	within *Found // the outermost holder's cgroup above it
	annex  bool   // it is a holder's, but outside that one's own cgroup
}

// NoHolder is the holder of a container that holds its own grant.
const NoHolder = -1

// Finder picks the containers out of a cgroup tree. No container that it gives
// lies inside another, and no two have the same id, so their use adds up.
type Finder struct {
	platforms *all.Platforms
	tree      *cgroup.Tree
	reader    *cgroup.Reader
	version   uint64

	matches map[*cgroup.Group]match
	found   []*Found
	holders []Holder
	pools   []Pool
	byPath  map[string]*Found
	strays  []*cgroup.Group
}

// Pool is the cgroup that holds all of a platform's containers.
type Pool struct {
	Platform *platform.Platform
	Group    *cgroup.Group
}

// NewFinder returns a Finder that has found nothing yet.
func NewFinder(tree *cgroup.Tree, reader *cgroup.Reader, platforms *all.Platforms) *Finder {
	return &Finder{platforms: platforms, tree: tree, reader: reader}
}

// Update follows the tree's last Refresh, and reports whether what was found may have changed.
func (f *Finder) Update() (changed bool) {
	if f.version == f.tree.Version() {
		return false
	}
	f.version = f.tree.Version()
	s := search{platforms: f.platforms, before: f.matches, matches: make(map[*cgroup.Group]match, len(f.matches))}
	s.below(f.tree.Root())
	f.matches, f.strays, f.pools = s.matches, s.strays, s.pools
	s.claimAnnexes()
	f.found, f.holders = f.gather(f.distinct(s.found))
	return true
}

// Found returns the containers and the holders' own cgroups, in a stable order.
func (f *Finder) Found() []*Found { return f.found }

// Holders returns the pods and tasks that have a cgroup or a container.
func (f *Finder) Holders() []Holder { return f.holders }

// Pools returns the pools that are this host's, and not some container's.
func (f *Finder) Pools() []Pool { return f.pools }

// Strays returns the groups that match no rule, and neither hold nor lie in anything found. Children precede their parent.
func (f *Finder) Strays() []*cgroup.Group { return f.strays }

// At returns the container at or above a cgroup path, or the holder's cgroup at it, or nil.
func (f *Finder) At(path string) *Found {
	for end := len(path); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		// What is further below a holder may be a container that is too new to have been found.
		if c := f.byPath[path[:end]]; c != nil && (!c.IsHolder || end == len(path)) {
			return c
		}
	}
	return nil
}

// distinct settles ids that occur at more than one path, and indexes the result.
func (f *Finder) distinct(found []*Found) []*Found {
	f.byPath = make(map[string]*Found, len(found))
	owners := make(map[string]*Found, len(found))
	for _, c := range found {
		if c.IsHolder {
			continue
		}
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
		if !c.IsHolder {
			f.byPath[c.Scope.Group.Path] = owners[c.ID]
		}
	}
	return slices.DeleteFunc(found, func(c *Found) bool { return !c.IsHolder && owners[c.ID] != c })
}

// isLivelier reports whether a container's processes are more likely in a than in b.
func (f *Finder) isLivelier(a, b *cgroup.Group) bool {
	if left := f.reader.Deserted(b); left != f.reader.Deserted(a) {
		return left
	}
	return f.reader.CPUTime(a).Or(-1) > f.reader.CPUTime(b).Or(-1)
}

func (f *Finder) wasGiven(c *Found) bool { return slices.Contains(f.found, c) }
