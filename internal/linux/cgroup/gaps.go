package cgroup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Gap is something that this host's cgroups cannot give.
type Gap struct{ What, Remedy string }

const (
	remedyCPUAccounting    = "mount the cpuacct controller, or cgroup v2"
	remedyMemoryAccounting = "boot with cgroup_enable=memory"
)

// Gaps lists what will be missing from every reading.
func (t *Tree) Gaps() []Gap {
	var gaps []Gap
	unusable := slices.Clone(t.unusable)
	rootFile := func(name string) (contents string, ok bool) {
		if !t.mounts.has(unified) {
			return "", false
		}
		b, err := hostfs.ReadFile(filepath.Join(t.mounts[unified].dir, name), maxFileSize)
		if err != nil && !isUnsupported(err) {
			unusable = append(unusable, err)
		}
		return string(b), err == nil
	}
	if !t.mounts.has(cpuacct) && !t.mounts.has(unified) {
		gaps = append(gaps, Gap{"CPU use is not accounted", remedyCPUAccounting})
	}
	if enabled, _ := rootFile("cgroup.controllers"); !t.mounts.has(memory) && !slices.Contains(strings.Fields(enabled), "memory") {
		gaps = append(gaps, Gap{"memory use is not accounted", remedyMemoryAccounting})
	}
	if _, ok := rootFile("cpu.pressure"); !ok {
		gaps = append(gaps, Gap{"pressure is not accounted", "use cgroup v2 or hybrid on Linux 4.20 or later, and boot with psi=1"})
	}
	for _, err := range unusable {
		gaps = append(gaps, Gap{err.Error(), "check that root_path holds the kernel's own /proc and /sys"})
	}
	return gaps
}

// Partial reports whether only a subtree of the host's cgroups is mounted, as inside a container.
func (t *Tree) Partial() bool {
	// Every group has a cgroup.events but the real root.
	return t.rootHas(unified, "cgroup.events") || t.mounts[cpuacct].subtree || t.mounts[unified].subtree
}

func (t *Tree) rootHas(c controller, name string) bool {
	return t.mounts.has(c) && exists(filepath.Join(t.mounts[c].dir, name))
}
