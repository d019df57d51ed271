package capacity_test

import (
	"testing"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

func cpus(n float64) capacity.Resources { return capacity.Resources{capacity.CPU: n} }

func TestADrainingNodeOffersOnlyWhatItHolds(t *testing.T) {
	tracker, reader := smallCluster(t)
	n1 := capacity.Node{ID: "n1", Capacity: cpus(16)}
	must(t, tracker.SetNode(n1), tracker.SetNode(capacity.Node{ID: "n2", Capacity: cpus(4)}), tracker.Allocate(onN1("c", cpus(6))))
	figures := func(offered, unavailable, allocated, largestFree float64) {
		t.Helper()
		expect(t, reader, "cluster.", values{
			"capacity default cpu": offered, "unavailable default cpu": unavailable, "allocated default cpu": allocated, "largest_free default cpu": largestFree,
		})
		expect(t, reader, "queue.guaranteed default root.a ", values{"cpu": offered / 2})
	}
	figures(20, 0, 6, 10)

	n1.Unavailable = true
	must(t, tracker.SetNode(n1))
	figures(10, 10, 6, 4)
	must(t, tracker.Allocate(onN1("c", cpus(18))))
	figures(20, 0, 18, 4)
	tracker.Release("c")
	figures(4, 16, 0, 4)
	tracker.RemoveNode("n2")
	figures(0, 16, 0, 0)

	n1.Unavailable = false
	must(t, tracker.SetNode(n1))
	figures(16, 0, 0, 16)
}

func TestLargestFreeIsOfOneNodeForEachType(t *testing.T) {
	tracker, reader := smallCluster(t)
	reservation := onN1("r", capacity.Resources{"gpu": 3})
	reservation.Reserved = true
	must(t, tracker.SetNode(capacity.Node{ID: "n1", Capacity: capacity.Resources{"cpu": 1, "gpu": 4}}),
		tracker.SetNode(capacity.Node{ID: "n2", Capacity: capacity.Resources{"cpu": 0.25, "gpu": 2}}),
		tracker.Allocate(onN1("c", capacity.Resources{"cpu": 0.7, "fpga": 1})), tracker.Allocate(reservation))
	expect(t, reader, "cluster.largest_free default ", values{"cpu": 0.3, "gpu": 2, "fpga": 0})
}
