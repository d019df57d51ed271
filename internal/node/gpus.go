package node

import (
	"context"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/node/grant"
	"github.com/otel-headroom/headroom/internal/platform"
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
	return gpuReading{Devices{reading, time.Now()}, gpu.Attribute(reading, (&groupFinder{cgroups: groups}).find)}
}

// usedBy is none for a group that is on no device, and unknown for one that is only on unmeasured devices.
func (r *gpuReading) usedBy(g *group) measure.Opt[float64] {
	if used, measured := r.usage.Used[g]; r.usage.Busy.Known() && (measured || len(r.usage.Uses[g]) == 0) {
		return measure.Some(float64(used))
	}
	return measure.Opt[float64]{}
}

// grantable lists the devices by the names that runtimes use for them, vendor by vendor.
func (r *gpuReading) grantable() (gpus []grant.GPU) {
	for _, driver := range r.Drivers {
		add := func(id *gpu.Identity) {
			if id.Vendor == driver.Vendor {
				gpus = append(gpus, grantableAs(id))
			}
		}
		for i := range r.Reading.Devices {
			add(&r.Reading.Devices[i].Identity)
		}
		for i := range r.Uncounted {
			add(&r.Uncounted[i])
		}
		if !driver.AllNamed {
			gpus = append(gpus, grant.GPU{Vendor: platform.GPUVendor(driver.Vendor), Opaque: true})
		}
	}
	return gpus
}

func grantableAs(id *gpu.Identity) grant.GPU {
	isInstance, inPartitions := id.Parent != "", id.ComputePartition != ""
	return grant.GPU{
		UUID: id.UUID, Vendor: platform.GPUVendor(id.Vendor), Index: id.Index, Minor: id.Minor, DeviceFile: id.DeviceFile, SysfsName: id.SysfsName,
		Memory: id.Memory, Uncounted: id.Uncounted, Opaque: id.Opaque,
		MIG: isInstance && !inPartitions, Partition: isInstance && inPartitions, Profile: id.Profile, Slot: id.Slot, GPUInstance: id.GPUInstance, Cards: float64(id.Part),
	}
}

// devicesOf returns the UUIDs of the devices that a group's processes are on.
func (r *gpuReading) devicesOf(g *group) (uuids []string) {
	for _, use := range r.usage.Uses[g] {
		uuids = append(uuids, use.Device.UUID)
	}
	return uuids
}
