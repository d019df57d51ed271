package slurmctld

import (
	"maps"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/semconv"
)

// queues finishes the sums, with what the nodes add to them. nodes may be nil.
func (l *jobList) queues(nodes []*node, schedulesMemory bool) []cluster.Queue {
	l.addArrays()
	l.tenants.correct(nodes)

	types, unscheduled := typesOf(nodes), map[string]bool{memory: !schedulesMemory}
	for _, n := range nodes {
		for _, resource := range n.unconsumed {
			unscheduled[resource] = true
		}
	}
	queues := make([]cluster.Queue, 0, len(l.rows))
	for _, q := range l.rows {
		for _, amounts := range []cluster.Resources{q.Allocated, q.Pending} {
			for _, resource := range types {
				amounts[resource] += 0
			}
			maps.DeleteFunc(amounts, func(resource string, _ float64) bool { return unscheduled[resource] })
		}
		if q.Partition == semconv.AnyPartition {
			q.Allocated = nil
		}
		queues = append(queues, *q)
	}
	return queues
}
