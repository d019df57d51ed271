// Package cgroup reads a host's control groups on v1, v2 and hybrid layouts.
//
// A Tree is the union of the mounted hierarchies: a group is a path, present in
// one or more of them. It follows which groups exist. A Reader parses their files,
// and keeps those open that a budget of descriptors allows. Neither knows of
// containers or metrics, and neither is safe for concurrent use.
package cgroup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// hierarchy is one mounted cgroup filesystem.
type hierarchy struct {
	dir string
	fd  int // of dir, or -1
	id  directoryID
	// live is false for a copy on an ordinary filesystem, whose files may be
	// replaced under an open descriptor and whose link counts may mean nothing.
	live bool
}

type directoryID struct{ device, inode uint64 }

func idOf(st *unix.Stat_t) directoryID {
	return directoryID{uint64(st.Dev), st.Ino} //nolint:unconvert // Dev is narrower on MIPS
}

// notMounted is the hierarchy index of a controller that the host lacks.
const notMounted = -1

// Tree follows a host's cgroups from one Refresh to the next.
type Tree struct {
	mounts      mountTable
	unusable    []error // from the mountinfo files that were passed over
	hierarchies []hierarchy
	indexOf     [numFollowed]int
	blkio       hierarchy

	root      *Group
	groups    int
	refreshes uint64
	began     time.Time // the last Refresh
	version   uint64
	unlisted  []Unlisted

	watcher       watcher
	bereft        []*Group // those whose children have departed
	eventsLost    bool     // since the last Refresh
	cpusetChanges uint64   // counts what may have changed any group's effective cpuset
	migrations    uint64   // counts the processes that were moved into a watched group

	buf  []byte // for directory entries and events
	path kernfile.Path
}

// Group is one cgroup. It stays the same value for as long as its path exists.
type Group struct {
	// Name is the last element of Path, which starts with a slash. Both are empty for the root.
	Name, Path string
	Parent     *Group
	// Children are sorted by name.
	Children []*Group
	// Incarnation changes when the group is replaced under the same path.
	Incarnation uint32
	// Moved says that this incarnation is the one before it, which has joined or left the hierarchy that its CPU time is read from.
	Moved bool
	// NotBefore is the last time that this incarnation was seen not to exist. It is zero if it was there from the start.
	NotBefore time.Time
	// Edits changes when a setting may have been written: at once if the group is watched, and otherwise at its next recheck.
	Edits uint32
	// Settled is the caller's hint that children are unlikely to appear. Where the
	// group is polled, they are then noticed within settledRefreshes, not at once.
	Settled bool

	byName   map[string]*Group
	born     uint64    // the refresh that found it
	listedAt time.Time // when its children were last all known
	inodes   inodes
	listed   inodes // what the refresh in progress has seen
	watches  [numFollowed]int32
	watched  bool  // in every hierarchy, since before the last refresh
	relist   bool  // its children may have changed
	turn     uint8 // spreads the rechecks over the refreshes
	departed []string

	// The rest is the Reader's. The tree only drops it, when the group changes or goes.
	held        [numFiles]heldFD
	cache       cache
	stalls      *[len(pressureFiles)]changeDetector[Pressure] // of a top-level group
	lastCPUTime measure.Opt[measure.Seconds]
	leader      int32
	bounds      bounds
	oomKills    oomTally
	strays      strayTally
}

// inodes holds a group's directory in each hierarchy; 0 means absent.
type inodes [numFollowed]uint64

// has reports whether all of some's directories are among these.
func (all inodes) has(some inodes) bool {
	for h, inode := range some {
		if inode != 0 && all[h] != inode {
			return false
		}
	}
	return true
}

// Child returns the child with the given name. It is nil if there is none, or if g is nil.
func (g *Group) Child(name string) *Group {
	if g == nil {
		return nil
	}
	return g.byName[name]
}

// Older reports whether g was made before another group. The kernel numbers a hierarchy's directories in rising order.
func (t *Tree) Older(g, other *Group) bool {
	for h := range t.hierarchies {
		if a, b := g.inodes[h], other.inodes[h]; a != 0 && b != 0 {
			return a < b
		}
	}
	return g.Path < other.Path
}

// Gone reports whether a Refresh has found g removed.
func (g *Group) Gone() bool { return g.inodes == inodes{} }

