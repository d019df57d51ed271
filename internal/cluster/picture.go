// Package cluster is the one picture of a cluster that every scheduler is read into.
// It holds plain values, in Headroom's names and units. What is unknown is left out.
package cluster

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Resources is an amount by resource type: memory in bytes, all else a count.
// A type that is left out, or is NaN, is unknown.
type Resources = map[string]float64

// Picture is what one scheduler said at one time.
type Picture struct {
	// Name is the cluster's, if it is known.
	Name string
	// Source is the state of the scheduler as a source of readings.
	Source health.Status
	// OtherSources are those of a scheduler that is read in more than one place.
	OtherSources []health.Status
	// Since is when the scheduler last started or took over, by its own clock. It is zero if unknown.
	Since time.Time

	// Partitions count each node once, in its home.
	Partitions map[string]*Partition
	// Whole counts a node in every partition that has it. It is for schedulers whose partitions overlap.
	Whole       map[string]*Partition
	Queues      []Queue
	Dispatchers map[string]*Dispatcher
}

// Dispatcher returns the dispatcher of a name, which it adds if need be.
func (p *Picture) Dispatcher(name string) *Dispatcher {
	if p.Dispatchers == nil {
		p.Dispatchers = map[string]*Dispatcher{}
	}
	if p.Dispatchers[name] == nil {
		p.Dispatchers[name] = &Dispatcher{Events: map[string]Handled{}}
	}
	return p.Dispatchers[name]
}

// Queue is one queue's position in one partition, descendants included.
type Queue struct {
	Path, Partition string
	// Depth is the number of queues above it.
	Depth int
	// Allocated excludes Reserved.
	Guaranteed, Limit, Allocated, Reserved, Pending Resources
	// UsedCapacity is a share of the guarantee, and AbsoluteUsedCapacity of the partition. Both can pass 1.
	UsedCapacity, AbsoluteUsedCapacity measure.Opt[float64]
	// Waiting counts the jobs or pods that wait, by reason. The empty reason is an unknown one.
	Waiting map[string]int64
	// NoneWaits has a count of 0 reported, which stands for a Pending of 0 in every type.
	NoneWaits bool
	// Oldest is when the first of them became eligible to start. It is zero if none has.
	Oldest time.Time
}

// IsIdle reports whether the queue holds nothing and waits for nothing.
func (q *Queue) IsIdle() bool {
	return !hasAny(q.Allocated) && !hasAny(q.Reserved) && !hasAny(q.Pending) && !hasAny(q.Waiting)
}

func hasAny[T float64 | int64](amounts map[string]T) bool {
	for _, v := range amounts {
		if v > 0 {
			return true
		}
	}
	return false
}

// Dispatcher is one of a scheduler's loops, or its pool of handlers.
type Dispatcher struct {
	// Since is when its counters last started, by the scheduler's clock. If it is zero, they start with the scheduler.
	Since time.Time
	// Events is by event type.
	Events map[string]Handled
	// Exits counts the cycles by why they ended.
	Exits map[string]int64
	// SerialAt is when the counters were read, by our clock. It is set only if the dispatcher
	// handles one event at a time, so that its busy time gives its utilization.
	SerialAt time.Time

	// CPU and CPUMax are its thread's CPU use over the last minute.
	CPU, CPUMax measure.Opt[measure.Ratio]
	// Backlog is the number of events that wait now.
	Backlog measure.Opt[int64]
	// Queued is the number of jobs that the last cycle started with, and Depth how many it looked at.
	Queued, Depth measure.Opt[int64]
}

// Handled is how many events were handled, and the wall time that took.
type Handled struct {
	Count measure.Opt[int64]
	Time  measure.Opt[time.Duration]
}
