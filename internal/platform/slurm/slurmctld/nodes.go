package slurmctld

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
)

// node is one line of "scontrol show node".
type node struct {
	cluster.Node
	name       string
	partitions []string
	// unconsumed lists the generic resources that jobs ask for and never use up.
	unconsumed []string
	// afterFreeText says that the line could be the rest of an administrator's comment on the node before.
	afterFreeText bool
}

type nodeList struct {
	nodes []*node
	// flaw is about the first node that has a value which cannot be read.
	flaw error
}

// parseNodes reads "scontrol --details --oneliner show node".
func parseNodes(reply io.Reader) (nodeList, error) {
	list := nodeList{nodes: []*node{}}
	f, types, memberships := fields{}, resourceTypes{}, map[string][]string{}
	var freeText, none bool
	err := eachRecord(reply, "\n", func(line string) (err error) {
		if !strings.HasPrefix(line, "NodeName=") { // the rest of a comment
			none = none || strings.HasPrefix(line, "No nodes")
			return nil
		}
		// All that is needed comes before BootTime, and after it comes text that could pass for a key which the node lacks.
		head, tail, _ := strings.Cut(line, " BootTime=")
		f.read(head)
		n := &node{name: strings.Clone(f["NodeName"]), afterFreeText: freeText}
		freeText = strings.Contains(tail, " Comment=") || strings.Contains(tail, " Extra=")
		if n.partitions = memberships[f["Partitions"]]; n.partitions == nil && !isNone(f["Partitions"]) {
			for name := range strings.SplitSeq(f["Partitions"], ",") {
				n.partitions = append(n.partitions, cleanName(name))
			}
			slices.Sort(n.partitions)
			n.partitions = slices.DeleteFunc(slices.Compact(n.partitions), isNone)
			memberships[strings.Clone(f["Partitions"])] = n.partitions
		}
		if err := n.read(f, types); err != nil {
			return err
		}
		if list.nodes = append(list.nodes, n); len(list.nodes) > maxNodes {
			return tooMany(maxNodes, "nodes")
		}
		if list.flaw == nil && len(n.partitions) > 0 && math.IsNaN(n.Total[cpu]+n.Total[memory]+n.Allocated[cpu]+n.Allocated[memory]) {
			list.flaw = fmt.Errorf("scontrol show node: cannot read the state, CPUs or memory of %.60q", n.name)
		}
		return nil
	})
	names := map[string]bool{}
	for _, partitions := range memberships {
		for _, name := range partitions {
			names[name] = true
		}
	}
	switch {
	case err != nil:
	case len(names) > maxPartitions:
		err = tooMany(maxPartitions, "partitions")
	case len(list.nodes) == 0 && !none:
		err = errors.New("the reply has no node")
	}
	return list, err
}

func (n *node) read(f fields, types resourceTypes) error {
	n.State, n.Standing = stateOf(f["State"])
	// CPUTot includes the specialized cores, which no job gets.
	n.Total = cluster.Resources{
		cpu:    parseCount(cmp.Or(f["CPUEfctv"], f["CPUTot"])),
		memory: max(parseCount(f["RealMemory"])-parseCount(cmp.Or(f["MemSpecLimit"], "0")), 0) * mebibyte,
	}
	n.Allocated = cluster.Resources{cpu: parseCount(f["CPUAlloc"]), memory: parseCount(f["AllocMem"]) * mebibyte}
	total, totalErr := types.parseGRES(f["Gres"], false)
	used, usedErr := types.parseGRES(f["GresUsed"], false)
	for _, g := range total {
		n.Total[g.name] = g.count
	}
	for _, g := range used {
		if g.count > 0 { // 22.05 also lists what the node does not have
			n.Allocated[g.name] = g.count
		}
	}
	for item := range slurm.Items(f["Gres"], '(', ')') {
		if name, _, _ := strings.Cut(item, ":"); strings.Contains(item, ":no_consume") {
			n.unconsumed = append(n.unconsumed, types[name])
		}
	}
	if f["State"] == "" { // it may take work, or not
		for resource := range n.Total {
			n.Total[resource] = math.NaN()
		}
		n.Standing = cluster.Open
	}
	return cmp.Or(totalErr, usedErr)
}

// nodeStates lists the values of headroom.node.state.
func nodeStates() []string {
	return strings.Fields(`idle mixed allocated completing planned reserved powered_down
		draining drained down fail maint not_responding powering_down invalid unknown`)
}

// stateOf names a state such as MIXED+DRAIN, much as sinfo does.
func stateOf(field string) (string, cluster.Standing) {
	flags := strings.Split(field, "+")
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(flags, name) })
	}
	switch {
	case has("INVALID_REG"):
		return "invalid", cluster.Closed
	case has("DRAIN") && has("ALLOCATED", "MIXED", "COMPLETING"):
		return "draining", cluster.Closed
	case has("DRAIN"):
		return "drained", cluster.Closed
	case has("FAIL"):
		return "fail", cluster.Closed
	case has("DOWN", "ERROR"):
		return "down", cluster.Closed
	case has("MAINTENANCE", "MAINT"):
		return "maint", cluster.Closed
	case has("POWERING_DOWN"):
		return "powering_down", cluster.Closed
	case has("NOT_RESPONDING") && !has("POWERING_UP", "POWERED_DOWN"): // these two are not expected to
		return "not_responding", cluster.Closed
	case has("POWERED_DOWN") && has("IDLE"):
		return "powered_down", cluster.Open
	case !has("IDLE", "MIXED", "ALLOCATED"): // it has never registered
		return "unknown", cluster.Closed
	case has("ALLOCATED"):
		return "allocated", cluster.Open
	case has("COMPLETING"):
		return "completing", cluster.Open
	case has("MIXED"):
		return "mixed", cluster.Open
	case has("RESERVED"):
		return "reserved", cluster.Open
	case has("PLANNED"):
		return "planned", cluster.Open
	}
	return "idle", cluster.Open
}

// withoutForged leaves out the lines that a line break in a node's comment has made: those for
// a node that its partition does not list, and those that repeat a node. partitions may be nil.
func withoutForged(nodes []*node, partitions partitionList) (_ []*node, err error) {
	kept, places := make([]*node, 0, len(nodes)), make(map[string]int, len(nodes))
	for _, n := range nodes {
		if n.afterFreeText && partitions != nil && (len(n.partitions) == 0 || !partitions[n.partitions[0]].has(n.name)) {
			continue
		}
		switch i, twice := places[n.name]; {
		case !twice:
			places[n.name], kept = len(kept), append(kept, n)
		case kept[i].afterFreeText == n.afterFreeText:
			err = fmt.Errorf("scontrol show node: the reply has %.60q twice: look for a line break in a node's Comment or Extra", n.name)
		case kept[i].afterFreeText:
			kept[i] = n
		}
	}
	return kept, err
}
