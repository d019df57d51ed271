package capacity

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

func TestCollectionReadsNoNodeOrAllocation(t *testing.T) { synctest.Test(t, collectWithoutMembers) }

func collectWithoutMembers(t *testing.T) {
	provider, reader := readertest.New(t)
	tracker, err := New(WithMeterProvider(provider))
	r := Resources{CPU: 2}
	if err := errors.Join(err, tracker.Replace(State{
		Queues:      []Queue{{Path: "root.a", Guarantee: Percent(50)}},
		Nodes:       []Node{{ID: "n", Capacity: Resources{CPU: 8}, Used: r}},
		Allocations: []Allocation{{ID: "c", Queue: "root.a", Node: "n", Resources: r}},
		Requests:    []Request{{ID: "r", Queue: "root.a", Resources: r}},
	})); err != nil {
		t.Fatal(err)
	}
	before := reader.Values()
	tracker.ledger.nodes, tracker.ledger.claims = nil, nil
	if diff := cmp.Diff(before, reader.Values()); diff != "" || before["headroom.queue.used_capacity default root.a"] != 0.5 {
		t.Errorf("collected %v, and then (-before +after):\n%s", before, diff)
	}
}

func TestCardinalityLimitCostsTheDeepestQueues(t *testing.T) {
	// Root and its two children in 3 partitions, and the overflow series.
	provider, reader := readertest.NewLimited(t, 10)
	tracker, err := New(WithMeterProvider(provider))
	var state State
	for _, path := range []string{"root.a", "root.a.x", "root.a.y", "root.b", "root.b.x"} {
		state.Queues = append(state.Queues, Queue{Path: path, Guarantee: Percent(50)})
	}
	for i := range 3 {
		state.Nodes = append(state.Nodes, Node{ID: fmt.Sprint(i), Partition: fmt.Sprint("p", i), Capacity: Resources{GPU: 8}})
	}
	if err := errors.Join(err, tracker.Replace(state)); err != nil {
		t.Fatal(err)
	}
	got := reader.Values()
	for _, n := range state.Nodes {
		want := readertest.Values{" gpu": 8, ".a gpu": 4, ".b gpu": 4}
		if diff := cmp.Diff(want, got.Under("headroom.queue.guaranteed "+n.Partition+" root")); diff != "" {
			t.Errorf("%s (-want +got):\n%s", n.Partition, diff)
		}
	}
}

// Some schedulers give each node a resource type of its own.
func TestThousandsOfResourceTypes(t *testing.T) {
	provider, reader := readertest.New(t)
	tracker, err := New(WithMeterProvider(provider))
	want := readertest.Values{"cpu": 0}
	for i := range 2000 {
		id := fmt.Sprint("node:", i)
		err = errors.Join(err, tracker.SetNode(Node{ID: id, Capacity: Resources{CPU: 1, id: float64(i)}}))
		if i%3 != 0 {
			want["cpu"], want[id] = want["cpu"]+1, float64(i)
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	for i := 0; i < 2000; i += 3 {
		tracker.RemoveNode(fmt.Sprint("node:", i))
	}
	if diff := cmp.Diff(want, reader.Values().Under("headroom.cluster.capacity default ")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
