package capacity_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

func TestGuaranteesAndLimits(t *testing.T) {
	type quotas = map[string]capacity.Quota
	percent, weight := capacity.Percent, capacity.Weight
	gpus := func(n float64) capacity.Share { return capacity.Absolute(capacity.Resources{"gpu": n}) }
	tests := map[string]struct {
		resource          string
		total             float64
		quotas            quotas
		guaranteed, limit values // below the root; limits that are left out are the total
	}{
		"percentages round down": {
			"gpu", 7, quotas{"a": {Guarantee: percent(50), Limit: percent(99)}},
			values{"a": 3}, values{"a": 6},
		},
		"percentages multiply, then round": {
			"gpu", 7, quotas{"a": {Guarantee: percent(50), Limit: percent(70)}, "a.b": {Guarantee: percent(90), Limit: percent(90)}},
			values{"a": 3, "a.b": 3}, values{"a": 4, "a.b": 4},
		},
		"floating point costs no unit": {
			"gpu", 1000, quotas{"a": {Guarantee: percent(32.3)}, "b": {Guarantee: percent(67.4)}, "c": {Guarantee: percent(0.3)}},
			values{"a": 323, "b": 674, "c": 3}, nil,
		},
		"memory is in whole MiB": {
			"memory", 1000 * mib, quotas{"a": {Guarantee: percent(33.35)}}, values{"a": 333 * mib}, nil,
		},
		"cpu is in thousandths": {
			"cpu", 1, quotas{"a": {Guarantee: percent(70)}, "b": {Guarantee: percent(30)}, "b.c": {Guarantee: percent(33.3)}},
			values{"a": 0.7, "b": 0.3, "b.c": 0.099}, nil,
		},
		"weights round down": {
			"gpu", 10, quotas{"a": {Guarantee: weight(2)}, "b": {Guarantee: weight(1)}}, values{"a": 6, "b": 3}, nil,
		},
		"weights multiply, then round": {
			"gpu", 7, quotas{"a": {Guarantee: weight(1)}, "b": {Guarantee: weight(1)}, "b.c": {Guarantee: weight(9)}, "b.d": {Guarantee: weight(1)}},
			values{"a": 3, "b": 3, "b.c": 3, "b.d": 0}, nil,
		},
		"zero weights": {
			"gpu", 3, quotas{"a": {Guarantee: weight(0)}}, values{"a": 0}, nil,
		},
		"absolute scales down": {
			"gpu", 10, quotas{"a": {Guarantee: gpus(20)}, "b": {Guarantee: gpus(10), Limit: gpus(11)}}, values{"a": 6, "b": 3}, nil,
		},
		"absolute leaves other types alone": {
			"vcore", 10, quotas{"a": {Guarantee: gpus(2), Limit: gpus(2)}}, values{"a": 0}, nil,
		},
		"absolute, then percent, then weight": {
			"gpu", 100, quotas{"a": {Guarantee: weight(5)}, "b": {Guarantee: percent(25)}, "c": {Guarantee: gpus(20)}},
			values{"a": 60, "b": 20, "c": 20}, nil,
		},
		"a limit binds the guarantee and the children": {
			"gpu", 100, quotas{"a": {Guarantee: percent(50), Limit: gpus(10)}, "a.b": {Guarantee: percent(50), Limit: gpus(30)}},
			values{"a": 10, "a.b": 5}, values{"a": 10, "a.b": 10},
		},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var queues []capacity.Queue
			guaranteed, limit := values{}, values{}
			for _, path := range slices.Sorted(maps.Keys(tt.quotas)) {
				queues = append(queues, capacity.Queue{Path: "root." + path, Guarantee: tt.quotas[path].Guarantee, Limit: tt.quotas[path].Limit})
				key := path + " " + tt.resource
				guaranteed[key], limit[key] = tt.guaranteed[path], tt.total
				if v, ok := tt.limit[path]; ok {
					limit[key] = v
				}
			}
			// Queues come before any node, as in YARN-11682.
			tracker, reader := newTracker(t)
			must(t, tracker.SetQueues(queues...), tracker.SetNode(capacity.Node{ID: "n", Capacity: capacity.Resources{tt.resource: tt.total}}))
			expect(t, reader, "queue.guaranteed default root.", guaranteed)
			expect(t, reader, "queue.limit default root.", limit)
		})
	}
}

func TestPartitionsOverrideAQueuesQuota(t *testing.T) {
	tracker, reader := newTracker(t)
	must(t, tracker.SetQueues(capacity.Queue{
		Path: "root.a", Guarantee: capacity.Percent(50), Limit: capacity.Percent(75),
		Partitions: map[string]capacity.Quota{"x": {Guarantee: capacity.Percent(25)}, "empty": {}},
	}))
	for _, partition := range []string{"", "x"} {
		must(t, tracker.SetNode(capacity.Node{ID: "in " + partition, Partition: partition, Capacity: memory(8)}))
	}
	expect(t, reader, "queue.guaranteed default root.a ", values{"memory": 4 * gib})
	expect(t, reader, "queue.limit default root.a ", values{"memory": 6 * gib})
	expect(t, reader, "queue.guaranteed x root.a ", values{"memory": 2 * gib})
	expect(t, reader, "queue.limit x root.a ", values{"memory": 8 * gib})
	expect(t, reader, "queue.used_capacity empty ", values{"root": 0, "root.a": 0})
}

func TestAPartitionBeyondAnInt64IsStillDivided(t *testing.T) {
	tracker, reader := newTracker(t)
	must(t, tracker.SetQueues(capacity.Queue{Path: "root.a", Guarantee: capacity.Percent(25)}, capacity.Queue{Path: "root.b", Guarantee: capacity.Weight(1)}))
	for _, id := range "abcdefghijklmnopqrst" {
		must(t, tracker.SetNode(capacity.Node{ID: string(id), Capacity: capacity.Resources{"x": 1e18}}))
	}
	expect(t, reader, "queue.guaranteed default root.", values{"a x": 5e18, "b x": 15e18})
}
