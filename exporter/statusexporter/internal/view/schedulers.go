package view

import (
	"cmp"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/semconv"
)

// Scheduler is one process's view of a cluster.
type Scheduler struct {
	Name        string
	Dispatchers List[Dispatcher]
	Partitions  List[Partition]
}

// Nodes counts a partition's nodes in one state.
type Nodes struct {
	State string
	Count Amount
}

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
	p.lendUse(list)
	p.Schedulers = listOf(list, rows, func(a, b Scheduler) int { return natural(a.Name, b.Name) }, Scheduler.weight)
	for _, s := range list {
		for _, d := range s.Dispatchers.Rows {
			if d.weight() > p.Busiest.weight() {
				p.Busiest = d
			}
		}
	}
}

// lendUse gives a scheduler that measures nothing the use that the hosts of the same partition measure. It does so only
// where no other scheduler has a partition of that name, and not for the default one, since the hosts could be another's.
func (p *Page) lendUse(schedulers []Scheduler) {
	byName := map[string][]*Partition{}
	for _, s := range schedulers {
		for i, partition := range s.Partitions.Rows {
			byName[partition.Name] = append(byName[partition.Name], &s.Partitions.Rows[i])
		}
	}
	for _, hosts := range p.Partitions.Rows {
		if len(byName[hosts.Name]) != 1 || hosts.Name == semconv.DefaultPartition {
			continue
		}
		partition := byName[hosts.Name][0]
		if partition.NoHome || slices.ContainsFunc(partition.Resources.Rows, func(r Resource) bool { return r.Used.Known() }) {
			continue
		}
		var nodes Amount
		for _, n := range partition.Nodes.Rows {
			nodes.add(n.Count.reading)
		}
		for i, r := range partition.Resources.Rows {
			for _, measured := range hosts.Resources.Rows {
				if measured.Capacity.Resource == r.Capacity.Resource && measured.Used.Known() {
					measured.Used.AtLeast = measured.Used.AtLeast || float64(hosts.Hosts) < nodes.Or(0)
					partition.Resources.Rows[i].Used, partition.Hosts = measured.Used, hosts.Hosts
				}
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

// names lists what a scheduler reports of one partition.
type names struct {
	resources []string
	nodes     []Nodes
	queues    map[string]*queueNames // by path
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
		case latest.ClusterCapacity, latest.ClusterAllocated, latest.ClusterUsed, latest.ClusterUnavailable, latest.ClusterLargestFree,
			latest.WholeCapacity, latest.WholeAllocated:
			n.resources = append(n.resources, second)
		case latest.ClusterNodes:
			if series.Value.Or(0) > 0 {
				n.nodes = append(n.nodes, Nodes{second, plain(series.Value)})
			}
		case latest.QueueUsedCapacity, latest.QueueAbsoluteUsedCapacity, latest.QueueWaitingAge:
			entry(n.queues, second) // so that the queue is there
		case latest.QueueWaiting:
			q := entry(n.queues, second)
			if q.requests.add(series.Value); third != "" {
				q.reasons = append(q.reasons, Reason{third, plain(series.Value)})
			}
		default:
			q := entry(n.queues, third)
			q.resources = append(q.resources, second)
		}
	}
	var list []Partition
	for name, n := range index {
		var resources []Resource
		var borrowed bool
		for _, resource := range distinct(n.resources) {
			value := func(m latest.Metric) Amount { return amount(set.Value(m, name, resource), resource) }
			r := Resource{
				Capacity: value(latest.ClusterCapacity), Allocated: value(latest.ClusterAllocated), Used: value(latest.ClusterUsed),
				Unavailable: value(latest.ClusterUnavailable), LargestFree: value(latest.ClusterLargestFree),
				WholeCapacity: value(latest.WholeCapacity), WholeAllocated: value(latest.WholeAllocated),
			}
			if !r.Capacity.Known() && r.WholeCapacity.Known() && len(n.nodes) == 0 {
				borrowed = borrowed || r.WholeCapacity.Positive()
				r.Capacity, r.Allocated = r.WholeCapacity, r.WholeAllocated
			}
			resources = append(resources, r)
		}
		// A partition with no nodes keeps its rows of 0.
		if slices.ContainsFunc(resources, func(r Resource) bool { return !r.Absent() }) {
			resources = slices.DeleteFunc(resources, Resource.Absent)
		}
		list = append(list, Partition{
			Name:      name,
			NoHome:    borrowed,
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
