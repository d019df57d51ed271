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

// readProcesses lists a container's, or those of a holder that are in none of its containers.
func (s *cgroupSource) readProcesses(f *follower, want Want) (err error) {
	if f.processes, f.listed = (cgroup.Processes{}), want.Processes || want.Network; !f.listed {
		return nil
	}
	var skip func(*cgroup.Group) bool
	if f.IsHolder {
		skip = func(g *cgroup.Group) bool { return s.finder.At(g.Path) != nil }
	}
	f.processes, err = s.reader.Processes(f.Scope.Group, f.stats.CPUTime, skip)
	return err
}
