package lookup

import (
	"cmp"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// sharing divides pods' grants and GPUs among the containers that hold them.
// Its buffers are reused, so that a scrape allocates nothing.
type sharing struct {
	claims  []claim
	pods    map[string]podPools
	holders map[gpuRef]int
	held    []heldGPU
}

func newSharing() sharing {
	return sharing{pods: map[string]podPools{}, holders: map[gpuRef]int{}}
}

// grant sets each container's Grants. entries are in the same order.
func (s *sharing) grant(containers []Container, entries []*entry, gpus []GPU) {
	s.claims = s.claims[:0]
	clear(s.pods)
	clear(s.holders)
	for i, e := range entries {
		cl := claimOf(&containers[i], e)
		s.claims = append(s.claims, cl)
		if cl.ceiling != (Limits{}) {
			pod := s.pods[e.pod]
			pod.cpu.add(cl.own.CPU)
			pod.memory.add(cl.own.Memory)
			s.pods[e.pod] = pod
		}
		held, _ := s.heldGPUs(e, gpus)
		for _, gpu := range held {
			s.holders[gpu.device]++
		}
	}

	for i, e := range entries {
		c, cl := &containers[i], s.claims[i]
		c.Grants = Grants{CPU: cl.own.CPU, Memory: cl.own.Memory}
		if cl.ceiling != (Limits{}) {
			pod := s.pods[e.pod]
			c.Grants.CPU = pod.cpu.part(cl.own.CPU, cl.ceiling.CPU, cl.pooled)
			c.Grants.Memory = pod.memory.part(cl.own.Memory, cl.ceiling.Memory, cl.pooled)
		}
		if c.Identity.Runtime == workload.YARN {
			c.Grants.VCores = cmp.Or(e.merged.vcores, yarnVCores(c.Cgroup))
		}
		if held, ok := s.heldGPUs(e, gpus); ok {
			var cards float64
			for _, gpu := range held {
				cards += gpu.cards / float64(s.holders[gpu.device])
			}
			c.Grants.GPUs = measure.Some(cards)
		}
	}
}

// heldGPUs returns what the container holds of the host's GPUs. The next call reuses the result.
func (s *sharing) heldGPUs(e *entry, gpus []GPU) (held []heldGPU, known bool) {
	refs, known := e.merged.gpus.Get()
	s.held = s.held[:0]
	for _, ref := range refs {
		if s.held, known = ref.resolve(s.held, gpus); !known {
			return nil, false
		}
	}
	return s.held, known || e.merged.Sandbox
}

type podPools struct {
	cpu    pool[measure.CPUs]
	memory pool[measure.Bytes]
}

// pool totals one resource over a pod's containers.
type pool[T measure.CPUs | measure.Bytes] struct {
	claimed   float64
	unclaimed int // containers with no grant of their own
}

func (p *pool[T]) add(own measure.Opt[T]) {
	p.claimed += float64(own.Or(0))
	if !own.Known() {
		p.unclaimed++
	}
}

// part returns one container's grant, such that the pod's containers together stay within ceiling.
func (p pool[T]) part(own, ceiling measure.Opt[T], pooled bool) measure.Opt[T] {
	most := float64(ceiling.Or(0))
	switch {
	case !ceiling.Known():
		return own
	case !own.Known() && pooled:
		return measure.Some(T(max(most-p.claimed, 0) / float64(p.unclaimed)))
	case own.Known() && p.claimed > most*(1+1e-9): // 0.1 + 0.2 is not over 0.3
		return measure.Some(T(float64(own.Or(0)) / p.claimed * most))
	}
	return own
}
