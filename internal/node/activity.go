package node

import (
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
)

// readDisks counts each stack of devices at its top.
func (s *cgroupSource) readDisks(f *follower, want Want) error {
	if f.disks = (measure.Opt[[]Disk]{}); !want.DiskBytes && !want.DiskOperations {
		return nil
	}
	reading, err := s.reader.Disks(f.Scope.Group, want.Want)
	if uses, ok := reading.Get(); ok {
		uses = s.devices.Topmost(uses)
		disks := make([]Disk, len(uses))
		for i, use := range uses {
			disks[i] = Disk{Name: s.devices.Name(use.Device), Totals: use.IO}
		}
		f.disks = measure.Some(f.diskLog.advance(disks, f.started, f.stats.At))
	}
	return err
}

// readProcesses lists them if their number is wanted. For the network's sake alone, that is put off until it needs one.
func (s *cgroupSource) readProcesses(f *follower, want Want) (err error) {
	f.processes, f.counted, f.networked = cgroup.Processes{}, want.Processes, want.Network
	if f.stirred = want.Network && s.reader.Stirred(f.Scope.Group, f.stats.CPUTime); f.counted {
		f.processes, err = s.list(&f.group)
	}
	return err
}

// list returns a container's processes, or those of a holder that are in none of its containers.
func (s *cgroupSource) list(g *group) (cgroup.Processes, error) {
	var skip func(*cgroup.Group) bool
	if g.IsHolder {
		skip = func(child *cgroup.Group) bool { return s.finder.At(child.Path) != nil }
	}
	return s.reader.Processes(g.Scope.Group, g.stats.CPUTime, skip)
}
