package capacity_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	gocmp "github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/semconv"
)

const (
	mib = 1 << 20
	gib = 1 << 30
)

type values = readertest.Values

func memory(gibs float64) capacity.Resources { return capacity.Resources{capacity.Memory: gibs * gib} }

func orDefault(partition string) string { return cmp.Or(partition, "default") }

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func newTracker(t *testing.T, options ...capacity.Option) (*capacity.Tracker, readertest.Reader) {
	t.Helper()
	provider, reader := readertest.New(t)
	tracker, err := capacity.New(append(options, capacity.WithMeterProvider(provider))...)
	must(t, err)
	t.Cleanup(func() { must(t, tracker.Close()) })
	return tracker, reader
}

// smallCluster has a 16 GiB node, n1, of which root.a is guaranteed half.
func smallCluster(t *testing.T, options ...capacity.Option) (*capacity.Tracker, readertest.Reader) {
	t.Helper()
	tracker, reader := newTracker(t, options...)
	must(t, tracker.SetQueues(capacity.Queue{Path: "root.a", Guarantee: capacity.Percent(50)}),
		tracker.SetNode(capacity.Node{ID: "n1", Capacity: memory(16)}))
	return tracker, reader
}

func onN1(id string, r capacity.Resources) capacity.Allocation {
	return capacity.Allocation{ID: id, Queue: "root.a", Node: "n1", Resources: r}
}

// expect compares all the series that start with "headroom." and prefix.
func expect(t *testing.T, reader readertest.Reader, prefix string, want values) {
	t.Helper()
	if diff := gocmp.Diff(want, reader.Values().Under("headroom."+prefix)); diff != "" {
		t.Errorf("headroom.%s (-want +got):\n%s", prefix, diff)
	}
}

