package recording

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Group is one cgroup of a [Scene], with its own use alone.
type Group struct {
	// Memory is its working set, and Cache its inactive page cache, in bytes.
	Memory, Cache float64
	Seconds       float64
	// Empty says that it has no process of its own.
	Empty bool
	// Only limits it to some v1 hierarchies.
	Only []string
	// Files are laid over those that the kernel shows for a group with no limits.
	Files map[string]string
}

// Scene lays cgroups over a host, and adds their use to their ancestors and to the host, as a kernel would.
type Scene struct {
	host          *Host
	v1            bool
	meminfo, stat string // the host's own
	written       map[string]string
}

// NewScene takes the host as it is now for one with no containers.
func NewScene(h *Host) *Scene {
	h.t.Helper()
	_, err := os.Stat(filepath.Join(h.Root, "sys/fs/cgroup/memory"))
	return &Scene{host: h, v1: err == nil, meminfo: h.Read("proc/meminfo"), stat: h.Read("proc/stat"), written: map[string]string{}}
}

// Outside is what a host has beside its groups.
type Outside struct {
	Seconds float64
	// Meminfo is added to the numbers in proc/meminfo.
	Meminfo map[string]float64
}

// subtree is the use at and below one path.
type subtree struct {
	memory, cache, seconds float64
	populated              bool
	hierarchies            map[string]bool
}

// Show writes the groups, by path below the root, which is ".". It does not remove any.
func (s *Scene) Show(groups map[string]Group, outside Outside) {
	s.host.t.Helper()
	totals := map[string]*subtree{".": {hierarchies: map[string]bool{}}}
	for name, g := range groups {
		for done := false; !done; name, done = path.Dir(name), name == "." {
			if totals[name] == nil {
				totals[name] = &subtree{hierarchies: map[string]bool{}}
			}
			t := totals[name]
			t.memory, t.cache, t.seconds, t.populated = t.memory+g.Memory, t.cache+g.Cache, t.seconds+g.Seconds, t.populated || !g.Empty
			for _, h := range []string{"", "cpu,cpuacct", "memory", "cpuset"} {
				t.hierarchies[h] = t.hierarchies[h] || g.Only == nil || slices.Contains(g.Only, h)
			}
		}
	}
	for name, total := range totals {
		g, listed := groups[name]
		for hierarchy, files := range s.filesOf(total, listed && !g.Empty) {
			if name == "." { // the root keeps its own files
				maps.DeleteFunc(files, func(file, _ string) bool { return file != "cpuacct.usage" && (s.v1 || file != "cpu.stat") })
			}
			for file, text := range g.Files {
				if _, ok := files[file]; ok || !s.v1 {
					files[file] = text
				}
			}
			for file, text := range files {
				if total.hierarchies[hierarchy] {
					s.write(path.Join("sys/fs/cgroup", hierarchy, name, file), text+"\n")
				}
			}
		}
	}
	s.showHost(totals["."], outside)
}

// Remove deletes a group and all below it, on a v2 host.
func (s *Scene) Remove(group string) {
	dir := path.Join("sys/fs/cgroup", group)
	s.host.Remove(dir)
	maps.DeleteFunc(s.written, func(name, _ string) bool { return strings.HasPrefix(name, dir+"/") })
}

func (s *Scene) write(name, text string) {
	if s.written[name] != text {
		s.written[name] = text
		s.host.Write(name, text)
	}
}

func (s *Scene) filesOf(t *subtree, hasProcess bool) map[string]map[string]string {
	whole := func(n float64) string { return strconv.FormatFloat(n, 'f', 0, 64) }
	procs, usage := map[bool]string{true: "4242"}[hasProcess], whole(t.memory+t.cache)
	if s.v1 {
		return map[string]map[string]string{
			"cpu,cpuacct": {
				"cgroup.procs": procs, "cpuacct.usage": whole(t.seconds * 1e9), "cpu.stat": "throttled_time 0",
				"cpu.shares": "1024", "cpu.cfs_quota_us": "-1", "cpu.cfs_period_us": "100000",
			},
			"memory": {
				"cgroup.procs": procs, "memory.usage_in_bytes": usage, "memory.stat": "total_rss " + whole(t.memory) + "\ntotal_inactive_file " + whole(t.cache),
				"memory.limit_in_bytes": "9223372036854771712", "memory.soft_limit_in_bytes": "9223372036854771712",
			},
			"cpuset": {"cgroup.procs": procs, "cpuset.cpus": "0-3", "cpuset.effective_cpus": "0-3"},
		}
	}
	return map[string]map[string]string{"": {
		"cgroup.events": "populated " + map[bool]string{false: "0", true: "1"}[t.populated], "cpu.stat": "usage_usec " + whole(t.seconds*1e6),
		"cpu.max": "max 100000", "cpu.weight": "100", "memory.max": "max",
		"memory.current": usage, "memory.stat": "anon " + whole(t.memory) + "\ninactive_file " + whole(t.cache),
	}}
}

var keyedNumber = regexp.MustCompile(`(?m)^([^\s:]+)(:? +)(\d+)`)

func (s *Scene) showHost(all *subtree, outside Outside) {
	added := func(text string, more ...map[string]float64) string {
		return keyedNumber.ReplaceAllStringFunc(text, func(line string) string {
			m := keyedNumber.FindStringSubmatch(line)
			n, _ := strconv.ParseFloat(m[3], 64)
			for _, by := range more {
				n += by[m[1]]
			}
			return fmt.Sprintf("%s%s%.0f", m[1], m[2], n)
		})
	}
	s.write("proc/meminfo", added(s.meminfo, outside.Meminfo, map[string]float64{"MemFree": -(all.memory + all.cache) / 1024, "Inactive(file)": all.cache / 1024}))
	s.write("proc/stat", added(s.stat, map[string]float64{"cpu": (all.seconds + outside.Seconds) * 100}))
}
