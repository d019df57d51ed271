package slurmctld

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
)

// partitionList is a reply to "scontrol show partition", by name.
type partitionList map[string]*partition

type partition struct {
	// size includes the nodes that "show node" leaves out, so a home does not move as cloud nodes come and go.
	size    int
	hosts   string
	members map[string]bool // of hosts, once asked for
}

func parsePartitions(reply io.Reader) (partitionList, error) {
	list, f, none := partitionList{}, fields{}, false
	err := eachRecord(reply, "\n", func(line string) error {
		if f.read(line); !strings.HasPrefix(line, "PartitionName=") {
			none = none || strings.HasPrefix(line, "No partitions")
			return nil
		}
		size, err := strconv.Atoi(f["TotalNodes"])
		if err != nil || f["PartitionName"] == "" {
			return errors.New("the reply has a partition without its name or TotalNodes")
		}
		if list[cleanName(f["PartitionName"])] = (&partition{size: size, hosts: strings.Clone(f["Nodes"])}); len(list) > maxPartitions {
			return tooMany(maxPartitions, "partitions")
		}
		return nil
	})
	if err == nil && len(list) == 0 && !none {
		err = errors.New("the reply has no partition")
	}
	return list, err
}

func (p *partition) has(node string) bool {
	if p == nil {
		return false
	}
	if p.members == nil {
		p.members = map[string]bool{}
		slurm.Hosts(p.hosts, maxNodes, func(host string) { p.members[host] = true })
	}
	return p.members[node]
}

// sumPartitions counts each node in its home, and in every whole partition that has it. A node in none counts nowhere.
// The home is the first in order, or else the smallest, or else the first by name. listed may be nil.
func sumPartitions(nodes []*node, listed partitionList, order []string) (homes, whole map[string]*cluster.Partition) {
	sizes := map[string]int{}
	for _, n := range nodes {
		for _, name := range n.partitions {
			sizes[name]++
		}
	}
	for name, p := range listed {
		sizes[name] = p.size
	}
	place := func(name string) uint { return uint(slices.Index(order, name)) } // last if it is not there
	types, states, ranks := typesOf(nodes), nodeStates(), map[string]int{}
	homes, whole = map[string]*cluster.Partition{}, map[string]*cluster.Partition{}
	for rank, name := range slices.SortedFunc(maps.Keys(sizes), func(a, b string) int {
		return cmp.Or(cmp.Compare(place(a), place(b)), cmp.Compare(sizes[a], sizes[b]), strings.Compare(a, b))
	}) {
		ranks[name], whole[name] = rank, cluster.NewPartition(types, nil)
	}
	for _, n := range nodes {
		if len(n.partitions) == 0 {
			continue
		}
		home := slices.MinFunc(n.partitions, func(a, b string) int { return ranks[a] - ranks[b] })
		if homes[home] == nil {
			homes[home] = cluster.NewPartition(types, states)
		}
		homes[home].Add(n.Node)
		for _, name := range n.partitions {
			whole[name].Add(n.Node)
		}
	}
	return homes, whole
}

// typesOf lists CPUs, memory, and the generic resources that any node has.
func typesOf(nodes []*node) []string {
	types := map[string]bool{cpu: true, memory: true}
	for _, n := range nodes {
		for resource := range n.Total {
			types[resource] = true
		}
	}
	return slices.Collect(maps.Keys(types))
}