func TestEmitsWhatSemconvDeclares(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.SetNode(capacity.Node{ID: "n2", Capacity: memory(1), Used: memory(1)}), tracker.Request(capacity.Request{ID: "r", Queue: "root.a"}))
	amount := func(unit string, keys ...attribute.Key) readertest.Shape {
		return readertest.Shape{Unit: unit, Kind: "updowncounter", Keys: keys}
	}
	partition, queue, resource := semconv.PartitionKey, semconv.QueueKey, semconv.ResourceTypeKey
	want := map[string]readertest.Shape{
		semconv.ClusterCapacityName:  amount(semconv.ClusterCapacityUnit, partition, resource),
		semconv.ClusterAllocatedName: amount(semconv.ClusterAllocatedUnit, partition, resource),
		semconv.ClusterUsedName:      amount(semconv.ClusterUsedUnit, partition, resource),
		semconv.QueueGuaranteedName:  amount(semconv.QueueGuaranteedUnit, partition, queue, resource),
		semconv.QueueLimitName:       amount(semconv.QueueLimitUnit, partition, queue, resource),
		semconv.QueueAllocatedName:   amount(semconv.QueueAllocatedUnit, partition, queue, resource),
		semconv.QueueReservedName:    amount(semconv.QueueReservedUnit, partition, queue, resource),
		semconv.QueuePendingName:     amount(semconv.QueuePendingUnit, partition, queue, resource),

		semconv.ClusterUnavailableName: amount(semconv.ClusterUnavailableUnit, partition, resource),
		semconv.ClusterLargestFreeName: {Unit: semconv.ClusterLargestFreeUnit, Kind: "gauge", Keys: []attribute.Key{partition, resource}},
		semconv.QueueWaitingName:       amount(semconv.QueueWaitingUnit, partition, queue),
		semconv.QueueWaitingAgeName:    {Unit: semconv.QueueWaitingAgeUnit, Kind: "gauge", Keys: []attribute.Key{partition, queue}},

		semconv.QueueUsedCapacityName:         {Unit: semconv.QueueUsedCapacityUnit, Kind: "gauge", Keys: []attribute.Key{partition, queue}},
		semconv.QueueAbsoluteUsedCapacityName: {Unit: semconv.QueueAbsoluteUsedCapacityUnit, Kind: "gauge", Keys: []attribute.Key{partition, queue}},
	}
	if diff := gocmp.Diff(want, reader.Shapes()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// YARN-10688, YARN-11414.
func TestPartitionsKeepTheirOwnResourceTypes(t *testing.T) {
	tracker, reader := newTracker(t)
	must(t, tracker.SetNode(capacity.Node{ID: "plain", Capacity: memory(3)}),
		tracker.SetNode(capacity.Node{ID: "also plain", Partition: "default", Capacity: memory(3)}),
		tracker.SetNode(capacity.Node{ID: "g1", Partition: "x", Capacity: capacity.Resources{"gpu": 4, "fpga": 0}}),
		tracker.SetNode(capacity.Node{ID: "g2", Partition: "x", Capacity: memory(3)}))
	expect(t, reader, "cluster.capacity ", values{"default memory": 6 * gib, "x memory": 3 * gib, "x gpu": 4, "x fpga": 0})

	tracker.RemoveNode("g1")
	expect(t, reader, "cluster.capacity ", values{"default memory": 6 * gib, "x memory": 3 * gib})
}

// YARN-8546.
func TestRepeatedCallsDoNotDrift(t *testing.T) {
	tracker, reader := smallCluster(t)
	reservation := onN1("r", memory(4))
	reservation.Reserved = true
	for range 2 {
		must(t, tracker.SetNode(capacity.Node{ID: "n1", Capacity: memory(16)}), tracker.Allocate(onN1("c", memory(6))), tracker.Allocate(reservation))
	}
	expect(t, reader, "cluster.", values{
		"capacity default memory": 16 * gib, "allocated default memory": 6 * gib, "unavailable default memory": 0, "largest_free default memory": 6 * gib,
	})
	expect(t, reader, "queue.used_capacity default ", values{"root": 0.625, "root.a": 1.25})

	tracker.Release("r")
	tracker.Release("r")
	expect(t, reader, "queue.allocated default root.a ", values{"memory": 6 * gib})
	expect(t, reader, "queue.reserved default root.a ", values{"memory": 0})
}

func TestFractionsAndHugeAmountsDoNotDrift(t *testing.T) {
	tracker, reader := smallCluster(t)
	for i := range 1000 {
		must(t, tracker.Allocate(onN1(fmt.Sprint(i), capacity.Resources{"cpu": 0.1})),
			tracker.Allocate(onN1(fmt.Sprint("huge", i), capacity.Resources{"cpu": 1e18})))
	}
	expect(t, reader, "cluster.allocated default cpu", values{"": 1e21})
	for i := range 1000 {
		tracker.Release(fmt.Sprint("huge", i))
		if i >= 3 {
			tracker.Release(fmt.Sprint(i))
		}
	}
	expect(t, reader, "cluster.allocated default cpu", values{"": 0.3})
}

// YARN-9596.
func TestAllocationsFollowTheirNode(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.SetNode(capacity.Node{ID: "n2", Capacity: memory(16)}), tracker.Allocate(onN1("c", memory(2))),
		tracker.SetNode(capacity.Node{ID: "n1", Partition: "x", Capacity: memory(16)}))
	expect(t, reader, "cluster.allocated ", values{"default memory": 0, "x memory": 2 * gib})

	tracker.Release("c")
	expect(t, reader, "cluster.allocated ", values{"default memory": 0, "x memory": 0})

	must(t, tracker.Allocate(onN1("d", memory(2))))
	tracker.RemoveNode("n1")
	tracker.Release("d")
	expect(t, reader, "cluster.allocated ", values{"default memory": 0})
}

// YARN-11964.
func TestUsedCapacityPassesOneWhenANodeShrinks(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.Allocate(onN1("c", memory(10))), tracker.SetNode(capacity.Node{ID: "n1", Capacity: memory(8)}))
	expect(t, reader, "queue.absolute_used_capacity default ", values{"root": 1.25, "root.a": 1.25})
}

