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

// queueHistory holds the queues that had jobs at the last reading.
type queueHistory map[queueKey]cluster.Queue

// withEnded gives a last 0 to each queue and reason whose jobs have gone since the last reading.
// A backend shows an ended series for a while, and would count those jobs in two places.
func (h *queueHistory) withEnded(queues []cluster.Queue) []cluster.Queue {
	last, now := *h, make(queueHistory, len(queues))
	for _, q := range queues {
		key := queueKey{q.Path, q.Partition}
		for reason, n := range last[key].Waiting {
			if n > 0 {
				q.Waiting[reason] += 0
			}
		}
		now[key] = q
		delete(last, key)
	}
	*h = now
	for _, q := range last {
		queues = append(queues, cluster.Queue{Path: q.Path, Partition: q.Partition, Allocated: zeroed(q.Allocated), Pending: zeroed(q.Pending), Waiting: zeroed(q.Waiting)})
	}
	return queues
}

func zeroed[T float64 | int64](amounts map[string]T) map[string]T {
	zeros := make(map[string]T, len(amounts))
	for key := range amounts {
		zeros[key] = 0
	}
	return zeros
}
