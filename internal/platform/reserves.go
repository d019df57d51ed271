package platform

import (
	"context"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Reserves tells what a platform keeps from its containers.
type Reserves struct {
	// Read runs beside the samples, at each Interval, or after Retry if it failed.
	Read            func(context.Context) (Reservation, error)
	Interval, Retry time.Duration

	// IsPool, if set, recognises the cgroup that holds all the platform's containers. Nothing is reserved on a host without it.
	IsPool func(Place) bool
	// FromPool returns what that cgroup's settings give away.
	FromPool func(*Cgroup) Reservation
}

// Reservation is one account of what is kept from containers. The zero Reservation keeps nothing.
type Reservation struct {
	CPUs   measure.CPUs
	Memory measure.Bytes
	// MemoryShare of the host's memory is kept as well, and so is the pool of huge pages if HugePages is set.
	MemoryShare measure.Ratio
	HugePages   bool
	// Most is the most that is offered, whatever the host has.
	Most Limits
	// CPUError is how far Most.CPU may be from the truth.
	CPUError measure.CPUs
}