func TestRequestIsPendingWhereAskedAndAllocatedWherePlaced(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.Request(capacity.Request{ID: "c", Queue: "root.a", Partition: "x", Resources: memory(1)}))
	expect(t, reader, "queue.pending x ", values{"root memory": gib, "root.a memory": gib})
	expect(t, reader, "cluster.capacity x ", values{"memory": 0})

	must(t, tracker.Allocate(onN1("c", memory(1))))
	expect(t, reader, "queue.pending ", values{"default root memory": 0, "default root.a memory": 0})
	expect(t, reader, "queue.allocated ", values{"default root memory": gib, "default root.a memory": gib})
}

func TestMeasuredUseIsAbsentUntilReported(t *testing.T) {
	tracker, reader := smallCluster(t)
	expect(t, reader, "cluster.used ", values{})
	must(t, tracker.SetNode(capacity.Node{ID: "n2", Capacity: capacity.Resources{"cpu": 4}, Used: capacity.Resources{"cpu": 0}}))
	expect(t, reader, "cluster.used ", values{"default cpu": 0})
	tracker.RemoveNode("n2")
	expect(t, reader, "cluster.used ", values{})
}

func TestRemovedQueueDrainsIntoItsAncestors(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.Allocate(onN1("c", memory(1))), tracker.SetQueues(), tracker.Allocate(onN1("c", memory(2))))
	expect(t, reader, "queue.allocated default ", values{"root memory": 2 * gib})
	if err := tracker.Allocate(onN1("new", memory(1))); !errors.Is(err, capacity.ErrUnknownQueue) {
		t.Errorf("a new allocation in a removed queue: %v", err)
	}
	must(t, tracker.SetQueues(capacity.Queue{Path: "root.a"}))
	expect(t, reader, "queue.allocated default ", values{"root memory": 2 * gib, "root.a memory": 2 * gib})
}

func TestUndefinedRatiosAreAbsent(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.SetQueues(capacity.Queue{Path: "root.a"}, capacity.Queue{Path: "root.idle"}), tracker.Allocate(onN1("c", memory(4))))
	expect(t, reader, "queue.used_capacity default ", values{"root": 0.25, "root.idle": 0})

	tracker, reader = smallCluster(t, capacity.WithCalculator(capacity.MemoryOnly))
	must(t, tracker.SetNode(capacity.Node{ID: "n1", Capacity: capacity.Resources{"cpu": 4}}))
	expect(t, reader, "queue.used_capacity ", values{})
	expect(t, reader, "queue.absolute_used_capacity ", values{})
}

func TestANameMayHaveADot(t *testing.T) {
	tracker, reader := smallCluster(t)
	jo, smith := capacity.ChildPath("root.a", "jo"), capacity.ChildPath("root.a", "jo.smith")
	must(t, tracker.SetQueues(capacity.Queue{Path: "root.a"}, capacity.Queue{Path: jo}, capacity.Queue{Path: smith}),
		tracker.Allocate(capacity.Allocation{ID: "c", Queue: smith, Node: "n1", Resources: memory(1)}))
	expect(t, reader, "queue.allocated default root.a", values{" memory": gib, ".jo memory": 0, ".jo_dot_smith memory": gib})
}

func TestThereIsNoDefaultPartitionWhileTheNodesAreElsewhere(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, reader := newTracker(t)
		inDefault := func(want values) {
			t.Helper()
			got := reader.Values().Under("headroom.")
			maps.DeleteFunc(got, func(key string, _ float64) bool { return !strings.Contains(key, " default") })
			if diff := gocmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		}
		must(t, tracker.SetQueues(capacity.Queue{Path: "root.a", Partitions: map[string]capacity.Quota{"": {Guarantee: capacity.Percent(50)}}}),
			tracker.SetNode(capacity.Node{ID: "n1", Capacity: memory(16)}), tracker.Allocate(onN1("c", memory(1))),
			tracker.SetNode(capacity.Node{ID: "n1", Partition: "gpu", Capacity: memory(16)}))
		inDefault(values{})

		must(t, tracker.Request(capacity.Request{ID: "r", Queue: "root", Resources: memory(1)}))
		expect(t, reader, "cluster.capacity default ", values{"memory": 0}) // since a queue names it
		must(t, tracker.SetQueues(capacity.Queue{Path: "root.a"}))
		inDefault(values{
			"queue.pending default root memory": gib, "queue.waiting default root": 1, "queue.waiting.age default root": 0,
			"queue.pending default root.a memory": 0, "queue.waiting default root.a": 0,
		})
		tracker.Release("r")
		inDefault(values{})
	})
}

func TestDemandForAnyPartitionHasNoCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, reader := newTracker(t)
		must(t, tracker.Request(capacity.Request{ID: "r", Queue: "root", Partition: capacity.AnyPartition, Resources: memory(1)}))
		expect(t, reader, "", values{"queue.pending * root memory": gib, "queue.waiting * root": 1, "queue.waiting.age * root": 0})
	})
}

func TestInvalidInputIsNamedAndChangesNothing(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.Allocate(onN1("c", memory(1))))
	before := reader.Values()
	queue := func(path string, guarantee capacity.Share) capacity.Queue {
		return capacity.Queue{Path: path, Guarantee: guarantee}
	}
	in := func(q capacity.Queue, partitions map[string]capacity.Quota) capacity.Queue {
		q.Partitions = partitions
		return q
	}
	half, node := capacity.Percent(50), capacity.Node{ID: "n1"}
	inRoot := capacity.Allocation{ID: "c", Queue: "root", Node: "n1"}
	for want, err := range map[string]error{
		`node "n1": capacity: amount of "memory" is -1`:    tracker.SetNode(capacity.Node{ID: "n1", Partition: "x", Capacity: capacity.Resources{"memory": -1}}),
		`node "n1": used: amount of "cpu" is NaN`:          tracker.SetNode(capacity.Node{ID: "n1", Used: capacity.Resources{"cpu": math.NaN()}}),
		`node "n1": partition "\xff" is not UTF-8`:         tracker.SetNode(capacity.Node{ID: "n1", Partition: "\xff"}),
		`node "": ID is empty`:                             tracker.SetNode(capacity.Node{Capacity: memory(1)}),
		`allocation "c": amount of "memory" is +Inf`:       tracker.Allocate(onN1("c", memory(math.Inf(1)))),
		`allocation "c": amount of "gpu" is 1e+19`:         tracker.Allocate(onN1("c", capacity.Resources{"gpu": 1e19})),
		`allocation "c": resource type "" is empty`:        tracker.Allocate(onN1("c", capacity.Resources{"": 1})),
		`allocation "c": unknown node "n9"`:                tracker.Allocate(capacity.Allocation{ID: "c", Queue: "root.a", Node: "n9"}),
		`allocation "c": unknown queue "a"`:                tracker.Allocate(capacity.Allocation{ID: "c", Queue: "a", Node: "n9"}),
		`request "c": unknown queue "root.b"`:              tracker.Request(capacity.Request{ID: "c", Queue: "root.b"}),
		`request "": ID is empty`:                          tracker.Request(capacity.Request{Queue: "root.a", Resources: memory(1)}),
		`queue "root": its children are guaranteed 100.5%`: tracker.SetQueues(queue("root.a", half), queue("root.b", capacity.Percent(50.5))),
		`queue "root": partition "x": its children are guaranteed 110%`: tracker.SetQueues(queue("root.a", half),
			in(queue("root.b", half), map[string]capacity.Quota{"x": {Guarantee: capacity.Percent(60)}})),
		`queue "root.a": partition "default": listed twice`:           tracker.SetQueues(in(queue("root.a", half), map[string]capacity.Quota{"": {}, "default": {}})),
		`queue "root.a": guarantee: percentage is NaN`:                tracker.SetQueues(queue("root.a", capacity.Percent(math.NaN()))),
		`queue "root.a": guarantee: weight is -1`:                     tracker.SetQueues(queue("root.a", capacity.Weight(-1))),
		`queue "root.a": guarantee: amount of "memory"`:               tracker.SetQueues(queue("root.a", capacity.Absolute(memory(-1)))),
		`queue "root.a": limit: cannot be a weight`:                   tracker.SetQueues(capacity.Queue{Path: "root.a", Limit: capacity.Weight(1)}),
		`queue "root.a": listed twice`:                                tracker.SetQueues(queue("root.a", half), queue("root.a", half)),
		`queue "root.a.b": parent: unknown queue "root.a"`:            tracker.SetQueues(queue("root.a.b", half)),
		`queue "": the path is empty`:                                 tracker.SetQueues(queue("", half)),
		`request "c": unknown queue "": the queue's path is empty`:    tracker.Request(capacity.Request{ID: "c"}),
		`allocation "c": unknown queue "": the queue's path is empty`: tracker.Allocate(capacity.Allocation{ID: "c", Node: "n1"}),
		`queue "root..a": want a UTF-8 path`:                          tracker.SetQueues(queue("root..a", half)),
		`queue "root": want a UTF-8 path below the root`:              tracker.SetQueues(queue("root", half)),
		`queue "batch": want a UTF-8 path`:                            tracker.Replace(capacity.State{Queues: []capacity.Queue{queue("batch", half)}}),
		`node "n1": listed twice`:                                     tracker.Replace(capacity.State{Nodes: []capacity.Node{node, node}}),
		`allocation "c": unknown node "n1"`:                           tracker.Replace(capacity.State{Allocations: []capacity.Allocation{inRoot}}),
		`allocation "c": listed twice`:                                tracker.Replace(capacity.State{Nodes: []capacity.Node{node}, Allocations: []capacity.Allocation{inRoot, inRoot}}),
		`request "c": listed twice`: tracker.Replace(capacity.State{
			Nodes: []capacity.Node{node}, Allocations: []capacity.Allocation{inRoot}, Requests: []capacity.Request{{ID: "c", Queue: "root"}},
		}),
	} {
		if err == nil || !strings.Contains(err.Error(), "capacity: "+want) {
			t.Errorf("got error %v, want %s", err, want)
		}
	}
	if diff := gocmp.Diff(before, reader.Values()); diff != "" {
		t.Errorf("(-before +after):\n%s", diff)
	}
}

