package cgroup

import (
	"time"

	"golang.org/x/sys/unix"
)

// JustFound reports whether the last Refresh was the first to see g's incarnation, and some earlier one saw that it was not there.
func (t *Tree) JustFound(g *Group) bool {
	return g.born == t.refreshes && !g.NotBefore.IsZero() && !g.Moved
}

// MadeBy returns a time at which g already existed, or zero. The kernel keeps no time of creation, but it stamps a
// cgroup's inodes when they are first looked up, which a runtime does at once. The time is later than that if the
// kernel has since dropped them from its cache.
func (t *Tree) MadeBy(g *Group) (earliest time.Time) {
	for h := range t.hierarchies {
		if g.inodes[h] == 0 || t.cpuTimeSource(g)[h] == 0 {
			continue
		}
		// A directory's stamp can move when it gains a child.
		for _, name := range [...]string{"", "cgroup.procs"} {
			var st unix.Stat_t
			if unix.Fstatat(t.hierarchies[h].fd, "."+g.Path+"/"+name, &st, 0) != nil {
				continue
			}
			if at := time.Unix(st.Ctim.Unix()); earliest.IsZero() || at.Before(earliest) {
				earliest = at
			}
		}
	}
	return earliest
}
