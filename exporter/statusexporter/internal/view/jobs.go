package view

import (
	"cmp"
	"maps"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// JobPartition is what the jobs that name one partition hold and use, on whichever hosts they run.
type JobPartition struct {
	Name, Cluster string
	// Homes lists the partitions that those hosts belong to.
	Homes List[string]
	// Resources has the same types in every row. Their capacity is no part of it.
	Resources []Resource
}

// weight keeps the partitions whose jobs hold or use the most CPUs.
func (p JobPartition) weight() float64 {
	return max(p.Resources[0].Allocated.Or(0), p.Resources[0].Used.Or(0))
}

// splitByJobPartition returns nothing where every job is in its host's partition, since the partitions' sums say the same.
func splitByJobPartition(hosts []*node, rows int) List[JobPartition] {
	runOn, away := map[place][]*node{}, false
	for _, n := range hosts {
		for _, partition := range n.partitions {
			if n.hasJobsOf(partition) {
				key := place{n.Cluster, partition}
				runOn[key] = append(runOn[key], n)
				away = away || n.homeOf(partition) != partition
			}
		}
	}
	if !away {
		return List[JobPartition]{}
	}
	var list []JobPartition
	types := typesToShow(hosts)
	for key, hosts := range runOn {
		name := key.partition
		p, homes := JobPartition{Name: name, Cluster: key.cluster}, map[string]bool{}
		for _, resource := range types {
			p.Resources = append(p.Resources, newResource(resource))
		}
		for _, n := range hosts {
			homes[n.homeOf(name)] = true
			for i := range p.Resources {
				n.addTo(&p.Resources[i], name)
			}
		}
		const named = 4
		p.Homes = listOf(slices.Collect(maps.Keys(homes)), named, byPartitionName, nil)
		list = append(list, p)
	}
	return listOf(list, rows, func(a, b JobPartition) int {
		return cmp.Or(natural(a.Cluster, b.Cluster), byPartitionName(a.Name, b.Name))
	}, JobPartition.weight)
}

// hasJobsOf is false for a partition that the host reports only because it belongs to it.
func (n *node) hasJobsOf(partition string) bool {
	if n.containers(partition).Or(1) > 0 {
		return true
	}
	// A scheduler may hold a grant for which no container runs.
	return slices.ContainsFunc(measuredTypes(), func(resource string) bool {
		return n.Series.Value(latest.NodeAllocated, partition, resource).Or(0) > 0
	})
}
