package node

import (
	"context"
	"path"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/node/grant"
)

// gpuReading is the devices, and which group uses each.
type gpuReading struct {
	Devices
	usage gpu.Usage[*group]
}

// waitForGPUs takes what the reading under way gives in time.
func waitForGPUs(ctx context.Context, monitor *gpu.Monitor, groups cgroupReading, problems *Problems) gpuReading {
	reading := monitor.Wait(ctx)
	problems.add(reading.Err)
	return gpuReading{Devices{reading, time.Now()}, gpu.Attribute(reading, (&gpuOwners{cgroups: groups}).find)}
}

// usedBy is none for a group that is on no device, and unknown for one that is only on unmeasured devices.
func (r *gpuReading) usedBy(g *group) measure.Opt[float64] {
	if used, measured := r.usage.Used[g]; r.usage.Busy.Known() && (measured || len(r.usage.Uses[g]) == 0) {
		return measure.Some(float64(used))
	}
	return measure.Opt[float64]{}
}

// grantable lists the devices by the names that runtimes use for them.
func (r *gpuReading) grantable() (gpus []grant.GPU) {
	for i := range r.Reading.Devices {
		d := &r.Reading.Devices[i]
		gpus = append(gpus, grant.GPU{
			UUID: d.UUID, Index: d.Index, Minor: d.Minor,
			MIG: d.Parent != "", Profile: d.Profile, MIGIndex: d.MIGIndex, GPUInstance: d.GPUInstance, Cards: float64(d.Size),
		})
	}
	return gpus
}

func (r *gpuReading) statuses() []health.Status {
	statuses := []health.Status{r.driverStatus()}
	if r.ProcessesHidden {
		statuses = append(statuses, health.Status{Source: "gpu_processes", State: health.Unavailable, Remedy: "run the collector in the host's PID namespace (--pid=host, or hostPID: true) to see which container uses each GPU"})
	}
	return statuses
}

func (r *gpuReading) driverStatus() health.Status {
	switch driver := r.Driver; {
	case driver == gpu.DriverAbsent:
		return health.Status{Source: "gpu", State: health.Unavailable, Remedy: "if this host has GPUs, install the NVIDIA driver or set gpu.library_path"}
	case driver == gpu.DriverReleased:
		return health.Status{Source: "gpu", State: health.Unavailable, Remedy: "remove the release file to attach to the driver again"}
	case driver == gpu.DriverFailing, r.Err != nil:
		return health.Status{Source: "gpu", State: health.Failing, Remedy: "the collector's log says what the NVIDIA driver answers"}
	case driver != gpu.DriverAttached:
		return health.Status{Source: "gpu", State: health.Unavailable, Remedy: "wait for the NVIDIA driver to answer"}
	}
	return health.Status{Source: "gpu", State: health.OK}
}

// gpuOwners finds the containers that processes are in, for one sample.
type gpuOwners struct {
	cgroups cgroupReading
	byName  map[string][]*group // by the last element of the path; built on demand
}

func (o *gpuOwners) find(cgroup string) (*group, bool) {
	tail := cgroup
	for strings.HasPrefix(tail, "/../") {
		tail = tail[len("/.."):]
	}
	if tail == cgroup {
		c := o.cgroups.at(cgroup)
		return c, c != nil
	}
	// From a private cgroup namespace, the kernel leaves out the ancestors that the path shares with ours.
	if o.byName == nil {
		o.byName = map[string][]*group{}
		for _, c := range o.cgroups.groups {
			o.byName[path.Base(c.Path)] = append(o.byName[path.Base(c.Path)], c)
		}
	}
	for ; tail != "/"; tail = path.Dir(tail) {
		var matches []*group
		for _, c := range o.byName[path.Base(tail)] {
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
