package recording

import (
	"fmt"
	"path"
	"testing"
)

// MadeUp returns a host on cgroup v2 with the given CPUs, 16 GiB of memory, of
// which 6 GiB are the working set, and no groups.
func MadeUp(t testing.TB, cpus int) *Host {
	t.Helper()
	h := Empty(t)
	h.Write("proc/self/mountinfo", "31 25 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n")
	h.Write("proc/meminfo", "MemTotal: 16777216 kB\nMemFree: 8388608 kB\nInactive(file): 2097152 kB\n")
	h.Write("sys/devices/system/cpu/online", fmt.Sprintf("0-%d\n", cpus-1))
	h.Write("sys/fs/cgroup/cgroup.controllers", "cpuset cpu memory\n")
	h.SetBusy(0)
	return h
}

// SetBusy sets the host's total busy time, in seconds.
func (h *Host) SetBusy(seconds float64) {
	h.t.Helper()
	h.Write("proc/stat", fmt.Sprintf("cpu  %.0f 0 0 0 0 0 0 0 0 0\nbtime 900000000\n", seconds*100))
}

// SetGroup makes or updates a v2 group that has used so many seconds of CPU and has a working set of so many bytes.
func (h *Host) SetGroup(group string, seconds float64, bytes int) {
	h.t.Helper()
	h.SetFile(group, "cpu.stat", fmt.Sprintf("usage_usec %.0f\nthrottled_usec 0\n", seconds*1e6))
	h.SetFile(group, "memory.current", fmt.Sprintln(bytes))
	h.SetFile(group, "memory.stat", fmt.Sprintf("anon %d\ninactive_file 0\n", bytes))
}

// SetFile writes one file of a v2 group.
func (h *Host) SetFile(group, name, contents string) {
	h.t.Helper()
	h.Write(path.Join("sys/fs/cgroup", group, name), contents)
}

// ID returns a 64-digit container id that ends in n.
func ID(n int) string { return fmt.Sprintf("%064x", n) }
