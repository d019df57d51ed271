package view

import (
	"maps"
	"math"
	"slices"
	"sync"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// node is a host's series, indexed.
type node struct {
	*latest.Sender
	name string
	// home is the partition that has its capacity. Every host tells it so, whether or not it sends headroom.node.partition.
	home       string
	homes      map[string]bool            // home, and any other in which it claims capacity
	reported   map[string]map[string]bool // resource types by partition
	partitions []string                   // the keys of reported, in order
	// attributesGPUs reports whether a container with no GPU series is known to use no GPU.
	attributesGPUs func() bool
}

func newNode(sender *latest.Sender) *node {
	n := &node{Sender: sender, name: hostName(sender.Name), homes: map[string]bool{}, reported: map[string]map[string]bool{}}
	for key := range sender.Series {
		if key.Metric > latest.NodeContainers {
			continue
		}
		partition, resource := key.Labels[0], key.Labels[1]
		if n.reported[partition] == nil {
			n.reported[partition] = map[string]bool{}
		}
		n.reported[partition][resource] = true
		if key.Metric == latest.NodeCapacity || key.Metric == latest.NodeAllocatable {
			n.home, n.homes[partition] = max(n.home, partition), true
		}
	}
	n.partitions = slices.Sorted(maps.Keys(n.reported))
	n.attributesGPUs = sync.OnceValue(n.seesGPUUsers)
	return n
}

// isNoHost is true of containers alone, as another receiver may send them.
func (n *node) isNoHost() bool { return len(n.Series) == 0 }

// homeOf returns the partition whose capacity the host's jobs of a partition take up.
func (n *node) homeOf(partition string) string {
	if n.homes[partition] || len(n.homes) == 0 {
		return partition
	}
	return n.home
}

func (n *node) capacity(resource string) reading {
	return n.Series.Value(latest.NodeCapacity, n.home, resource)
}

// addTo adds what the host has and does in some of its partitions.
func (n *node) addTo(r *Resource, partitions ...string) {
	resource := r.Capacity.Resource
	// A host that has none of a resource has nothing to say about it, and that is no gap.
	has, measured := n.capacity(resource).Or(1) > 0, n.capacity(resource).Known()
	for _, partition := range partitions {
		add := func(sum *Amount, m latest.Metric) {
			if v := n.Series.Value(m, partition, resource); v.Known() || has {
				sum.add(v)
			}
		}
		if n.homeOf(partition) == partition {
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
		measured = measured && n.Series.Value(latest.NodeUsed, partition, resource).Known()
	}
	if has && !measured {
		r.Unmeasured++
	}
}

// total returns a resource's figures for the whole host.
func (n *node) total(resource string) Resource {
	r := newResource(resource)
	n.addTo(&r, n.partitions...)
	return r
}

// containers counts by the node's own figure, which includes those that are not reported one by one.
func (n *node) containers(partitions ...string) (total reading) {
	for _, partition := range partitions {
		known, unknown := n.Series.Value(latest.NodeContainers, partition, cpu, semconv.AllocationKnown), n.Series.Value(latest.NodeContainers, partition, cpu, semconv.AllocationUnknown)
		if known.Known() && unknown.Known() {
			total = measure.Some(total.Or(0) + known.Or(0) + unknown.Or(0))
		}
	}
	return total
}

// hasOwnVCores reports whether virtual cores are configured. If not, they are CPUs again.
func (n *node) hasOwnVCores() bool {
	// Allocatable alone would not tell on a host that offers nothing.
	return slices.ContainsFunc([]latest.Metric{latest.NodeAllocatable, latest.NodeCapacity}, func(m latest.Metric) bool {
		const rounding = 1e-6
		vcores, ok := n.Series.Value(m, n.home, vcore).Get()
		return ok && math.Abs(vcores-n.Series.Value(m, n.home, cpu).Or(-1)) > rounding
	})
}

// mayHaveGPUs is false only if the host is known to have none, and to have granted none.
func (n *node) mayHaveGPUs() bool {
	return n.capacity(gpu).Or(1) > 0 || n.total(gpu).Allocated.Positive()
}
