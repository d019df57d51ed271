package node

import (
	"path/filepath"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/proc"
)

// leaders finds a process in each container, by its number in the host's /proc. A cgroup lists the numbers of our own PID
// namespace. Where those are not the same, as in a pod without hostPID, it searches that /proc instead.
type leaders struct {
	dir     proc.Dir
	foreign bool
	self    int // our own number in dir

	cgroups cgroupReading
	round   uint64
	// search has the result of this round's, and is nil until one is needed.
	search map[*group]int
}

// leader is the process that stands for one container.
type leader struct {
	pid int
	// found is the round of the last search for it. After one that fails, the next waits for twice as many rounds as the last did.
	found, wait uint64
	edits       uint32 // of the cgroup, when the process was last known to be in it
}

// longestWait is the most rounds between two searches for a container that shows no process.
const longestWait = 60

func newLeaders(root string) leaders {
	l := leaders{dir: proc.Dir(filepath.Join(root, "proc"))}
	l.self, l.foreign = l.dir.SelfIfForeign()
	return l
}

func (l *leaders) begin(cgroups cgroupReading) {
	l.cgroups, l.round, l.search = cgroups, cgroups.round, nil
}

// of brings g's leader up to date, and returns its number, or 0 if there is none.
func (l *leaders) of(g *group, known *leader) int {
	if !l.foreign {
		known.pid = g.processes.Leader
		return known.pid
	}
	if g.processes.Leader != 0 { // only our own container's processes have a number in our namespace
		known.pid, known.found = l.self, l.round
		return known.pid
	}
	if edits := g.Scope.Group.Edits; known.pid != 0 && known.edits != edits {
		known.edits = edits
		if in, _ := l.placeOf(known.pid, &groupFinder{cgroups: l.cgroups}); in != g {
			known.pid = 0
		}
	}
	if known.pid == 0 && l.round >= known.found+known.wait {
		known.pid, known.found, known.edits = l.searched()[g], l.round, g.Scope.Group.Edits
		if known.wait = min(max(2*known.wait, 1), longestWait); known.pid != 0 {
			known.wait = 0
		}
	}
	return known.pid
}

// searched returns the lowest number among those nearest the top of each container, which as a rule is its first process's.
func (l *leaders) searched() map[*group]int {
	if l.search == nil {
		l.search = map[*group]int{}
		finder, depths := &groupFinder{cgroups: l.cgroups}, map[*group]int{}
		for _, pid := range l.dir.PIDs() {
			if g, depth := l.placeOf(pid, finder); g != nil && (l.search[g] == 0 || depth < depths[g]) {
				l.search[g], depths[g] = pid, depth
			}
		}
	}
	return l.search
}

func (l *leaders) placeOf(pid int, finder *groupFinder) (g *group, depth int) {
	for _, path := range l.dir.Cgroups(pid) {
		if g, ok := finder.find(path); ok {
			return g, strings.Count(path, "/")
		}
	}
	return nil, 0
}
