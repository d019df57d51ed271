package docker

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// hostConfig is the part of Docker's HostConfig that the cgroup does not show.
type hostConfig struct {
	Runtime           string
	MemoryReservation int64
	CPUShares         int64
	Devices           []struct{ PathOnHost string }
	DeviceRequests    []struct {
		Driver       string
		Count        int
		DeviceIDs    []string
		Capabilities [][]string
	}
}

func (h hostConfig) complete(f *platform.Facts) {
	f.Progress = platform.Complete
	if h.MemoryReservation > 0 {
		f.Granted.Memory = measure.Some(measure.Bytes(h.MemoryReservation))
	}
	if h.CPUShares > 0 {
		f.Shares = measure.Some(uint64(h.CPUShares))
	}
	// NVIDIA's runtime takes GPUs from the environment, where images ask for all by default.
	if gpus := h.gpus(); len(gpus) > 0 || !strings.Contains(h.Runtime, "nvidia") {
		f.GPUs = measure.Some(gpus)
	}
}

func (h hostConfig) gpus() []platform.GPURef {
	var gpus []platform.GPURef
	for _, d := range h.Devices {
		if minor, ok := platform.NumberAfter(d.PathOnHost, "/dev/nvidia"); ok {
			gpus = append(gpus, platform.GPURef{By: platform.ByMinor, Number: minor})
		}
	}
	for _, r := range h.DeviceRequests {
		if r.Driver == "cdi" {
			for _, device := range r.DeviceIDs {
				if id, ok := strings.CutPrefix(device, "nvidia.com/gpu="); ok {
					gpus = append(gpus, platform.ParseGPUID(id))
				}
			}
			continue
		}
		if r.Driver != "nvidia" && (r.Driver != "" || !slices.Contains(slices.Concat(r.Capabilities...), "gpu")) {
			continue
		}
		for _, id := range r.DeviceIDs {
			gpus = append(gpus, platform.ParseGPUID(id))
		}
		if r.Count < 0 {
			gpus = append(gpus, platform.GPURef{By: platform.AllGPUs})
		}
		// Docker does not schedule: a count of n always gets the first n.
		for index := range min(r.Count, platform.MaxGPUs) {
			gpus = append(gpus, platform.GPURef{By: platform.ByIndex, Number: index})
		}
	}
	if all := (platform.GPURef{By: platform.AllGPUs}); slices.Contains(gpus, all) {
		return []platform.GPURef{all} // naming one of them again gives no larger share of it
	}
	return gpus
}
