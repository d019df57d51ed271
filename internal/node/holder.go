package node

import (
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/node/grant"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// holder is a pod or task in one sample.
type holder struct {
	discover.Holder
	lookup.Description
	// groups are its own cgroups, and members its containers but for leftovers.
	groups  []*group
	members []member
	// settings are those of its own cgroup.
	settings platform.Cgroup
	// occupancy is that of the liveliest of its cgroups and its containers'.
	occupancy cgroup.Occupancy
	// since is when it was last sampled, or began. It is zero if the holder has no remainder.
	since time.Time
}

// member is a container that counts.
type member struct {
	*group
	facts    *platform.Facts
	presence presence
}

// reset starts a sample, and keeps the buffers.
func (h *holder) reset(found discover.Holder) {
	clear(h.groups)
	clear(h.members)
	*h = holder{Holder: found, groups: h.groups[:0], members: h.members[:0], occupancy: cgroup.Vacant}
}

func (h *holder) note(g *group) {
	h.occupancy = min(h.occupancy, g.stats.Occupancy)
	if g.IsHolder {
		if h.groups = append(h.groups, g); g.Path == h.Path {
			h.settings = g.settings
		}
	}
}

// released reports whether the scheduler has taken its grant back. A nil holder has not been.
func (h *holder) released() bool { return h != nil && h.Facts.Standing == platform.Released }

// alive reports whether it counts: it is held, or something runs in it.
func (h *holder) alive() bool {
	return h.Facts.Standing == platform.Held || h.occupancy == cgroup.Occupied || h.occupancy == cgroup.Quiet && !h.released()
}

// hasContainers reports whether any of its own containers, other than a sandbox, counts.
func (h *holder) hasContainers() bool {
	return slices.ContainsFunc(h.members, func(m member) bool { return !m.Guest && !m.facts.Sandbox })
}

// runsContainers reports whether any of its containers, other than a sandbox, has its work in its own cgroup.
func (h *holder) runsContainers() bool {
	return slices.ContainsFunc(h.members, func(m member) bool { return m.presence == running && !m.facts.Sandbox })
}

// runsInSandbox reports whether its work runs in its sandbox, as under gVisor. A pause container has under 1 MiB.
func (h *holder) runsInSandbox() bool {
	const least = measure.Bytes(8 << 20)
	return !h.runsContainers() && slices.ContainsFunc(h.members, func(m member) bool { return m.presence == running && m.stats.WorkingSet.Or(0) >= least })
}

// claim returns its whole grant, and the GPUs of those of its containers that do not run.
func (h *holder) claim() (m grant.Member) {
	if m.Role = grant.Remainder; h.released() {
		m.Release()
		return m
	}
	m.Own = h.Platform.Holders.Grant(&h.Identity, &h.settings, h.Facts)
	if byName, ok := h.Facts.ContainerGPUs.Get(); ok {
		var idle []platform.GPURef
		for name, gpus := range byName {
			if !slices.ContainsFunc(h.members, func(m member) bool { return m.facts.Container == name && m.facts.GPUs.Known() }) {
				idle = append(idle, gpus...)
			}
		}
		m.GPUs = measure.Some(idle)
	}
	return m
}
