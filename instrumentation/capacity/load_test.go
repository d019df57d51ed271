package capacity_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

func wantNamed(t *testing.T, err error, causes ...string) {
	t.Helper()
	lines := strings.Split(fmt.Sprint(err), "\n")
	if len(lines) != len(causes) {
		t.Fatalf("got error %v, want %d causes", err, len(causes))
	}
	for i, cause := range causes {
		if !strings.Contains(lines[i], "capacity: "+cause) {
			t.Errorf("got %s, want %s", lines[i], cause)
		}
	}
}

func TestReplaceValidAppliesWhatItCan(t *testing.T) {
	tracker, reader := smallCluster(t)
	err := tracker.ReplaceValid(capacity.State{
		Queues: []capacity.Queue{{Path: "root.a", Guarantee: capacity.Percent(50)}, {Path: "root.a"}, {Path: "b"}, {Path: "root.no.parent"}, {Path: "root.no.parent.below"}},
		Nodes: []capacity.Node{
			{ID: "n1", Capacity: cpus(100), Used: cpus(math.NaN())}, {ID: "n1", Capacity: cpus(1)}, {Capacity: cpus(1)}, {ID: "n2", Partition: "\xff", Capacity: cpus(1)},
		},
		Allocations: []capacity.Allocation{
			onN1("good", cpus(1)), onN1("good", cpus(50)), onN1("partly", capacity.Resources{"cpu": 2, "gpu": -1}),
			{ID: "new queue", Queue: "root.a.new", Node: "n1", Resources: cpus(4)},
			{ID: "orphan", Queue: "root.no.parent.below", Node: "n1", Resources: cpus(8)},
			{ID: "no queue", Node: "n1", Resources: cpus(16)},
			{ID: "no node", Queue: "root.a", Node: "n2", Resources: cpus(50)},
		},
		Requests: []capacity.Request{{ID: "r", Queue: "b", Resources: cpus(3)}, {ID: "good", Queue: "root.a", Resources: cpus(50)}},
	})
	wantNamed(t, err, `queue "root.a": listed twice`, `queue "b": want`, `queue "root.no.parent": parent`,
		`node "n1": used: amount of "cpu" is NaN`, `node "n1": listed twice`, `node "": ID is empty`, `node "n2": partition`,
		`allocation "good": listed twice`, `allocation "partly": amount of "gpu"`, `allocation "new queue": unknown queue "root.a.new"`,
		`allocation "orphan": unknown queue`, `allocation "no queue": unknown queue ""`, `allocation "no node": unknown node "n2"`,
		`request "r": unknown queue "b"`, `request "good": listed twice`)
	if !errors.Is(err, capacity.ErrUnknownQueue) || !errors.Is(err, capacity.ErrUnknownNode) {
		t.Errorf("%v is not both of the errors for what is unknown", err)
	}
	expect(t, reader, "cluster.", values{"capacity default cpu": 100, "allocated default cpu": 31, "unavailable default cpu": 0, "largest_free default cpu": 69})
	expect(t, reader, "queue.allocated default ", values{"root cpu": 31, "root.a cpu": 7})
	expect(t, reader, "queue.guaranteed default ", values{"root cpu": 100, "root.a cpu": 50})
	expect(t, reader, "queue.pending default ", values{"root cpu": 3, "root.a cpu": 0})
}

func TestAFlawedQuotaCostsOnlyWhatDependsOnIt(t *testing.T) {
	for name, tt := range map[string]struct {
		flawed capacity.Quota
		want   values
	}{
		"weight":                       {capacity.Quota{Guarantee: capacity.Weight(-1)}, values{"fixed cpu": 20, "part cpu": 40}},
		"percentage":                   {capacity.Quota{Guarantee: capacity.Percent(math.NaN())}, values{"fixed cpu": 20, "part cpu": 40}},
		"overbooked":                   {capacity.Quota{Guarantee: capacity.Percent(60)}, values{"fixed cpu": 20}},
		"overbooked, with a bad limit": {capacity.Quota{Guarantee: capacity.Percent(60), Limit: capacity.Weight(1)}, values{"fixed cpu": 20}},
		"amount":                       {capacity.Quota{Guarantee: capacity.Absolute(cpus(-1))}, values{}},
		"limit":                        {capacity.Quota{Limit: capacity.Weight(1)}, values{"fixed cpu": 20, "part cpu": 40, "rest cpu": 40}},
	} {
		t.Run(name, func(t *testing.T) {
			tracker, reader := newTracker(t)
			err := tracker.ReplaceValid(capacity.State{
				Queues: []capacity.Queue{
					{Path: "root.a", Partitions: map[string]capacity.Quota{"default": tt.flawed}}, {Path: "root.a.below", Guarantee: capacity.Percent(100)},
					{Path: "root.fixed", Guarantee: capacity.Absolute(cpus(20))}, {Path: "root.part", Guarantee: capacity.Percent(50)}, {Path: "root.rest", Guarantee: capacity.Weight(1)},
				},
				Nodes:       []capacity.Node{{ID: "n1", Capacity: cpus(100)}, {ID: "n2", Partition: "x", Capacity: cpus(100)}},
				Allocations: []capacity.Allocation{onN1("c", cpus(10))},
			})
			if err == nil {
				t.Error("the flaw is not named")
			}
			expect(t, reader, "queue.guaranteed default root.", tt.want)
			expect(t, reader, "queue.limit default root.a", values{})
			expect(t, reader, "queue.used_capacity default root.a", values{".below": 0})
			expect(t, reader, "queue.absolute_used_capacity default root.a", values{"": 0.1, ".below": 0})
			expect(t, reader, "queue.guaranteed x root.", values{"a cpu": 0, "a.below cpu": 0, "fixed cpu": 20, "part cpu": 40, "rest cpu": 40})
		})
	}
}

func TestTheWeightOfAQueueThatIsLeftOutGoesToNoSibling(t *testing.T) {
	var leftOut []capacity.Queue
	for _, path := range []string{"root.jo.smith", "jo", "", "root..jo"} {
		leftOut = append(leftOut, capacity.Queue{Path: path, Guarantee: capacity.Weight(1)},
			capacity.Queue{Path: path, Partitions: map[string]capacity.Quota{"": {Guarantee: capacity.Weight(1)}}})
	}
	for _, q := range leftOut {
		tracker, reader := newTracker(t)
		err := tracker.ReplaceValid(capacity.State{
			Queues: []capacity.Queue{q, {Path: "root.al", Guarantee: capacity.Weight(1)}, {Path: "root.b", Guarantee: capacity.Percent(10)}},
			Nodes:  []capacity.Node{{ID: "n1", Capacity: cpus(100)}},
		})
		wantNamed(t, err, fmt.Sprintf("queue %q", q.Path))
		expect(t, reader, "queue.guaranteed default root.", values{"b cpu": 10})
	}
}

func TestAnErrorCountsWhatItDoesNotName(t *testing.T) {
	tracker, reader := newTracker(t)
	var s capacity.State
	var causes []string
	for i := range 1000 {
		s.Requests = append(s.Requests, capacity.Request{ID: fmt.Sprint(i), Queue: "root.gone"})
		causes = append(causes, fmt.Sprintf(`request "%d"`, i))
	}
	wantNamed(t, tracker.Replace(s), causes[0])
	wantNamed(t, tracker.ReplaceValid(s), append(causes[:100], "900 more requests have flaws")...)
	expect(t, reader, "queue.waiting default ", values{"root": 1000})
}
