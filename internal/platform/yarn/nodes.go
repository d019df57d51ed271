package yarn

import (
	"errors"
	"math"
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

const nodeStates = "NEW,RUNNING,UNHEALTHY,DECOMMISSIONING,DECOMMISSIONED,LOST,REBOOTED,SHUTDOWN"

type node struct {
	state, label               string
	total, allocated, measured Resources
}

// partitions sums the nodes of a /nodes reply. The totals in /metrics will not
// do: they cover only the default partition, or merge all.
func (d *decoder) partitions() map[string]*cluster.Partition {
	partitions := map[string]*cluster.Partition{}
	// With no nodes, some releases write null or an empty string.
	if kind := d.in.PeekKind(); kind != '{' && kind != '[' && kind != 'n' {
		if len(d.scalar()) > 0 {
			d.fail(errors.New("the reply has no list of nodes"))
		}
		return partitions
	}
	d.eachUnder("node", func() {
		n := d.node()
		name := partitionOf(n.label)
		if partitions[name] == nil {
			partitions[name] = emptyPartition()
			d.atMost(len(partitions), maxPartitions, "partitions")
		}
		n.addTo(partitions[name])
	})
	return partitions
}

// emptyPartition has none of memory, vcores and any further resource types.
func emptyPartition(types ...string) *cluster.Partition {
	return cluster.NewPartition(append(types, memory, vcore), strings.Split(strings.ToLower(nodeStates), ","))
}

func (n node) addTo(p *cluster.Partition) {
	c := cluster.Node{State: strings.ToLower(n.state), Total: n.total, Allocated: n.allocated, Used: n.measured}
	if _, ok := p.Nodes[c.State]; !ok {
		c.State = "unknown"
	}
	switch {
	case n.state == "": // it may count, or not
		c.Total, c.Allocated, c.Used, c.Standing = n.total.filled(math.NaN()), n.total.filled(math.NaN()), nil, cluster.Closed
		for resource := range n.total {
			p.LargestFree[resource] = math.NaN()
		}
	case c.State == "decommissioning":
		c.Standing = cluster.Shrunk
	case c.State != "running": // the scheduler has dropped it, but it still reports its size
		c.Allocated, c.Used, c.Standing = n.total.zeros(), nil, cluster.Closed
	}
	p.Add(c)
}

func (d *decoder) node() node {
	n := node{allocated: Resources{}}
	available := Resources{} // negative on a node that has shrunk
	var containers measure.Opt[int64]
	var reported bool
	for key := range d.members() {
		switch string(key) {
		case "state":
			n.state = d.text()
		case "nodeLabels":
			n.label = d.text()
		case "numContainers":
			containers = d.count()
		case "totalResource":
			n.total = d.resources(false)
		case "usedResource":
			n.allocated.merge(d.resources(false))
		case "availableResource":
			available.merge(d.resources(true))
		case "usedMemoryMB":
			n.allocated.set(memory, d.quantity(), mebibyte)
		case "usedVirtualCores":
			n.allocated.set(vcore, d.quantity(), 1)
		case "availMemoryMB":
			available.set(memory, d.number(), mebibyte)
		case "availableVirtualCores":
			available.set(vcore, d.number(), 1)
		case "resourceUtilization":
			n.measured, reported = d.utilization()
		}
	}
	if n.total == nil {
		available.add(n.allocated)
		n.total = available.beyond(nil)
	}
	for _, resource := range []string{memory, vcore} { // every node has these
		n.total.keep(resource, math.NaN())
		n.allocated.keep(resource, math.NaN())
	}
	if !reported && containers.Or(0) > 0 {
		n.measured = nil
	}
	return n
}

// utilization returns the use by a node's containers. Every figure is zero
// until the node has reported, its own memory too.
func (d *decoder) utilization() (used Resources, reported bool) {
	used = Resources{}
	for key := range d.members() {
		switch string(key) {
		case "aggregatedContainersPhysicalMemoryMB":
			used.set(memory, d.quantity(), mebibyte)
		case "containersCPUUsage":
			used.set(vcore, d.quantity(), 1)
		case "nodePhysicalMemoryMB":
			reported = d.quantity().Or(0) > 0
		}
	}
	used.dropUnknown() // the partition's use is that of the nodes that report theirs
	return used, reported || used[memory] > 0 || used[vcore] > 0
}
