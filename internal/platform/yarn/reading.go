// Package yarn reads a Hadoop YARN ResourceManager's REST and JMX interfaces.
// It returns plain values, in Headroom's names and units.
package yarn

import (
	"math"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Reading is what the active ResourceManager said at one time. What it did not
// say, or could not be asked, is left out.
type Reading struct {
	// ActiveSince is when this ResourceManager last became active, by its own
	// clock. Its event counts start again then. It is zero if unknown.
	ActiveSince time.Time

	Partitions map[string]*Partition
	Queues     []Queue
	// UnsupportedScheduler is the type of a scheduler whose queues cannot be read.
	UnsupportedScheduler string

	// Busy and BusyMax are the scheduler thread's CPU use over the last minute.
	Busy, BusyMax measure.Opt[measure.Ratio]
	// Backlog is the number of waiting events, by dispatcher.
	Backlog map[string]int64
	Events  map[Event]Handled
}

// dropUnknown leaves out what was worked out from an unreadable amount.
func (r *Reading) dropUnknown() {
	for _, p := range r.Partitions {
		p.Capacity.dropUnknown()
		p.Allocated.dropUnknown()
	}
	for i := range r.Queues {
		q := &r.Queues[i]
		for _, amounts := range []Resources{q.Guaranteed, q.Limit, q.Allocated, q.Reserved, q.Pending} {
			amounts.dropUnknown()
		}
		for _, share := range []*measure.Opt[float64]{&q.UsedCapacity, &q.AbsoluteUsedCapacity} {
			if math.IsNaN(share.Or(0)) {
				*share = measure.Opt[float64]{}
			}
		}
	}
}

// Partition is the sum of the nodes that carry one label.
type Partition struct {
	// Capacity and Allocated cover the nodes that the scheduler knows.
	// Allocated excludes reservations.
	Capacity, Allocated Resources
	// Used is what the nodes measured of their containers.
	Used Resources
	// Nodes counts by state. It is nil if the nodes could not be listed.
	Nodes map[string]int64
}

// Queue is one queue's position in one partition, descendants included.
type Queue struct {
	Path, Partition string
	// Allocated excludes Reserved.
	Guaranteed, Limit, Allocated, Reserved, Pending Resources
	// UsedCapacity is a share of the guarantee, and AbsoluteUsedCapacity of the
	// partition. Both can pass 1.
	UsedCapacity, AbsoluteUsedCapacity measure.Opt[float64]
}

// The ResourceManager's two event loops.
const (
	SchedulerDispatcher = "scheduler"
	MainDispatcher      = "resourcemanager"
)

// Event is a kind of event that a dispatcher handles.
type Event struct {
	Dispatcher, Type string
}

// Handled is how many events were handled, and the wall time that took.
type Handled struct {
	Count measure.Opt[int64]
	Time  measure.Opt[time.Duration]
}
