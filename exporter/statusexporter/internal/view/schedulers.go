package view

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// Scheduler is one process's view of a cluster.
type Scheduler struct {
	Name        string
	Dispatchers List[Dispatcher]
	Partitions  List[Partition]
}

// Dispatcher is one event loop or worker pool.
type Dispatcher struct {
	Scheduler, Name string
	// Busy and Peak are by the wall clock, or else by the thread's CPU time.
	Busy, Peak, CPU               Share
	Events, Failures              Amount // rates
	Backlog, Workers, BusyWorkers Amount
	Oldest                        Age
}

// Nodes counts a partition's nodes in one state.
type Nodes struct {
	State string
	Count Amount
}

// Queue is one queue in one partition.
type Queue struct {
	// Name is what Path adds to that of the nearest queue above, of which there are Depth.
	Path, Name string
	Depth      int
	// Used is a share of the guarantee. The other three are shares of the partition.
	Used, Absolute, Guarantee, Ceiling Share
	// These leave out the resource types of which there is none, but for one 0 if that is all.
	Allocated, Reserved, Pending, Guaranteed, Limit []Amount
	// Requests counts those that wait, and Oldest is the age of the first.
	Requests Amount
	Oldest   Age
}

// Borrowing reports whether the queue holds more than it is guaranteed.
func (q Queue) Borrowing() bool {
	return q.Used.Or(0) > 1 || q.Guarantee.Or(1) == 0 && q.Absolute.Or(0) > 0
}

// Within returns the part of Absolute that the guarantee covers.
func (q Queue) Within() Share {
	if q.Borrowing() {
		return q.Guarantee
	}
	return q.Absolute
}

// Waiting reports whether anything is pending.
func (q Queue) Waiting() bool {
	return q.Requests.Positive() || slices.ContainsFunc(q.Pending, Amount.Positive)
}

// Reserving reports whether anything is reserved.
func (q Queue) Reserving() bool { return slices.ContainsFunc(q.Reserved, Amount.Positive) }

func schedulerName(name, instance string) string {
	if name = cmp.Or(name, "unnamed scheduler"); instance != "" {
		name += " (" + instance + ")"
	}
	return name
}

func (p *Page) addSchedulers(senders []*latest.Sender, rows int) {
	list := make([]Scheduler, len(senders))
	for i, sender := range senders {
		name := schedulerName(sender.Name, sender.Instance)
		list[i] = Scheduler{name, dispatchers(name, sender.Series, rows), partitions(sender.Series, rows)}
	}
	p.Schedulers = listOf(list, rows, func(a, b Scheduler) int { return natural(a.Name, b.Name) }, Scheduler.weight)
	for _, s := range list {
		for _, d := range s.Dispatchers.Rows {
			if d.weight() > p.Busiest.weight() {
				p.Busiest = d
			}
		}
	}
}

// weight keeps the schedulers that are busiest or fullest.
func (s Scheduler) weight() (most float64) {
	for _, d := range s.Dispatchers.Rows {
		most = max(most, d.weight())
	}
	for _, p := range s.Partitions.Rows {
		most = max(most, p.weight())
	}
	return most
}

func (d Dispatcher) weight() float64 { return d.Busy.Or(-1) }

func dispatchers(scheduler string, set latest.Set, rows int) List[Dispatcher] {
	type rates struct{ events, failures Amount }
	byName := map[string]*rates{}
	for key, series := range set {
		if key.Metric >= latest.DispatcherBusy {
			switch sums := entry(byName, key.Labels[0]); key.Metric {
			case latest.DispatcherEvents:
				sums.events.add(series.Value)
			case latest.DispatcherFailures:
				sums.failures.add(series.Value)
			}
		}
	}
	var list []Dispatcher
	for name, sums := range byName {
		value := func(m latest.Metric) reading { return set.Value(m, name) }
		d := Dispatcher{
			Scheduler: scheduler, Name: name,
			Busy: share(value(latest.DispatcherBusy)), Peak: share(value(latest.DispatcherBusyMax)), CPU: share(value(latest.DispatcherCPU)),
			Events: sums.events, Failures: sums.failures, Workers: plain(value(latest.DispatcherWorkers)), BusyWorkers: plain(value(latest.DispatcherWorkersBusy)),
			Backlog: plain(value(latest.DispatcherQueueSize)), Oldest: Age{value(latest.DispatcherOldestEvent)},
		}
		if !d.Busy.Known() && d.CPU.Known() {
			d.Busy, d.Peak = d.CPU, share(value(latest.DispatcherCPUMax))
		}
		list = append(list, d)
	}
	return listOf(list, rows, func(a, b Dispatcher) int { return leading(a.Name, b.Name, "scheduler") }, Dispatcher.weight)
}

// names lists what a scheduler reports of one partition.
type names struct {
	resources []string
	nodes     []Nodes
	queues    map[string]*queueNames // by path
}

type queueNames struct {
	resources []string
	requests  Amount // whatever their reason for waiting
}

