package node

import (
	"path/filepath"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/proc"
)

// leaders finds a process in each container, by its number in the host's /proc. A cgroup lists the numbers of our own PID
// namespace. Where those are not the same, as in a pod without hostPID, it searches that /proc instead.
type leaders struct {
	dir     proc.Dir
	foreign bool
	self    int // our own number in dir

	cgroups  cgroupReading
	problems *Problems
	round    uint64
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

func (l *leaders) begin(cgroups cgroupReading, problems *Problems) {
	l.cgroups, l.problems, l.round, l.search = cgroups, problems, cgroups.round, nil
}

func (l *leaders) processesOf(g *group) cgroup.Processes {
	if g.counted {
		return g.processes
	}
	processes, err := l.cgroups.list(g)
	l.problems.add(err)
	return processes
}

// of returns the number of g's leader, or 0 if there is none. Unless it was found in this round, the
// caller must check that it is still the same process, and if not, set its number to 0 and ask again.
func (l *leaders) of(g *group, known *leader) int {
	edits := g.Scope.Group.Edits
	due := known.edits != edits
	switch known.edits = edits; {
	case !l.foreign && (known.pid == 0 || due || g.counted):
		known.pid, known.found = l.processesOf(g).Leader, l.round
	case known.pid == 0 && l.processesOf(g).Leader != 0: // only our own container's processes have a number in our namespace
		known.pid, known.found = l.self, l.round
	case known.pid == 0:
		l.find(g, known)
	case due && known.pid != l.self:
		if in, _ := l.placeOf(known.pid, &groupFinder{cgroups: l.cgroups}); in != g {
			l.find(g, known)
		}
	}
	return known.pid
}

func (l *leaders) find(g *group, known *leader) {
	if known.pid = 0; l.round >= known.found+known.wait {
		known.pid, known.found = l.searched()[g], l.round
		if known.wait = min(max(2*known.wait, 1), longestWait); known.pid != 0 {
			known.wait = 0
		}
	}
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
