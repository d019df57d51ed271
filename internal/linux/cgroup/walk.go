package cgroup

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// maxDepth is how many levels below the root are followed.
	maxDepth = 64
	// maxGroups is how many groups a Tree follows.
	maxGroups = 200_000
	// settledRefreshes is how often a settled group that is polled is checked for its first child.
	settledRefreshes = 5
)

// ErrTooLarge reports a tree past maxDepth or maxGroups.
var ErrTooLarge = errors.New("the cgroup tree is too large")

// Unlisted is a group whose children could not all be listed. Those already known are kept.
type Unlisted struct {
	Group *Group
	Err   error
}

// Refresh brings the tree up to date. The result is valid until the next call.
func (t *Tree) Refresh() []Unlisted {
	t.began = time.Now()
	t.refreshes++
	t.unlisted = t.unlisted[:0]
	t.forgetDepartures()
	t.eventsLost = !t.drain()
	for i := range t.hierarchies {
		if replaced, err := t.hierarchies[i].reopen(); err != nil {
			t.unlisted = append(t.unlisted, Unlisted{t.root, err})
		} else if replaced {
			t.releaseAll(t.root)
		}
	}
	if t.mounts.has(blkio) {
		if replaced, _ := t.blkio.reopen(); replaced { // if it cannot be opened, disks are unknown
			t.releaseAll(t.root)
		}
	}
	t.walk(t.root, 0)
	return t.unlisted
}

func (t *Tree) walk(g *Group, depth int) {
	g.watched = t.watch(g)
	switch {
	case t.eventsLost || t.recheckDue(g):
		g.invalidate()
		g.relist = true
	case !g.watched:
		g.cache = cache{pressure: g.cache.pressure}
		// A runtime adds its own sub-groups just after it makes the group, so a new one is always checked.
		age := t.refreshes - g.born
		g.relist = g.relist || !g.Settled || len(g.Children) > 0 || age <= 1 || age%settledRefreshes == 0
	}
	looked := g.relist || g.watched
	if g.relist {
		t.updateChildren(g, depth)
	}
	if looked && !g.relist {
		g.listedAt = t.began
	}
	for _, child := range g.Children {
		t.walk(child, depth+1)
	}
}

func (t *Tree) updateChildren(g *Group, depth int) {
	g.relist = false
	known := len(g.Children)
	for h := range t.hierarchies {
		if g.inodes[h] == 0 || (known == 0 && t.isLeaf(g, h)) {
			continue
		}
		if err := t.list(g, h, depth); err != nil && !isGone(err) {
			t.unlisted = append(t.unlisted, Unlisted{g, fmt.Errorf("list %s: %w", t.hierarchies[h].dir+g.Path, err)})
			g.relist = true
			for _, child := range g.Children[:known] {
				child.listed[h] = child.inodes[h]
			}
		}
	}
	if len(g.Children) > known {
		slices.SortFunc(g.Children, func(a, b *Group) int { return strings.Compare(a.Name, b.Name) })
	}
	g.Children = slices.DeleteFunc(g.Children, t.reconcile)
}

// isLeaf saves listing a group's dozens of files: on cgroupfs a directory has two links plus one for each child.
func (t *Tree) isLeaf(g *Group, h int) bool {
	var st unix.Stat_t
	return t.hierarchies[h].live && t.stat(g, h, &st) == nil && st.Nlink == 2
}

