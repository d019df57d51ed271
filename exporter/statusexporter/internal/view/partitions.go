package view

import (
	"maps"
	"slices"
)

// Partition is one partition, as its hosts or one scheduler see it.
type Partition struct {
	Name string
	// Cluster is that of its hosts, if they name one.
	Cluster   string
	Resources List[Resource]
	// Hosts counts the hosts that belong to the partition. All their containers count in it, whatever partition their jobs name.
	// A scheduler's has those whose measured use it shows.
	Hosts int

	// Only a scheduler has these.
	Nodes  List[Nodes]
	Queues List[Queue]
	// NoHome says that all its nodes count in other partitions, so that its figures are those of the whole.
	NoHome bool
}

// place is a partition of one cluster. Two clusters may each have one of the same name.
type place struct{ cluster, partition string }

// weight keeps the fullest partitions.
func (p Partition) weight() (most float64) {
	for _, r := range p.Resources.Rows {
		most = max(most, r.weight())
	}
	return most
}

func sumPartitions(hosts []*node, rows int) List[Partition] {
	members := map[place][]*node{}
	for _, n := range hosts {
		for _, partition := range n.partitions {
			if n.homeOf(partition) == partition {
				key := place{n.Cluster, partition}
				members[key] = append(members[key], n)
			}
		}
	}
	var partitions []Partition
	for key, hosts := range members {
		partitions = append(partitions, sumPartition(key.partition, hosts, rows))
	}
	return listOf(partitions, rows, byPartition, Partition.weight)
}

func sumPartition(name string, hosts []*node, rows int) Partition {
	sums := map[string]*Resource{}
	measured, shown := measuredTypes(), typesToShow(hosts)
	for _, n := range hosts {
		// A host that is silent on a custom type has none. Silence on the others is a gap.
		partitionsOf := map[string][]string{}
		for _, partition := range n.partitions {
			if n.homeOf(partition) != name {
				continue
			}
			custom := slices.DeleteFunc(slices.Collect(maps.Keys(n.reported[partition])), func(r string) bool { return slices.Contains(measured, r) })
			for _, resource := range slices.Concat(shown, custom) {
				partitionsOf[resource] = append(partitionsOf[resource], partition)
			}
		}
		for resource, partitions := range partitionsOf {
			if sums[resource] == nil {
				sums[resource] = new(newResource(resource))
			}
			n.addTo(sums[resource], partitions...)
		}
	}
	var resources []Resource
	for _, r := range sums {
		resources = append(resources, *r)
	}
	return Partition{Name: name, Cluster: hosts[0].Cluster, Hosts: len(hosts), Resources: listOf(resources, rows, byResource, nil)}
}

// typesToShow lists the measured resource types, less those that say nothing about these hosts.
func typesToShow(hosts []*node) []string {
	return slices.DeleteFunc(measuredTypes(), func(resource string) bool {
		return resource == vcore && !slices.ContainsFunc(hosts, (*node).hasOwnVCores) ||
			resource == gpu && !slices.ContainsFunc(hosts, (*node).mayHaveGPUs)
	})
}
