package grant

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
)

// cardSharing divides each device equally among those who hold it.
type cardSharing struct {
	holders map[platform.GPURef]int
	held    []heldGPU
}

func (s *cardSharing) count(members []Member, gpus []GPU) {
	if s.holders == nil {
		s.holders = map[platform.GPURef]int{}
	}
	clear(s.holders)
	for i := range members {
		held, _ := s.heldBy(&members[i], gpus)
		for _, gpu := range held {
			s.holders[gpu.device]++
		}
	}
}

// part returns a member's grant in cards, of which a MIG instance is a part.
func (s *cardSharing) part(m *Member, gpus []GPU) measure.Opt[float64] {
	held, known := s.heldBy(m, gpus)
	if !known {
		return measure.Opt[float64]{}
	}
	var cards float64
	for _, gpu := range held {
		cards += gpu.cards / float64(s.holders[gpu.device])
	}
	return measure.Some(cards)
}

// heldBy returns what a member holds of the host's GPUs. The next call reuses the result.
func (s *cardSharing) heldBy(m *Member, gpus []GPU) (held []heldGPU, known bool) {
	refs, known := m.GPUs.Get()
	s.held = s.held[:0]
	for _, ref := range refs {
		if s.held, known = resolve(ref, s.held, gpus); !known {
			return nil, false
		}
	}
	return s.held, known
}

// heldGPU is a device under one name, whatever the runtime called it.
type heldGPU struct {
	device platform.GPURef
	cards  float64
}

// resolve appends the devices that ref names. A card counts without the
// driver's list, but "all" and the size of an instance are unknown without it.
func resolve(ref platform.GPURef, held []heldGPU, gpus []GPU) (_ []heldGPU, known bool) {
	// A scheduler's order is NVML's as a rule. Where it is not, its own jobs still add up. MIG instances shift its numbers.
	if ref.By == platform.ByID && ref.ID == platform.SchedulerOrder && !slices.ContainsFunc(gpus, func(gpu GPU) bool { return gpu.MIG }) {
		ref = platform.GPURef{By: platform.ByIndex, Number: ref.Number}
	}
	for _, gpu := range gpus {
		if !names(ref, gpu) {
			continue
		}
		found := gpu.counted(gpus)
		known = found.cards > 0
		// Whoever holds a card shares each of its instances with those who hold that.
		for _, part := range gpus {
			if !gpu.MIG && part.MIG && part.Index == gpu.Index && part.Cards > 0 {
				held = append(held, heldGPU{platform.GPURef{ID: part.UUID}, part.Cards})
				found.cards -= part.Cards
			}
		}
		if ref.By == platform.MIGByProfile {
			found.device = ref
		}
		if held = append(held, found); ref.By != platform.AllGPUs {
			return held, known
		}
	}
	if ref.By < platform.AllGPUs {
		return append(held, heldGPU{ref, 1}), true
	}
	return held, known
}

func names(ref platform.GPURef, gpu GPU) bool {
	if gpu.MIG != (ref.By > platform.AllGPUs) {
		return false
	}
	switch ref.By {
	case platform.ByID, platform.MIGByID:
		return ref.ID == gpu.UUID
	case platform.ByIndex:
		return ref.Number == gpu.Index
	case platform.ByMinor:
		return measure.Some(ref.Number) == gpu.Minor
	case platform.MIGByIndex:
		return ref.Number == gpu.Index && ref.Instance == gpu.MIGIndex
	case platform.MIGByGPUInstance:
		return measure.Some(ref.Number) == gpu.Minor && measure.Some(ref.Instance) == gpu.GPUInstance
	case platform.MIGByProfile:
		return ref.Profile == platform.MIGProfileIn(gpu.Profile)
	}
	return true
}

// counted returns the device that gpu counts as. Compute instances share their GPU instance.
func (gpu GPU) counted(gpus []GPU) heldGPU {
	if !gpu.MIG {
		return heldGPU{platform.GPURef{ID: gpu.UUID}, 1}
	}
	for _, other := range gpus {
		if other.Cards > gpu.Cards && other.Index == gpu.Index && other.GPUInstance.Known() && other.GPUInstance == gpu.GPUInstance {
			gpu = other
		}
	}
	return heldGPU{platform.GPURef{ID: gpu.UUID}, gpu.Cards}
}

// GPU is one of the host's cards or MIG instances, by each of the names that runtimes use for it.
type GPU struct {
	UUID string
	// An instance has the Index and Minor of its card.
	Index int
	Minor measure.Opt[int]

	// The rest is for an instance.
	MIG         bool
	Profile     string // such as 1g.10gb
	MIGIndex    int
	GPUInstance measure.Opt[int]
	// Cards is its part of the card. Of those in one GPU instance, only one has it.
	Cards float64
}
