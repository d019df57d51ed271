package node

import (
	"path"
	"strings"
)

// groupFinder finds the containers that processes are in, for one sample.
type groupFinder struct {
	cgroups cgroupReading
	byName  map[string][]*group // by the last element of the path; built on demand
}

func (f *groupFinder) find(cgroup string) (*group, bool) {
	tail := cgroup
	for strings.HasPrefix(tail, "/../") {
		tail = tail[len("/.."):]
	}
	if tail == cgroup {
		c := f.cgroups.at(cgroup)
		return c, c != nil
	}
	// From a private cgroup namespace, the kernel leaves out the ancestors that the path shares with ours.
	if f.byName == nil {
		f.byName = map[string][]*group{}
		for _, c := range f.cgroups.groups {
			f.byName[path.Base(c.Path)] = append(f.byName[path.Base(c.Path)], c)
		}
	}
	for ; tail != "/"; tail = path.Dir(tail) {
		var matches []*group
		for _, c := range f.byName[path.Base(tail)] {
			if strings.HasSuffix(c.Path, tail) {
				matches = append(matches, c)
			}
		}
		if len(matches) > 0 {
			return matches[0], len(matches) == 1
		}
	}
	return nil, false
}
