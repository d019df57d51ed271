// Package proc finds out from a host's /proc which cgroups its processes are in.
package proc

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Dir is where a host's /proc is mounted.
type Dir string

// read returns nothing for a file that cannot be read, as when its process has ended.
func (d Dir) read(process, name string) string {
	data, _ := hostfs.ReadFile(filepath.Join(string(d), process, name), hostfs.MaxProcFile)
	return string(data)
}

// SelfIfForeign reports whether d numbers processes otherwise than our own PID namespace does, and if so our number in it.
func (d Dir) SelfIfForeign() (pid int, foreign bool) {
	link, _ := os.Readlink(filepath.Join(string(d), "self"))
	pid, err := strconv.Atoi(link)
	// NSpid has our number in each namespace from that of this /proc down.
	_, numbers, _ := strings.Cut(d.read("self", "status"), "\nNSpid:")
	numbers, _, _ = strings.Cut(numbers, "\n")
	return pid, len(strings.Fields(numbers)) > 1 || err == nil && pid != os.Getpid()
}

// PIDs returns the numbers of all processes, in rising order.
func (d Dir) PIDs() (pids []int) {
	names, _ := hostfs.ReadDir(string(d))
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil {
			pids = append(pids, pid)
		}
	}
	slices.Sort(pids)
	return pids
}

// Cgroups returns the distinct paths in /proc/PID/cgroup, the one that accounts for CPU time first.
func (d Dir) Cgroups(pid int) []string { return ParseCgroups(d.read(strconv.Itoa(pid), "cgroup")) }

// ParseCgroups takes the distinct paths from /proc/PID/cgroup, whose lines read
// "4:cpu,cpuacct:/docker/ID", or "0::/path" for the unified hierarchy.
func ParseCgroups(text string) []string {
	var paths []string
	for _, controller := range []string{"cpuacct", "cpu", "", "memory"} {
		for line := range strings.Lines(text) {
			fields := strings.SplitN(strings.TrimSuffix(line, "\n"), ":", 3)
			if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), controller) {
				continue
			}
			if path := fields[2]; strings.HasPrefix(path, "/") && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}
