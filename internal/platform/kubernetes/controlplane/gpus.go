package controlplane

import (
	"math"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	cpu, memory, gpu = semconv.ResourceTypeCPU, semconv.ResourceTypeMemory, semconv.ResourceTypeGPU

	nvidiaGPU, nvidiaShared, amdGPU = "nvidia.com/gpu", "nvidia.com/gpu.shared", "amd.com/gpu"
)

// unit says that per of a Kubernetes resource make one of a resource type of ours.
type unit struct {
	kind string
	per  float64
}

// units holds the unit of each GPU resource that some nodes offer.
type units map[string]unit

// unknownUnits are for a cluster whose nodes cannot be seen. They make every amount of GPUs unknown.
func unknownUnits() units {
	return units{nvidiaGPU: {gpu, math.NaN()}, nvidiaShared: {gpu, math.NaN()}, amdGPU: {gpu, math.NaN()}}
}

// of returns a resource's unit. With no label to say otherwise, a vendor's GPU is a whole card.
func (u units) of(resource string) unit {
	if known, ok := u[resource]; ok {
		return known
	}
	if resource == nvidiaGPU || resource == amdGPU || strings.HasPrefix(resource, "amd.com/spx_") {
		return unit{gpu, 1}
	}
	return unit{resource, 1}
}

// addTo adds an amount of a resource to the sum of its type.
func (u units) addTo(sums map[string]float64, resource string, amount float64) {
	one := u.of(resource)
	sums[one.kind] += amount / one.per
}

// convert returns amounts by our resource types.
func (u units) convert(amounts podspec.Amounts) map[string]float64 {
	sums := make(map[string]float64, len(amounts))
	for resource, amount := range amounts {
		u.addTo(sums, resource, amount)
	}
	return sums
}

// include widens u to cover more nodes. Where nodes differ, a request counts as the most that it could get.
func (u units) include(more units) {
	for resource, theirs := range more {
		switch ours, ok := u[resource]; {
		case !ok, theirs.kind == gpu && ours.kind != gpu:
			u[resource] = theirs
		case ours.kind == theirs.kind:
			u[resource] = unit{ours.kind, min(ours.per, theirs.per)}
		case ours.kind != gpu:
			u[resource] = unit{resource, 1}
		}
	}
}

// unitsOf reads the labels of NVIDIA's feature discovery, AMD's labeller and GKE. has is the node's capacity, unhealthy devices included.
func unitsOf(labels map[string]string, has podspec.Amounts) units {
	var u units
	for resource, n := range has {
		one := units(nil).of(resource)
		switch {
		case resource == amdGPU:
			if mode := strings.ToLower(labels["amd.com/compute-memory-partition"]); mode != "" && !strings.HasPrefix(mode, "spx") {
				one.kind = "amd.com/" + mode
			}
		case resource == nvidiaGPU && has[nvidiaShared] > 0: // the replicas have the other name
		case strings.HasPrefix(resource, "nvidia.com/"):
			one = nvidiaUnit(labels, resource, n)
		default:
			continue
		}
		if u == nil {
			u = units{}
		}
		// When a device plugin goes, its resource drops to 0, and pods go on holding replicas.
		if n > 0 || one != units(nil).of(resource) {
			u[resource] = one
		}
	}
	return u
}

func nvidiaUnit(labels map[string]string, resource string, n float64) unit {
	base, renamed := strings.CutSuffix(resource, ".shared")
	number := func(key string) float64 {
		v, _ := strconv.ParseUint(labels[key], 10, 16)
		return float64(v)
	}
	product, shared := strings.CutSuffix(labels[base+".product"], "-SHARED")
	one, devices := units(nil).of(base), number(base+".count")
	one.per = number(base + ".replicas")
	if base == nvidiaGPU {
		one.per = max(one.per, number("cloud.google.com/gke-max-shared-clients-per-gpu"))
		shared = shared || labels["cloud.google.com/gke-gpu-sharing-strategy"] != ""
		if _, profile, ok := strings.Cut(product, "-MIG-"); ok {
			one.kind = "nvidia.com/mig-" + profile
		} else if profile := labels["cloud.google.com/gke-gpu-partition-size"]; profile != "" {
			one.kind = "nvidia.com/mig-" + profile
		}
	}
	switch {
	case n > 0 && n == devices && !renamed: // the labels are ahead of the device plugin, or behind it
		one.per = 1
	case one.per > 1:
	case renamed || shared:
		one = unit{base + ".shared", 1} // of how many devices is not known
	default:
		one.per = 1
	}
	return one
}
