package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	cpu, vcore  = semconv.ResourceTypeCPU, semconv.ResourceTypeVCore
	memory, gpu = semconv.ResourceTypeMemory, semconv.ResourceTypeGPU
)

// Partition is one partition, as its hosts or one scheduler see it.
type Partition struct {
	Name      string
	Resources List[Resource]
	// Hosts counts the hosts that belong to the partition, and Guests the others that have containers in it.
	Hosts, Guests int

	// Only a scheduler has these.
	Nodes  List[Nodes]
	Queues List[Queue]
}

// weight keeps the fullest partitions.
func (p Partition) weight() (most float64) {
	for _, r := range p.Resources.Rows {
		most = max(most, r.Allocated.Of(r.Capacity).Or(0), r.Used.Of(r.Capacity).Or(0))
	}
	return most
}

// Resource is the figures of one resource type.
type Resource struct {
	Capacity, Allocated, Used Amount

	// Only hosts have these.
	Allocatable, System Amount
	// Ungranted counts the containers whose grant is unknown, and Unmeasured the hosts that lack capacity or use.
	Ungranted, Unmeasured int
}

func newResource(name string) Resource {
	none := Amount{Resource: name}
	return Resource{Capacity: none, Allocated: none, Used: none, Allocatable: none, System: none}
}

// Withheld reports whether a part of the capacity is not offered to containers.
func (r Resource) Withheld() bool {
	return r.Allocatable.Known() && !r.Allocatable.AtLeast && r.Allocatable.Or(0) < r.Capacity.Or(0)
}

// Absent reports whether there is known to be none of the resource.
func (r Resource) Absent() bool {
	return r.Capacity.Known() && !r.Capacity.AtLeast && !r.Capacity.Positive() && !r.Allocated.Positive() && !r.Used.Positive()
}

func byResource(a, b Resource) int { return byResourceType(a.Capacity.Resource, b.Capacity.Resource) }

// Host is one row of the list of hosts.
type Host struct {
	Name, Partition  string
	Containers       Amount
	CPU, Memory, GPU Resource
	Failing          bool
}

// node is a host's series, indexed.
type node struct {
	*latest.Sender
	name     string
	home     string                     // the partition that has its capacity
	reported map[string]map[string]bool // resource types by partition
}

func newNode(sender *latest.Sender) *node {
	n := &node{Sender: sender, name: hostName(sender.Name), reported: map[string]map[string]bool{}}
	for key := range sender.Series {
		if key.Metric > latest.NodeContainers {
			continue
		}
		partition, resource := key.Labels[0], key.Labels[1]
		if n.reported[partition] == nil {
			n.reported[partition] = map[string]bool{}
		}
		n.reported[partition][resource] = true
		if key.Metric == latest.NodeCapacity {
			n.home = max(n.home, partition)
		}
	}
	return n
}

func (n *node) capacity(resource string) reading {
	return n.Series.Value(latest.NodeCapacity, n.home, resource)
}

// addTo adds what the host has and does in one partition.
func (n *node) addTo(r *Resource, partition string) {
	resource := r.Capacity.Resource
	value := func(m latest.Metric) reading { return n.Series.Value(m, partition, resource) }
	// A host that has none of a resource has nothing to say about it, and that is no gap.
	has := n.capacity(resource).Or(1) > 0
	add := func(sum *Amount, m latest.Metric) {
		if v := value(m); v.Known() || has {
			sum.add(v)
		}
	}
	if partition == n.home || value(latest.NodeCapacity).Known() {
		add(&r.Capacity, latest.NodeCapacity)
		add(&r.Allocatable, latest.NodeAllocatable)
		add(&r.System, latest.NodeSystemUsed)
	}
	add(&r.Allocated, latest.NodeAllocated)
	add(&r.Used, latest.NodeUsed)
	if ungranted := n.Series.Value(latest.NodeContainers, partition, resource, semconv.AllocationUnknown).Or(0); ungranted > 0 {
		r.Ungranted += int(min(ungranted, 1e9))
		r.Allocated.AtLeast = true
	}
	if has && (!value(latest.NodeUsed).Known() || !n.capacity(resource).Known()) {
		r.Unmeasured++
	}
}