// list notes the inode of each child of g in hierarchy h.
func (t *Tree) list(g *Group, h, depth int) error {
	fd, err := t.open(g, h, "", unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	var tooLarge error
	for {
		n, err := unix.Getdents(fd, t.buf)
		if err != nil {
			return err
		}
		if n == 0 {
			return tooLarge
		}
		for rest := t.buf[:n]; len(rest) > 0; {
			var entry dirent
			entry, rest = nextDirent(rest)
			if !entry.isChild(fd) {
				continue
			}
			child := g.byName[string(entry.name)]
			switch {
			case child != nil:
			case depth >= maxDepth:
				return fmt.Errorf("%w: more than %d levels deep", ErrTooLarge, maxDepth)
			case t.groups >= maxGroups:
				if tooLarge == nil {
					tooLarge = fmt.Errorf("%w: more than %d groups", ErrTooLarge, maxGroups)
				}
				continue
			default:
				child = t.add(g, string(entry.name))
			}
			child.listed[h] = entry.inode
		}
	}
}

func (t *Tree) add(parent *Group, name string) *Group {
	path := parent.Path + "/" + name
	g := &Group{Name: path[len(path)-len(name):], Path: path, Parent: parent, NotBefore: parent.listedAt, listedAt: parent.listedAt, born: t.refreshes, turn: uint8(t.version % recheckRefreshes)}
	if parent.byName == nil {
		parent.byName = map[string]*Group{}
	}
	parent.byName[g.Name] = g
	parent.Children = append(parent.Children, g)
	t.groups++
	t.version++
	return g
}

// reconcile applies what the listing saw of g, and reports whether g is gone.
func (t *Tree) reconcile(g *Group) (gone bool) {
	listed := g.listed
	g.listed = inodes{}
	switch listed {
	case g.inodes:
		return false
	case inodes{}:
		g.retireOOMKills()
		t.noteDeparture(g.Parent, g.Name)
		delete(g.Parent.byName, g.Name)
		t.forget(g)
		t.version++
		return true
	}
	if h := t.indexOf[memory]; h != notMounted && g.inodes[h] != listed[h] {
		g.retireOOMKills()
	}
	before, source := g.inodes, t.cpuTimeSource(g)
	g.inodes = listed
	t.release(g)
	// Joining or leaving a hierarchy is no restart, unless CPU time comes from there.
	if now := t.cpuTimeSource(g); before != (inodes{}) && source != now {
		g.Incarnation++
		if g.Moved = listed.has(source) || before.has(now); !g.Moved {
			g.strays = strayTally{}
			t.noteDeparture(g.Parent, g.Name)
		}
		g.NotBefore, g.listedAt, g.born = g.Parent.listedAt, g.Parent.listedAt, t.refreshes
	}
	return false
}

// cpuTimeSource identifies the directory that g's CPU time is read from. A group that has none is known by all its directories.
func (t *Tree) cpuTimeSource(g *Group) (source inodes) {
	for _, c := range [...]controller{cpuacct, unified} {
		if h := t.indexOf[c]; t.in(g, c) {
			source[h] = g.inodes[h]
			return source
		}
	}
	return g.inodes
}

// forget releases g and all below it.
func (t *Tree) forget(g *Group) {
	for _, child := range g.Children {
		t.forget(child)
	}
	t.release(g)
	g.inodes = inodes{}
	t.groups--
}

// release lets go of all that ties g to its directories.
func (t *Tree) release(g *Group) {
	for f := range g.held {
		g.held[f].release()
	}
	t.watcher.unwatch(g)
	g.invalidate()
}

func (t *Tree) releaseAll(g *Group) {
	t.release(g)
	for _, child := range g.Children {
		t.releaseAll(child)
	}
}

// dirent is a record of getdents64(2).
type dirent struct {
	inode uint64
	kind  byte
	name  []byte
}

func nextDirent(b []byte) (entry dirent, rest []byte) {
	const sizeAt, kindAt, nameAt = 16, 18, 19
	size := binary.NativeEndian.Uint16(b[sizeAt:])
	name, _, _ := bytes.Cut(b[nameAt:size], []byte{0})
	return dirent{inode: binary.NativeEndian.Uint64(b), kind: b[kindAt], name: name}, b[size:]
}

func (e dirent) isChild(dirfd int) bool {
	if string(e.name) == "." || string(e.name) == ".." {
		return false
	}
	if e.kind == unix.DT_UNKNOWN {
		var st unix.Stat_t
		return unix.Fstatat(dirfd, string(e.name), &st, unix.AT_SYMLINK_NOFOLLOW) == nil && st.Mode&unix.S_IFMT == unix.S_IFDIR
	}
	return e.kind == unix.DT_DIR
}

// recheckRefreshes is the longest that anything remembered of a watched group
// is trusted without a look. For a polled group it is half that.
const recheckRefreshes = 60

func (t *Tree) recheckDue(g *Group) bool {
	turn := (t.refreshes + uint64(g.turn)) % recheckRefreshes
	return turn == 0 || !g.watched && turn == recheckRefreshes/2
}