func TestNewReportsEveryBadOption(t *testing.T) {
	_, err := capacity.New(capacity.WithCalculator(9), capacity.WithMinimumAllocation(memory(-1)), capacity.WithCluster("\xff"))
	for _, want := range []string{"WithCalculator", "WithMinimumAllocation", "WithCluster"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want it to name %s", err, want)
		}
	}
}

func TestCallersMapsAreCopied(t *testing.T) {
	tracker, reader := smallCluster(t)
	r := memory(2)
	must(t, tracker.Allocate(onN1("c", r)), tracker.SetQueues(capacity.Queue{Path: "root.a", Guarantee: capacity.Absolute(r)}))
	r[capacity.Memory] = -1
	expect(t, reader, "queue.guaranteed default root.a ", values{"memory": 2 * gib})
	tracker.Release("c")
	expect(t, reader, "cluster.allocated default ", values{"memory": 0})
}

func TestClosedAndNilTrackersAreHarmless(t *testing.T) {
	closed, reader := smallCluster(t)
	for _, tracker := range []*capacity.Tracker{closed, nil, {}} {
		must(t, tracker.Close(), tracker.Close(), tracker.Allocate(onN1("c", memory(1))), tracker.Replace(capacity.State{}), tracker.ReplaceValid(capacity.State{}))
		tracker.Release("c")
		tracker.RemoveNode("n1")
	}
	expect(t, reader, "", values{})
}

func TestCollectionsSeeWholeUpdates(t *testing.T) {
	tracker, reader := smallCluster(t)
	must(t, tracker.Allocate(onN1("c", memory(1))))
	var wg sync.WaitGroup
	for _, partition := range []string{"x", "y"} {
		wg.Go(func() {
			for range 2000 {
				if err := errors.Join(tracker.SetNode(capacity.Node{ID: "n1", Partition: partition}), tracker.Allocate(onN1("c", memory(1)))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for range 200 {
		var total float64
		for _, v := range reader.Values().Under("headroom.cluster.allocated ") {
			total += v
		}
		if total != gib {
			t.Errorf("allocated over all partitions = %v, want 1 GiB", total)
		}
	}
	wg.Wait()
}