func partitions(set latest.Set, rows int) List[Partition] {
	index := map[string]*names{}
	for key, series := range set {
		if key.Metric >= latest.DispatcherBusy || key.Metric == latest.SourceStatus {
			continue
		}
		n := entry(index, key.Labels[0])
		if n.queues == nil {
			n.queues = map[string]*queueNames{}
		}
		switch second, third := key.Labels[1], key.Labels[2]; key.Metric {
		case latest.ClusterCapacity, latest.ClusterAllocated, latest.ClusterUsed, latest.ClusterUnavailable, latest.ClusterLargestFree:
			n.resources = append(n.resources, second)
		case latest.ClusterNodes:
			if series.Value.Or(0) > 0 {
				n.nodes = append(n.nodes, Nodes{second, plain(series.Value)})
			}
		case latest.QueueUsedCapacity, latest.QueueAbsoluteUsedCapacity, latest.QueueWaitingAge:
			entry(n.queues, second) // so that the queue is there
		case latest.QueueWaiting:
			entry(n.queues, second).requests.add(series.Value)
		default:
			q := entry(n.queues, third)
			q.resources = append(q.resources, second)
		}
	}
	var list []Partition
	for name, n := range index {
		var resources []Resource
		for _, resource := range distinct(n.resources) {
			value := func(m latest.Metric) Amount { return amount(set.Value(m, name, resource), resource) }
			resources = append(resources, Resource{
				Capacity: value(latest.ClusterCapacity), Allocated: value(latest.ClusterAllocated), Used: value(latest.ClusterUsed),
				Unavailable: value(latest.ClusterUnavailable), LargestFree: value(latest.ClusterLargestFree),
			})
		}
		// A partition with no nodes keeps its rows of 0.
		if slices.ContainsFunc(resources, func(r Resource) bool { return !r.Absent() }) {
			resources = slices.DeleteFunc(resources, Resource.Absent)
		}
		list = append(list, Partition{
			Name:      name,
			Resources: listOf(resources, rows, byResource, nil),
			Nodes:     listOf(n.nodes, rows, func(a, b Nodes) int { return leading(a.State, b.State, "running") }, nil),
			Queues:    queueTree(set, name, n.queues, rows),
		})
	}
	return listOf(list, rows, byPartition, Partition.weight)
}

func distinct(resourceTypes []string) []string {
	slices.SortFunc(resourceTypes, byResourceType)
	return slices.Compact(resourceTypes)
}

func queueTree(set latest.Set, partition string, paths map[string]*queueNames, rows int) List[Queue] {
	var queues []Queue
	for path, n := range paths {
		queues = append(queues, newQueue(set, partition, path, distinct(n.resources), n.requests))
	}
	// The dot sorts first, so that each queue is followed by those below it.
	inTreeOrder := func(a, b Queue) int {
		return natural(strings.ReplaceAll(a.Path, ".", "\x00"), strings.ReplaceAll(b.Path, ".", "\x00"))
	}
	list := listOf(queues, rows, inTreeOrder, Queue.weight)
	var above []string
	for i := range list.Rows {
		q := &list.Rows[i]
		for len(above) > 0 && !strings.HasPrefix(q.Path, above[len(above)-1]) {
			above = above[:len(above)-1]
		}
		if q.Name, q.Depth = q.Path, len(above); q.Depth > 0 {
			q.Name = q.Path[len(above[q.Depth-1]):]
		}
		above = append(above, q.Path+".")
	}
	return list
}

// weight keeps the queues that wait or hold most. No queue outweighs its parent.
func (q Queue) weight() float64 {
	weight := q.Absolute.Or(0) - 1e-9*float64(strings.Count(q.Path, "."))
	if q.Waiting() {
		weight++
	}
	return weight
}

func newQueue(set latest.Set, partition, path string, resources []string, requests Amount) Queue {
	value := func(m latest.Metric, resource string) Amount {
		return amount(set.Value(m, partition, resource, path), resource)
	}
	amounts := func(m latest.Metric) (some []Amount) {
		var zero []Amount
		for _, resource := range resources {
			if a := value(m, resource); a.Positive() {
				some = append(some, a)
			} else if a.Known() {
				zero = []Amount{plain(a.reading)}
			}
		}
		if some == nil {
			return zero
		}
		return some
	}
	q := Queue{
		Path:     path,
		Requests: requests,
		Oldest:   Age{set.Value(latest.QueueWaitingAge, partition, path)},
		Used:     share(set.Value(latest.QueueUsedCapacity, partition, path)),
		Absolute: share(set.Value(latest.QueueAbsoluteUsedCapacity, partition, path)),

		Allocated: amounts(latest.QueueAllocated), Reserved: amounts(latest.QueueReserved), Pending: amounts(latest.QueuePending),
		Guaranteed: amounts(latest.QueueGuaranteed), Limit: amounts(latest.QueueLimit),
	}
	// The scheduler does not say which resource type its shares go by, so the bar takes the one that agrees with them best.
	nearest := math.Inf(1)
	for _, resource := range resources {
		capacity := amount(set.Value(latest.ClusterCapacity, partition, resource), resource)
		held := value(latest.QueueAllocated, resource).Or(0) + value(latest.QueueReserved, resource).Or(0)
		if off := math.Abs(held/capacity.Or(0) - q.Absolute.Or(0)); capacity.Positive() && off < nearest {
			nearest, q.Guarantee, q.Ceiling = off, value(latest.QueueGuaranteed, resource).Of(capacity), value(latest.QueueLimit, resource).Of(capacity)
		}
	}
	// Where the two shares imply a guarantee, that is the one they were worked out from.
	if implied := plain(q.Absolute.reading).Of(plain(q.Used.reading)); implied.Or(0) > 0 {
		q.Guarantee = implied
	}
	return q
}
