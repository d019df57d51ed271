package lookup

import (
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// gpuRef is a card or a MIG instance as a runtime names it.
type gpuRef struct {
	by               gpuNaming
	id, profile      string
	number, instance int
}

// slurmOrder is the id of a device that is known by its number among those that Slurm manages.
const slurmOrder = "slurm"

type gpuNaming int

const (
	byID    gpuNaming = iota // id is a card's UUID, or with number, any other name for one card
	byIndex                  // number
	byMinor                  // number
	allGPUs

	migByID          // id
	migByIndex       // number is the card's index, and instance its MIG index
	migByGPUInstance // number is the card's minor number
	migByProfile     // id and number name the instance, and profile gives its size
)

// parseGPUID parses the ids that Docker and the device plugins use, and drops
// the replica: UUID::3 from NVIDIA's plugin, nvidia0/vgpu3 from GKE's.
func parseGPUID(id string) gpuRef {
	id, _, _ = strings.Cut(id, "::")
	id, _, _ = strings.Cut(id, "/vgpu")
	for _, form := range []struct {
		prefix, separator string
		card, mig         gpuNaming
	}{{"", ":", byIndex, migByIndex}, {"nvidia", "/gi", byMinor, migByGPUInstance}} {
		card, part, isMIG := strings.Cut(id, form.separator)
		number, ok := numberAfter(card, form.prefix)
		instance, instanceOK := numberAfter(part, "")
		if ok && !isMIG {
			return gpuRef{by: form.card, number: number}
		} else if ok && instanceOK {
			return gpuRef{by: form.mig, number: number, instance: instance}
		}
	}
	switch {
	case id == "all":
		return gpuRef{by: allGPUs}
	case strings.HasPrefix(id, "MIG-"):
		return gpuRef{by: migByID, id: id}
	}
	return gpuRef{id: id}
}

// heldGPU is a device under one name, whatever the runtime called it.
type heldGPU struct {
	device gpuRef
	cards  float64
}

// resolve appends the devices that ref names. A card counts without the
// driver's list, but "all" and the size of an instance are unknown without it.
func (ref gpuRef) resolve(held []heldGPU, gpus []GPU) (_ []heldGPU, known bool) {
	// Slurm's order is NVML's as a rule. Where it is not, Slurm's own jobs still add up. MIG instances shift its numbers.
	if ref.by == byID && ref.id == slurmOrder && !slices.ContainsFunc(gpus, func(gpu GPU) bool { return gpu.MIG }) {
		ref = gpuRef{by: byIndex, number: ref.number}
	}
	for _, gpu := range gpus {
		if !ref.names(gpu) {
			continue
		}
		found := gpu.counted(gpus)
		known = found.cards > 0
		// Whoever holds a card shares each of its instances with those who hold that.
		for _, part := range gpus {
			if !gpu.MIG && part.MIG && part.Index == gpu.Index && part.Cards > 0 {
				held = append(held, heldGPU{gpuRef{id: part.UUID}, part.Cards})
				found.cards -= part.Cards
			}
		}
		if ref.by == migByProfile {
			found.device = ref
		}
		if held = append(held, found); ref.by != allGPUs {
			return held, known
		}
	}
	if ref.by < allGPUs {
		return append(held, heldGPU{ref, 1}), true
	}
	return held, known
}

func (ref gpuRef) names(gpu GPU) bool {
	if gpu.MIG != (ref.by > allGPUs) {
		return false
	}
	switch ref.by {
	case byID, migByID:
		return ref.id == gpu.UUID
	case byIndex:
		return ref.number == gpu.Index
	case byMinor:
		return measure.Some(ref.number) == gpu.Minor
	case migByIndex:
		return ref.number == gpu.Index && ref.instance == gpu.MIGIndex
	case migByGPUInstance:
		return measure.Some(ref.number) == gpu.Minor && measure.Some(ref.instance) == gpu.GPUInstance
	case migByProfile:
		return ref.profile == migProfile.FindString(gpu.Profile) // 1g.10gb+me has the size of 1g.10gb
	}
	return true
}

// counted returns the device that gpu counts as. Compute instances share their GPU instance.
func (gpu GPU) counted(gpus []GPU) heldGPU {
	if !gpu.MIG {
		return heldGPU{gpuRef{id: gpu.UUID}, 1}
	}
	for _, other := range gpus {
		if other.Cards > gpu.Cards && other.Index == gpu.Index && other.GPUInstance.Known() && other.GPUInstance == gpu.GPUInstance {
			gpu = other
		}
	}
	return heldGPU{gpuRef{id: gpu.UUID}, gpu.Cards}
}
