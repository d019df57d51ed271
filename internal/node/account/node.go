package account

import (
	"maps"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// Resource is a resource type that containers are measured in.
type Resource uint8

// The measured resource types.
const (
	CPU    Resource = iota // logical CPUs
	VCore                  // virtual cores
	Memory                 // bytes
	GPU                    // devices
	numResources
)

func (r Resource) String() string {
	return [...]string{semconv.ResourceTypeCPU, semconv.ResourceTypeVCore, semconv.ResourceTypeMemory, semconv.ResourceTypeGPU}[r]
}

// Amounts holds an amount of each Resource, in that resource's unit.
type Amounts [numResources]measure.Opt[float64]

// Add adds what is known of other.
func (a *Amounts) Add(other *Amounts) {
	for r, amount := range other {
		if v, ok := amount.Get(); ok {
			a[r] = measure.Some(a[r].Or(0) + v)
		}
	}
}

// AnyAboveZero reports whether there is some of any resource.
func (a *Amounts) AnyAboveZero() bool {
	return slices.ContainsFunc(a[:], func(amount measure.Opt[float64]) bool { return amount.Or(0) > 0 })
}

// Flags holds a truth about each Resource.
type Flags [numResources]bool

// Amount converts a typed reading to an element of Amounts.
func Amount[T ~int | ~uint64 | ~float64](reading measure.Opt[T]) measure.Opt[float64] {
	if v, ok := reading.Get(); ok {
		return measure.Some(float64(v))
	}
	return measure.Opt[float64]{}
}

// Supply is what a host has of one resource.
type Supply struct {
	Capacity, Allocatable measure.Opt[float64]
	// Busy is all use, by containers or not.
	Busy measure.Opt[float64]
	// Unattributed says that containers' use could not be measured this time, so that even their absence proves nothing.
	Unattributed bool
	// Partial says that use was measured on only a part of Capacity, so that it is no share of the whole.
	Partial bool
}

// Supplies holds the Supply of each Resource.
type Supplies [numResources]Supply

// Ledger sums a host's containers by partition.
type Ledger struct {
	home       string
	partitions map[string]*partition
}

type partition struct {
	users           int // entries whose use should be known
	counts          [numResources]Count
	used, allocated [numResources]sum
}

// sum adds up the amounts that are known.
type sum struct {
	total float64
	known int
}

func (s *sum) add(amount measure.Opt[float64]) {
	if v, ok := amount.Get(); ok {
		s.total += v
		s.known++
	}
}

// of returns the total for so many containers: 0 for none, but unknown if none of them had an amount.
func (s sum) of(containers int) measure.Opt[float64] {
	if s.known == 0 && containers > 0 {
		return measure.Opt[float64]{}
	}
	return measure.Some(s.total)
}

// NewLedger starts the sums of a host that belongs to the partition home.
func NewLedger(home string) *Ledger {
	return &Ledger{home: home, partitions: map[string]*partition{home: {}}}
}

// Entry is one workload's part in the sums.
type Entry struct {
	Partition       string
	Used, Allocated *Amounts
	// Covered says that a grant which is unknown is in some other entry's.
	Covered Flags
	// Remainder marks what a pod or task has beside its containers. It is counted only if its grant is missing.
	Remainder bool
	// UsedElsewhere says that any use it has is in some other entry's.
	UsedElsewhere bool
}

// Add counts one workload.
func (l *Ledger) Add(e Entry) {
	p := l.partitions[e.Partition]
	if p == nil {
		p = &partition{}
		l.partitions[e.Partition] = p
	}
	if !e.UsedElsewhere {
		p.users++
	}
	for r := range numResources {
		p.used[r].add(e.Used[r])
		p.allocated[r].add(e.Allocated[r])
		if !e.Allocated[r].Known() && !e.Covered[r] {
			p.counts[r].GrantUnknown++
		} else if !e.Remainder {
			p.counts[r].GrantKnown++
		}
	}
}

// Row is a host's figures for one partition and resource.
type Row struct {
	Partition string
	Resource  Resource
	// These three are known only in the host's own partition, so that the host counts once.
	Capacity, Allocatable, SystemUsed measure.Opt[float64]

	Used, Allocated measure.Opt[float64]
	Utilization     measure.Opt[measure.Ratio]
	Containers      measure.Opt[Count]
}

// Count tells how many containers are, and are not, in Row.Allocated.
type Count struct{ GrantKnown, GrantUnknown int }

// Rows returns the figures, sorted by partition. Unless complete says that every
// container on the host was added, the sums are left out.
func (l *Ledger) Rows(supplies Supplies, complete bool) []Row {
	var rows []Row
	for _, name := range slices.Sorted(maps.Keys(l.partitions)) {
		for r := range numResources {
			row := Row{Partition: name, Resource: r}
			if name == l.home {
				row.Capacity, row.Allocatable = supplies[r].Capacity, supplies[r].Allocatable
			}
			if complete {
				l.addSums(&row, supplies[r])
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (l *Ledger) addSums(row *Row, supply Supply) {
	p := l.partitions[row.Partition]
	granted := p.allocated[row.Resource]
	// Where the host has none of a resource, an unknown grant of it is no news.
	if capacity, ok := supply.Capacity.Get(); !ok || capacity > 0 || granted.known > 0 {
		// Known grants of nothing, such as sandboxes', say nothing of the rest.
		if granted.total > 0 || p.counts[row.Resource].GrantUnknown == 0 {
			row.Allocated = measure.Some(granted.total)
		}
		row.Containers = measure.Some(p.counts[row.Resource])
	}
	if supply.Unattributed {
		return
	}
	row.Used = p.used[row.Resource].of(p.users)
	if used, ok := row.Used.Get(); ok && !supply.Partial {
		row.Utilization = measure.Share(used, supply.Capacity.Or(0))
	}
	busy, busyKnown := supply.Busy.Get()
	if used, ok := l.usedByAll(row.Resource).Get(); ok && busyKnown && row.Partition == l.home {
		// The host's figure is sampled apart from the containers', and can run behind them.
		row.SystemUsed = measure.Some(max(busy-used, 0))
	}
}

func (l *Ledger) usedByAll(r Resource) measure.Opt[float64] {
	var all sum
	var containers int
	for _, p := range l.partitions {
		all.total += p.used[r].total
		all.known += p.used[r].known
		containers += p.users
	}
	return all.of(containers)
}
