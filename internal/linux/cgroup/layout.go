package cgroup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Layout is how a host's cgroups are mounted.
type Layout struct {
	Hierarchies []Mounted
	Lacks       []Lack
}

// Mounted is one hierarchy. Of v1's controllers, it lists only those that are read.
type Mounted struct {
	Version     Mode
	Dir         string
	Controllers []string
}

// Lack is a controller that is read, and that no container can have. v1's blkio goes by its name in v2.
type Lack struct{ Controller, Remedy string }

// Layout describes the mounts.
func (t *Tree) Layout() (l Layout) {
	for c, m := range t.mounts {
		if m.dir == "" || controller(c) == unified {
			continue
		}
		i := slices.IndexFunc(l.Hierarchies, func(h Mounted) bool { return h.Dir == m.dir })
		if i < 0 {
			i, l.Hierarchies = len(l.Hierarchies), append(l.Hierarchies, Mounted{Version: V1, Dir: m.dir})
		}
		l.Hierarchies[i].Controllers = append(l.Hierarchies[i].Controllers, controllerNames[c])
	}
	var offered, enabled []string
	if dir := t.mounts[unified].dir; dir != "" {
		// Gaps reports a file that cannot be read.
		text, _ := hostfs.ReadFile(filepath.Join(dir, "cgroup.controllers"), maxFileSize)
		offered = strings.Fields(string(text))
		enabled = offered
		if text, err := hostfs.ReadFile(filepath.Join(dir, "cgroup.subtree_control"), maxFileSize); err == nil && !t.Partial() {
			enabled = strings.Fields(string(text))
		}
		l.Hierarchies = append(l.Hierarchies, Mounted{V2, dir, offered})
	} else if !t.mounts.has(cpuacct) {
		l.Lacks = append(l.Lacks, Lack{"cpuacct", remedyCPUAccounting})
	}
	for _, c := range []controller{cpu, memory, cpuset, blkio} {
		name := strings.TrimPrefix(controllerNames[c], "blk")
		switch {
		case t.mounts.has(c) || slices.Contains(enabled, name):
		case slices.Contains(offered, name):
			l.Lacks = append(l.Lacks, Lack{name, "a runtime turns it on when it needs it; to do so now, write +" + name + " to " + filepath.Join(t.mounts[unified].dir, "cgroup.subtree_control")})
		case c == memory:
			l.Lacks = append(l.Lacks, Lack{name, remedyMemoryAccounting})
		case t.Mode() == V2:
			l.Lacks = append(l.Lacks, Lack{name, "use a kernel that has it, and take it out of cgroup_disable on the kernel's command line"})
		default:
			l.Lacks = append(l.Lacks, Lack{name, "mount the " + controllerNames[c] + " controller under " + usualMount})
		}
	}
	return l
}
