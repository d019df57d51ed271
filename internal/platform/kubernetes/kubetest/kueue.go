package kubetest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// KueueRecording is what Kueue's controller made of the scenario in testbed/kubernetes/kueue_test.go.
const KueueRecording = "kueue-0.17.8.json"

// Figures lists the points above 0 that have a partition, as "METRIC PARTITION QUEUE TYPE-OR-REASON-OR-STATE". Ages are left out.
func Figures(points metricstest.Points) map[string]float64 {
	figures := map[string]float64{}
	for _, p := range points {
		if a := p.Attrs; p.Value > 0 && a["headroom.partition"] != "" && !strings.HasSuffix(p.Name, ".age") {
			key := fmt.Sprintln(p.Name[len("headroom."):], a["headroom.partition"], a["headroom.queue"], a["headroom.resource.type"], a["headroom.wait.reason"], a["headroom.node.state"])
			figures[strings.Join(strings.Fields(key), " ")] = p.Value
		}
	}
	return figures
}

// WantKueue checks that scenario's figures, which are worked out from its quotas and requests.
func WantKueue(t testing.TB, points metricstest.Points) {
	t.Helper()
	const gib = 1 << 30
	points = points.Select("", "headroom.scheduler.name", "kueue")
	require.Equal(t, map[string]float64{
		// It borrows 2 CPUs. It has a borrowing limit for CPUs alone.
		"queue.guaranteed on-demand vision cpu": 4, "queue.guaranteed on-demand vision memory": 8 * gib, "queue.limit on-demand vision cpu": 8,
		"queue.allocated on-demand vision cpu": 6, "queue.allocated on-demand vision memory": 3 * gib, "queue.used_capacity on-demand vision": 1.5,
		"queue.guaranteed a100 vision gpu": 2,
		"queue.pending * vision cpu":       8, "queue.pending * vision memory": 2 * gib, "queue.pending * vision gpu": 2, "queue.waiting * vision Pending": 1,

		// It borrows a card, of which it is guaranteed none.
		"queue.guaranteed on-demand speech cpu": 6, "queue.guaranteed on-demand speech memory": 8 * gib,
		"queue.allocated on-demand speech cpu": 1, "queue.used_capacity on-demand speech": 1.0 / 6, "queue.allocated a100 speech gpu": 1,

		// Its first workload blocks the second, which has no status: 3 pods whose init container is the larger.
		"queue.guaranteed spot strict cpu": 2, "queue.guaranteed spot strict memory": 4 * gib, "queue.limit spot strict cpu": 2, "queue.limit spot strict memory": 4 * gib,
		"queue.pending * strict cpu": 5.8, "queue.pending * strict memory": 3 * gib, "queue.waiting * strict Pending": 1, "queue.waiting * strict": 1,

		// Its workload has quota, and waits for an admission check.
		"queue.guaranteed spot checked cpu": 4, "queue.guaranteed spot checked memory": 4 * gib, "queue.limit spot checked cpu": 4, "queue.limit spot checked memory": 4 * gib,
		"queue.reserved spot checked cpu": 1, "queue.used_capacity spot checked": 0.25,
	}, Figures(points))
	points.WantNone(t, "headroom.queue.used_capacity", "headroom.partition", "a100", "headroom.queue", "speech")
	points.Want(t, 0, "headroom.queue.used_capacity", "headroom.partition", "a100", "headroom.queue", "vision")
	points.WantNone(t, "headroom.queue.limit", "headroom.queue", "speech")
	points.WantNone(t, "headroom.cluster.capacity")
	require.Equal(t, []string{"strict", "vision"}, points.Select("headroom.queue.waiting.age").Distinct("headroom.queue"))
	points.One(t, "headroom.source.status", "headroom.source.name", "kueue", "headroom.source.state", "ok")
}
