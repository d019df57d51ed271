package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Mode tells which cgroup versions a host has mounted.
type Mode string

// The three ways a host can be set up.
const (
	V1     Mode = "v1"
	V2     Mode = "v2"
	Hybrid Mode = "hybrid"
)

// controller is a v1 controller that we read, or the v2 hierarchy.
type controller uint8

const (
	cpuacct controller = iota
	cpu
	memory
	cpuset
	unified
	// blkio is read by the paths that the others give. Following it too would cost a watch for each group.
	blkio
	numControllers

	numFollowed = blkio
)

// controllerNames are the v1 mount options, and the usual directory of v2 on a hybrid host.
var controllerNames = [numControllers]string{"cpuacct", "cpu", "memory", "cpuset", "unified", "blkio"}

const usualMount = "/sys/fs/cgroup"

// mount is one cgroup line of a mountinfo file.
type mount struct {
	dir         string
	subtree     bool // the mount shows only a part of its hierarchy
	controllers []controller
}

// mountTable gives the mount of each controller. An empty dir means not mounted.
type mountTable [numControllers]mount

func (m *mountTable) has(c controller) bool { return m[c].dir != "" }

func (m *mountTable) mode() (mode Mode, ok bool) {
	v1 := m.has(cpuacct) || m.has(cpu) || m.has(memory) || m.has(cpuset)
	switch {
	case v1 && m.has(unified):
		return Hybrid, true
	case v1:
		return V1, true
	}
	return V2, m.has(unified)
}

// findMounts locates the hierarchies of the host whose root directory is root. It also
// returns why any mountinfo file that is there could not be used.
//
// Seen from a container, proc/self/mountinfo is the container's own, and the
// host's mounts are those that start with root. In a recording it is the host's.
func findMounts(root string) (table mountTable, unusable []error) {
	read := func(name string) (mounts []mount) {
		infos, err := hostfs.Mounts(filepath.Join(root, name), "cgroup", "cgroup2")
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			unusable = append(unusable, err)
		}
		for _, info := range infos {
			mounts = append(mounts, mountOf(info))
		}
		return mounts
	}
	own := read("proc/self/mountinfo")
	var below []mount
	for _, m := range own {
		if rel, ok := strings.CutPrefix(m.dir, root+"/"); ok {
			m.dir = "/" + rel
			below = append(below, m)
		}
	}
	for _, mounts := range [][]mount{below, own, read("proc/1/mountinfo"), usualMounts()} {
		table = chooseMounts(root, mounts)
		if _, ok := table.mode(); ok {
			break
		}
	}
	return table, unusable
}

func mountOf(info *mountinfo.Info) mount {
	// From a private cgroup namespace, the real root reads "/../..".
	m := mount{dir: filepath.Clean("/" + info.Mountpoint), subtree: filepath.Clean(info.Root) != "/", controllers: []controller{unified}}
	if info.FSType == "cgroup" {
		m.controllers = parseControllers(info.VFSOptions)
	}
	return m
}

// chooseMounts picks, for each controller, the best mount that exists under root.
func chooseMounts(root string, mounts []mount) mountTable {
	rank := func(m mount) (r int) {
		if !m.subtree {
			r += 2
		}
		if strings.HasPrefix(m.dir, filepath.Join(root, usualMount)) {
			r++
		}
		return r
	}
	var table mountTable
	for _, m := range mounts {
		// Controllers that share a hierarchy are often reached through links to it.
		dir := hostfs.Path(root, m.dir)
		if target, err := os.Readlink(dir); err == nil && filepath.IsLocal(target) {
			dir = filepath.Join(filepath.Dir(dir), target)
		}
		m.dir = dir
		for _, c := range m.controllers {
			if isHierarchy(m.dir, c) && (!table.has(c) || rank(m) > rank(table[c])) {
				table[c] = m
			}
		}
	}
	return table
}

// isHierarchy tells a hierarchy from a missing or empty mount point, and v2
// from the directory that holds the v1 mounts.
func isHierarchy(dir string, c controller) bool {
	if c == unified && exists(filepath.Join(dir, "cgroup.controllers")) {
		return true
	}
	entries, err := hostfs.ReadDir(dir)
	if c == unified && slices.ContainsFunc(entries, func(name string) bool {
		first, _, _ := strings.Cut(name, ",")
		return slices.Contains(controllerNames[:], first)
	}) {
		return false
	}
	return len(entries) > 0 || os.IsPermission(err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// usualMounts is the layout to try when only /sys/fs/cgroup was passed in, without /proc.
func usualMounts() []mount {
	mounts := []mount{{dir: usualMount, controllers: []controller{unified}}}
	for _, dir := range append([]string{"cpu,cpuacct", "cpuacct,cpu"}, controllerNames[:]...) {
		mounts = append(mounts, mount{dir: filepath.Join(usualMount, dir), controllers: parseControllers(dir)})
	}
	return mounts
}

func parseControllers(options string) []controller {
	var controllers []controller
	for name := range strings.SplitSeq(options, ",") {
		if i := slices.Index(controllerNames[:], name); i >= 0 {
			controllers = append(controllers, controller(i))
		}
	}
	return controllers
}