// total returns a resource's figures for the whole host.
func (n *node) total(resource string) Resource {
	r := newResource(resource)
	for _, partition := range slices.Sorted(maps.Keys(n.reported)) {
		n.addTo(&r, partition)
	}
	return r
}

// containers counts by the node's own figure, which includes those that are not reported one by one.
func (n *node) containers() (total reading) {
	for partition := range n.reported {
		known, unknown := n.Series.Value(latest.NodeContainers, partition, cpu, semconv.AllocationKnown), n.Series.Value(latest.NodeContainers, partition, cpu, semconv.AllocationUnknown)
		if known.Known() && unknown.Known() {
			total = measure.Some(total.Or(0) + known.Or(0) + unknown.Or(0))
		}
	}
	return total
}

func sumPartitions(hosts []*node, rows int) List[Partition] {
	members := map[string][]*node{}
	for _, n := range hosts {
		for partition := range n.reported {
			members[partition] = append(members[partition], n)
		}
	}
	var partitions []Partition
	for name, hosts := range members {
		partitions = append(partitions, sumPartition(name, hosts, rows))
	}
	return listOf(partitions, rows, byPartition, Partition.weight)
}

func sumPartition(name string, hosts []*node, rows int) Partition {
	p := Partition{Name: name}
	sums := map[string]*Resource{}
	for _, n := range hosts {
		if n.home == name {
			p.Hosts++
		} else {
			p.Guests++
		}
		// A host that is silent on a custom type has none. Silence on the others is a gap.
		types := maps.Clone(n.reported[name])
		for _, resource := range measuredTypes() {
			types[resource] = true
		}
		for resource := range types {
			if sums[resource] == nil {
				sums[resource] = new(newResource(resource))
			}
			n.addTo(sums[resource], name)
		}
	}
	// Unless they are configured, virtual cores are CPUs again.
	if !slices.ContainsFunc(hosts, (*node).hasOwnVCores) {
		delete(sums, vcore)
	}
	if !slices.ContainsFunc(hosts, func(n *node) bool { return n.capacity(gpu).Or(1) > 0 }) && !sums[gpu].Allocated.Positive() {
		delete(sums, gpu)
	}
	var resources []Resource
	for _, r := range sums {
		resources = append(resources, *r)
	}
	p.Resources = listOf(resources, rows, byResource, nil)
	return p
}

func (n *node) hasOwnVCores() bool {
	vcores := n.Series.Value(latest.NodeAllocatable, n.home, vcore)
	return vcores.Known() && vcores != n.Series.Value(latest.NodeAllocatable, n.home, cpu)
}

func (p *Page) addHosts(hosts []*node, rows int) {
	list := make([]Host, len(hosts))
	for i, n := range hosts {
		list[i] = Host{
			Name: n.name, Partition: n.home, Containers: plain(n.containers()),
			CPU: n.total(cpu), Memory: n.total(memory), GPU: n.total(gpu), Failing: n.failing(),
		}
		p.Containers.add(list[i].Containers.reading)
		p.Cards.add(n.capacity(gpu))
		if list[i].Failing {
			p.HostsFailingSource++
		}
	}
	p.Hosts = listOf(list, rows, func(a, b Host) int { return cmp.Or(natural(a.Name, b.Name), natural(a.Partition, b.Partition)) }, Host.weight)
}

// weight puts the hosts that fail first, and then the fullest.
func (h Host) weight() float64 {
	if h.Failing {
		return 2
	}
	return min(max(h.CPU.Used.Of(h.CPU.Capacity).Or(0), h.Memory.Used.Of(h.Memory.Capacity).Or(0)), 1)
}
