package cgroup

import (
	"bytes"
	"encoding/binary"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// watcher learns from inotify which groups gained or lost a child, or had a
// setting written, so that the others need be neither listed nor have their
// limits read. A group that it cannot watch is polled.
type watcher struct {
	fd        int // -1 if inotify is not to be had
	groups    map[int32]*Group
	budget    int
	exhausted bool // the budget has kept a group from being watched
}

const watchedEvents = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_ONLYDIR

func newWatcher() watcher {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return watcher{fd: -1}
	}
	// The limit is shared with all else that this user runs, such as a kubelet.
	b, _ := hostfs.ReadFile("/proc/sys/fs/inotify/max_user_watches", maxFileSize)
	limit, _ := kernfile.Uint(b)
	const most = 1 << 15 // 32 MB of kernel memory
	return watcher{fd: fd, groups: map[int32]*Group{}, budget: int(min(limit/4, most))}
}

func (w *watcher) close() {
	if w.fd >= 0 {
		_ = unix.Close(w.fd)
	}
	*w = watcher{fd: -1}
}

// watch reports whether every change to g since the last Refresh is known. If not, it tries to see to the next.
func (t *Tree) watch(g *Group) (known bool) {
	w := &t.watcher
	known = true
	for h := range t.hierarchies {
		if g.inodes[h] == 0 || g.watches[h] != 0 {
			continue
		}
		known = false
		if !t.hierarchies[h].live {
			continue
		}
		if len(w.groups) >= w.budget {
			w.exhausted = true
			continue
		}
		wd, err := unix.InotifyAddWatch(w.fd, t.hierarchies[h].dir+g.Path, watchedEvents)
		if err == nil {
			g.watches[h], w.groups[int32(wd)], g.relist = int32(wd), g, true
		} else if errors.Is(err, unix.ENOSPC) {
			w.budget = len(w.groups)
		}
	}
	return known
}

// unwatch ends g's watches, which older kernels keep after the directory is removed.
func (w *watcher) unwatch(g *Group) {
	for h, wd := range g.watches {
		if wd != 0 && w.groups[wd] == g {
			_, _ = unix.InotifyRmWatch(w.fd, uint32(wd))
			delete(w.groups, wd)
		}
		g.watches[h] = 0
	}
}

// drain applies the events since the last call, and reports whether none was lost.
func (t *Tree) drain() (complete bool) {
	if t.watcher.fd < 0 {
		return true
	}
	complete = true
	// The queue holds 16,384 events by default. A writer that outruns us must not hold up the scrape.
	for range 64 {
		n, err := unix.Read(t.watcher.fd, t.buf)
		if err != nil {
			return complete && errors.Is(err, unix.EAGAIN)
		}
		for rest := t.buf[:n]; len(rest) > 0; {
			const maskAt, sizeAt, nameAt = 4, 12, 16 // in a struct inotify_event
			end := nameAt + binary.NativeEndian.Uint32(rest[sizeAt:])
			wd, mask := int32(binary.NativeEndian.Uint32(rest)), binary.NativeEndian.Uint32(rest[maskAt:])
			name, _, _ := bytes.Cut(rest[nameAt:end], []byte{0})
			if g := t.watcher.groups[wd]; g != nil {
				t.apply(g, mask, name)
			}
			complete = complete && mask&unix.IN_Q_OVERFLOW == 0
			rest = rest[end:]
		}
	}
	return false
}

func (t *Tree) apply(g *Group, mask uint32, name []byte) {
	switch {
	case mask&unix.IN_IGNORED != 0: // the kernel ended the watch
		t.watcher.unwatch(g)
	case mask&unix.IN_ISDIR != 0:
		g.relist = true
		if mask&unix.IN_DELETE != 0 {
			t.cpusetChanges++ // a partition that ends gives its CPUs back
			t.noteDeparture(g, string(name))
		}
	case string(name) == "cgroup.subtree_control" || string(name) == "cgroup.pressure":
		g.invalidate()
		for _, child := range g.Children {
			child.invalidate()
		}
		t.cpusetChanges++
	case bytes.HasPrefix(name, []byte("cpuset.")):
		g.invalidate()
		t.cpusetChanges++ // a cpuset reaches down the tree, and a partition across it
	case mask&unix.IN_ATTRIB != 0 || !isTraffic(name):
		g.invalidate()
	case bytes.HasPrefix(name, []byte("cgroup.")) || string(name) == "tasks":
		g.cache.occupancy = occupancyCheck{}
		if string(name) != "cgroup.events" {
			t.migrations++
		}
	}
}

// isTraffic recognises the files that change as processes come, go and run.
func isTraffic(name []byte) bool {
	return bytes.HasPrefix(name, []byte("cgroup.")) || string(name) == "tasks" || bytes.Contains(name, []byte(".events"))
}
