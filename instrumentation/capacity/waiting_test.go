package capacity_test

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

func TestAWaitLastsUntilItsRequestIsAllocated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, reader := smallCluster(t)
		expect(t, reader, "queue.waiting", values{" default root": 0, " default root.a": 0})

		first, second := capacity.Request{ID: "first", Queue: "root.a", Resources: memory(1)}, capacity.Request{ID: "second", Queue: "root"}
		must(t, tracker.Request(first))
		time.Sleep(time.Minute)
		must(t, tracker.Request(second), tracker.Request(first))
		time.Sleep(time.Second)
		want := values{" default root": 2, " default root.a": 1, ".age default root": 61, ".age default root.a": 61}
		expect(t, reader, "queue.waiting", want)

		must(t, tracker.Replace(capacity.State{
			Queues: []capacity.Queue{{Path: "root.a"}}, Nodes: []capacity.Node{{ID: "n1", Capacity: memory(16)}}, Requests: []capacity.Request{second, first},
		}))
		expect(t, reader, "queue.waiting", want)

		must(t, tracker.Allocate(onN1("first", memory(1))))
		expect(t, reader, "queue.waiting", values{" default root": 1, " default root.a": 0, ".age default root": 1})
		must(t, tracker.Request(first)) // it was preempted
		expect(t, reader, "queue.waiting.age default root", values{"": 1, ".a": 0})
	})
}

func TestTheCallerMaySayWhenAWaitBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tracker, reader := smallCluster(t)
		must(t, tracker.Request(capacity.Request{ID: "before the restart", Queue: "root", Since: time.Now().Add(-time.Hour)}),
			tracker.Request(capacity.Request{ID: "by a clock that is ahead", Queue: "root.a", Since: time.Now().Add(time.Hour)}))
		expect(t, reader, "queue.waiting.age default root", values{"": 3600, ".a": 0})
	})
}

func TestReasonsAreCappedWhileTheyAreInUse(t *testing.T) {
	tracker, reader := smallCluster(t)
	request := func(id, reason string) {
		must(t, tracker.Request(capacity.Request{ID: id, Queue: "root.a", Reason: reason}))
	}
	want := values{"": 1}
	want[" _OTHER"] = 9
	request("unknown", "")
	request("not text", "\xff")
	for i := range 40 {
		if request(fmt.Sprint(i), fmt.Sprint("reason", i)); i < 32 {
			want[fmt.Sprint(" reason", i)] = 1
		}
	}
	expect(t, reader, "queue.waiting default root.a", want)

	request("0", "new")
	delete(want, " reason0")
	want[" new"] = 1
	expect(t, reader, "queue.waiting default root.a", want)
}
