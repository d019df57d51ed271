package view

import (
	"cmp"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/semconv"
)

// Scheduler is one process's view of a cluster.
type Scheduler struct {
	Name, kind, cluster string
	Dispatchers         List[Dispatcher]
	Partitions          List[Partition]
}

// Nodes counts a partition's nodes in one state.
type Nodes struct {
	State string
	Count Amount
}

// schedulerNames adds the kind to the name of a cluster that several kinds of scheduler report.
func schedulerNames(senders []*latest.Sender) []string {
	kindOf, several := map[string]string{}, map[string]bool{}
	for _, s := range senders {
		if kind, ok := kindOf[s.Name]; ok && kind != s.Kind {
			several[s.Name] = true
		}
		kindOf[s.Name] = s.Kind
	}
	names := make([]string, len(senders))
	for i, s := range senders {
		if names[i] = cmp.Or(s.Name, "unnamed scheduler"); several[s.Name] && s.Kind != "" {
			names[i] += " · " + s.Kind
		}
		if s.Instance != "" {
			names[i] += " (" + s.Instance + ")"
		}
	}
	return names
}

func (p *Page) addSchedulers(senders []*latest.Sender, hosts []*node, rows int) {
	list := make([]Scheduler, len(senders))
	for i, name := range schedulerNames(senders) {
		list[i] = Scheduler{name, senders[i].Kind, senders[i].Cluster, dispatchers(name, senders[i].Series, rows), partitions(senders[i].Series, rows)}
	}
	p.lendUse(list, hosts)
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
// where the two have no other match: hosts that name a cluster match no other cluster's scheduler. The default
// partition's hosts could be anyone's, so unless they name the cluster, they must all have a source of the scheduler's name.
func (p *Page) lendUse(schedulers []Scheduler, all []*node) {
	type match struct {
		scheduler *Scheduler
		partition *Partition
	}
	byName := map[string][]match{}
	for i, s := range schedulers {
		for j, partition := range s.Partitions.Rows {
			if len(partition.Resources.Rows) > 0 {
				byName[partition.Name] = append(byName[partition.Name], match{&schedulers[i], &s.Partitions.Rows[j]})
			}
		}
	}
	lenders := map[string]int{}
	for _, hosts := range p.Partitions.Rows {
		lenders[hosts.Name]++
	}
	for _, hosts := range p.Partitions.Rows {
		matches := slices.DeleteFunc(slices.Clone(byName[hosts.Name]), func(m match) bool {
			if hosts.Cluster != "" && m.scheduler.cluster != "" {
				return hosts.Cluster != m.scheduler.cluster
			}
			return lenders[hosts.Name] > 1
		})
		if len(matches) != 1 {
			continue
		}
		s, partition := matches[0].scheduler, matches[0].partition
		isForeign := func(n *node) bool { return n.home == hosts.Name && n.Cluster == hosts.Cluster && !n.hasSource(s.kind) }
		if hosts.Name == semconv.DefaultPartition && (hosts.Cluster == "" || s.cluster == "") && slices.ContainsFunc(all, isForeign) {
			continue
		}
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
					if float64(hosts.Hosts) < nodes.Or(0) {
						measured.Used.AtLeast, measured.System.AtLeast = true, true
					}
					partition.Resources.Rows[i].Used, partition.Resources.Rows[i].System, partition.Hosts = measured.Used, measured.System, hosts.Hosts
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
