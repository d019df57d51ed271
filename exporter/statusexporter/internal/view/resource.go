package view

import "github.com/otel-headroom/headroom/semconv"

const (
	cpu, vcore  = semconv.ResourceTypeCPU, semconv.ResourceTypeVCore
	memory, gpu = semconv.ResourceTypeMemory, semconv.ResourceTypeGPU
)

// Resource is the figures of one resource type.
type Resource struct {
	Capacity, Allocated, Used Amount

	// Only schedulers have these.
	Unavailable, LargestFree Amount
	// These include the partition's nodes that count in another, and those that take no work.
	WholeCapacity, WholeAllocated Amount

	// Only hosts have these, but for System, which goes with the use that they lend to a scheduler.
	Allocatable, System Amount
	// Ungranted counts the containers whose grant is unknown, and Unmeasured the hosts that lack capacity or use.
	Ungranted, Unmeasured int
}

func newResource(name string) Resource {
	none := Amount{Resource: name}
	return Resource{Capacity: none, Allocated: none, Used: none, Allocatable: none, System: none}
}

// Overlaps reports whether the partition has more nodes than those that count in it.
func (r Resource) Overlaps() bool {
	return r.WholeCapacity.Or(0) > r.Capacity.Or(0)+r.Unavailable.Or(0)
}

// Withheld reports whether a part of the capacity is not offered to containers.
func (r Resource) Withheld() bool {
	return r.Allocatable.Known() && !r.Allocatable.AtLeast && r.Allocatable.Or(0) < r.Capacity.Or(0)
}

// Full returns the share that is allocated of what containers may have.
func (r Resource) Full() Share {
	if r.Withheld() {
		return r.Allocated.Of(r.Allocatable)
	}
	return r.Allocated.Of(r.Capacity)
}

// InUse returns the use of containers and of all else.
func (r Resource) InUse() Amount {
	all := r.Used
	if r.System.Positive() {
		all.AtLeast = all.AtLeast || !all.Known() || r.System.AtLeast
		all.add(r.System.reading)
	}
	return all
}

// Crowded reports whether so much runs outside containers that their use alone would mislead.
func (r Resource) Crowded() bool {
	return r.System.Of(r.Capacity).Or(0) >= 0.5 || r.InUse().Of(r.Capacity).High() && !r.Used.Of(r.Capacity).High()
}

// weight is the greater of the shares that are allocated and in use.
func (r Resource) weight() float64 { return max(r.Full().Or(0), r.InUse().Of(r.Capacity).Or(0)) }

// Absent reports whether there is known to be none of the resource.
func (r Resource) Absent() bool {
	return r.Capacity.Known() && !r.Capacity.AtLeast && !r.Capacity.Positive() && !r.Allocated.Positive() && !r.Used.Positive() && !r.Unavailable.Positive() && !r.WholeCapacity.Positive()
}

func byResource(a, b Resource) int { return byResourceType(a.Capacity.Resource, b.Capacity.Resource) }
