package cgroup

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Partial reports whether only a subtree of the host's cgroups is mounted, as inside a container.
func (t *Tree) Partial() bool {
	_, notRoot := t.v2RootFile("cgroup.events") // every group has one but the real root
	return notRoot || t.mounts[cpuacct].subtree || t.mounts[unified].subtree
}

// Gap is something that this host's cgroups cannot give.
type Gap struct{ What, Remedy string }

// Gaps lists what will be missing from every reading.
func (t *Tree) Gaps() []Gap {
	var gaps []Gap
	if !t.mounts.has(cpuacct) && !t.mounts.has(unified) {
		gaps = append(gaps, Gap{"CPU use is not accounted", "mount the cpuacct controller, or cgroup v2"})
	}
	if enabled, _ := t.v2RootFile("cgroup.controllers"); !t.mounts.has(memory) && !slices.Contains(strings.Fields(enabled), "memory") {
		gaps = append(gaps, Gap{"memory use is not accounted", "boot with cgroup_enable=memory"})
	}
	if _, ok := t.v2RootFile("cpu.pressure"); !ok {
		gaps = append(gaps, Gap{"pressure is not accounted", "use cgroup v2 or hybrid on Linux 4.20 or later, and boot with psi=1"})
	}
	return gaps
}

func (t *Tree) v2RootFile(name string) (contents string, ok bool) {
	if !t.mounts.has(unified) {
		return "", false
	}
	b, err := os.ReadFile(filepath.Join(t.mounts[unified].dir, name))
	return string(b), err == nil
}
