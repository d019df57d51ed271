package node

import (
	"errors"
	"fmt"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/platform"
)

// Snapshot is a host at one moment. The Sampler never changes one that it has returned, and nor must anyone else.
type Snapshot struct {
	Host Host
	// Workloads do not overlap, so their use and their grants add up.
	Workloads []Workload
	// PodNetworks have the Interfaces of the remainders that have no other series.
	PodNetworks []Workload
	// Holders are the pods and tasks. Any other workload holds its own grant.
	Holders []Holder
	// Owners are counters of grants and use since the first sample.
	Owners []account.OwnerCounter
	// Ended holds the workloads that were found to be over, if the Config asks for them.
	Ended   []Ending
	Devices Devices
	// Sums are by partition and resource.
	Sums    []account.Row
	Sources []health.Status
	// Problems are what broke. Each cost its own figures, and any sum that it would make false.
	Problems Problems
}

// Host is the host as a whole.
type Host struct {
	host.Stats
	// Partition is empty while it is unknown, and so is that of each workload and sum that would have it.
	Partition string
	// Started is when its counters began. It never moves forward, and is never after At.
	Started time.Time
}

// Devices are the host's GPUs and their instances.
type Devices struct {
	gpu.Reading
	At time.Time
}

// Holder is a pod or task. It holds a grant whether it has no cgroup, one or several.
type Holder struct {
	platform.Identity
	// Granted is the sum of what is known of its workloads' grants.
	Granted account.Amounts
}

// Workload is one incarnation of a container, or the remainder of a holder: the use and the grant that lie in
// it and in none of its containers. A remainder has its holder's identity.
type Workload struct {
	*Label
	// Reported is false if it is filtered out, past the limit, or waiting for its names. It counts in the sums all the same.
	Reported bool
	// Withheld says that it waits for its names.
	Withheld bool
	// Started is when its counters began.
	Started time.Time
	// Stats' counters never step back. It has only limits if the work runs elsewhere, and nothing if there is no cgroup.
	Stats         cgroup.Stats
	Used, Granted account.Amounts
	GPUs          []gpu.Use
	Processes     measure.Opt[uint64]
	// Disks leaves out each device that lies below another of them.
	Disks []Disk
	// Interfaces are those of a network namespace, which no other workload has and which is not the host's.
	Interfaces []Interface

	// covered marks the unknown grants that are in its holder's, and unused the resources of which it is known to have no use of its own.
	covered, unused account.Flags
}

// Charge returns what w's owner is charged for holding its grant so long, and for a use that is an amount times seconds.
func (w *Workload) Charge(held measure.Seconds, used account.Amounts) account.Charge {
	for r, unused := range w.unused {
		if unused {
			used[r] = measure.Some(0.0)
		}
	}
	return account.NewCharge(&w.Granted, w.covered, held, &used)
}

// Label says which workload it is, and whose. A guest has its holder's Holder, pod and namespace.
// A workload has the same pointer from one Snapshot to the next, unless a source has answered anew.
type Label struct {
	platform.Identity
	platform.Names
}

// Problems collects what broke in one sample. It keeps the first few, since one fault can hit every container.
type Problems struct {
	first []error
	Count int
}

func (p *Problems) add(err error) {
	const kept = 5
	if err == nil {
		return
	}
	if p.Count++; p.Count <= kept {
		p.first = append(p.first, err)
	}
}

// Err describes the problems, or is nil.
func (p *Problems) Err() error {
	err := errors.Join(p.first...)
	if more := p.Count - len(p.first); more > 0 {
		err = fmt.Errorf("%w\nand %d more", err, more)
	}
	return err
}