// Departed names up to 64 of the children that were removed or replaced between the last two refreshes.
// Those that also came in that time are among them only if g is watched.
func (g *Group) Departed() []string { return g.departed }

// Open finds the hierarchies of the host whose root directory is root, a clean
// absolute path. The tree is empty until the first Refresh.
func Open(root string) (*Tree, error) {
	mounts, unusable := findMounts(root)
	if _, ok := mounts.mode(); !ok {
		return nil, errors.Join(append(unusable, fmt.Errorf("no cgroup hierarchy is mounted at %s or named in %s",
			filepath.Join(root, usualMount), filepath.Join(root, "proc/self/mountinfo")))...)
	}
	t := &Tree{mounts: mounts, unusable: unusable, root: &Group{}, watcher: newWatcher(), buf: make([]byte, 64<<10)}
	t.blkio = hierarchy{dir: mounts[blkio].dir, fd: -1}
	for c, m := range mounts[:numFollowed] {
		i := slices.IndexFunc(t.hierarchies, func(h hierarchy) bool { return h.dir == m.dir })
		if i == notMounted && m.dir != "" {
			i = len(t.hierarchies)
			t.hierarchies = append(t.hierarchies, hierarchy{dir: m.dir, fd: -1})
			t.root.inodes[i] = 1
		}
		t.indexOf[c] = i
	}
	return t, nil
}

// Close releases every descriptor.
func (t *Tree) Close() {
	t.watcher.close()
	t.forget(t.root)
	t.blkio.close()
	for i := range t.hierarchies {
		t.hierarchies[i].close()
	}
}

// Mode tells which cgroup versions are mounted.
func (t *Tree) Mode() Mode {
	mode, _ := t.mounts.mode()
	return mode
}

// Live reports whether the tree is a kernel's own, and not a copy. It is false until the first Refresh.
func (t *Tree) Live() bool { return t.hierarchies[0].live }

// Root returns the top of the tree.
func (t *Tree) Root() *Group { return t.root }

// Version changes whenever a Refresh adds or removes a group.
func (t *Tree) Version() uint64 { return t.version }

// Polling reports whether some groups cannot be watched, for want of inotify instances or watches.
func (t *Tree) Polling() bool { return t.watcher.exhausted }

// reopen follows a directory that was mounted again or replaced. On failure the old one stays open.
func (h *hierarchy) reopen() (replaced bool, err error) {
	var st unix.Stat_t
	if h.live && unix.Stat(h.dir, &st) == nil && idOf(&st) == h.id {
		return false, nil
	}
	fd, err := unix.Open(h.dir, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0) //nolint:forbidigo // a directory, and not to be read
	if err != nil {
		return false, fmt.Errorf("open %s: %w", h.dir, err)
	}
	h.close()
	var fs unix.Statfs_t
	h.fd = fd
	h.live = unix.Fstatfs(fd, &fs) == nil && (fs.Type == unix.CGROUP_SUPER_MAGIC || fs.Type == unix.CGROUP2_SUPER_MAGIC) && unix.Fstat(fd, &st) == nil
	before := h.id
	h.id = idOf(&st)
	return h.id != before, nil
}

func (h *hierarchy) close() {
	if h.fd >= 0 {
		_ = unix.Close(h.fd)
		h.fd = -1
	}
}

// hierarchyOf returns that of a controller that is mounted.
func (t *Tree) hierarchyOf(c controller) *hierarchy {
	if c == blkio {
		return &t.blkio
	}
	return &t.hierarchies[t.indexOf[c]]
}

// in reports whether g exists in the hierarchy of c. In blkio, it may.
func (t *Tree) in(g *Group, c controller) bool {
	if c == blkio {
		return t.blkio.fd >= 0
	}
	i := t.indexOf[c]
	return i != notMounted && g.inodes[i] != 0
}

// Accounts tells in which hierarchies of a hybrid host g's CPU time is kept. Both are true on any other host.
func (t *Tree) Accounts(g *Group) (v1, v2 bool) {
	if t.indexOf[cpuacct] == notMounted || t.indexOf[unified] == notMounted {
		return true, true
	}
	return t.in(g, cpuacct), t.in(g, unified)
}

func (t *Tree) vanished(g *Group) bool {
	var st unix.Stat_t
	for h := range t.hierarchies {
		if g.inodes[h] != 0 && isGone(t.stat(g, h, &st)) {
			return true
		}
	}
	return false
}
