package yarn

import (
	"maps"
	"strings"

	"github.com/otel-headroom/headroom/internal/measure"
)

const nodeStates = "NEW,RUNNING,UNHEALTHY,DECOMMISSIONING,DECOMMISSIONED,LOST,REBOOTED,SHUTDOWN"

type node struct {
	state, label               string
	total, allocated, measured Resources
}

// partitions sums the nodes of a /nodes reply. The totals in /metrics will not
// do: they cover only the default partition, or merge all.
func (d *decoder) partitions() map[string]*Partition {
	partitions := map[string]*Partition{}
	d.eachUnder("node", func() {
		n := d.node()
		name := partitionOf(n.label)
		if partitions[name] == nil {
			partitions[name] = emptyPartition()
			d.atMost(len(partitions), maxPartitions, "partitions")
		}
		partitions[name].add(n)
	})
	return partitions
}

func emptyPartition() *Partition {
	p := &Partition{
		Capacity:  Resources{memory: 0, vcore: 0},
		Allocated: Resources{memory: 0, vcore: 0},
		Used:      Resources{},
		Nodes:     map[string]int64{},
	}
	for state := range strings.SplitSeq(strings.ToLower(nodeStates), ",") {
		p.Nodes[state] = 0
	}
	return p
}

func (p *Partition) add(n node) {
	state := strings.ToLower(n.state)
	if _, ok := p.Nodes[state]; !ok {
		state = "unknown"
	}
	p.Nodes[state]++

	// A node that the scheduler has dropped still reports its size.
	if state != "running" && state != "decommissioning" {
		n.total, n.allocated, n.measured = n.total.zeros(), n.total.zeros(), nil
	}
	p.Capacity.add(n.total)
	p.Allocated.add(n.allocated)
	p.Used.add(n.measured)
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
			maps.Copy(n.allocated, d.resources(false))
		case "availableResource":
			maps.Copy(available, d.resources(true))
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
	return used, reported || used[memory] > 0 || used[vcore] > 0
}
