package slurmreceiver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

// sdiag is a reply in which both schedulers have the same cycles, and each call took a millisecond.
func sdiag(since time.Time, cycles, meanMicroseconds, calls int) replies {
	figures := fmt.Sprintf("\tTotal cycles: %d\n", cycles)
	if cycles > 0 {
		figures += fmt.Sprintf("\tMean cycle:   %d\n", meanMicroseconds)
	}
	return replies{slurmtest.Stats: fmt.Sprintf(`Data since      Tue Dec 29 10:50:11 2026 (%d)

Main schedule statistics (microseconds):
%s
Backfilling stats
%[2]s	Last depth cycle: 51
	Last depth cycle (try sched): 32
	Last queue length: 14

Backfill exit
	End of job queue:41
	Hit bf_max_job_test: 3
	Hit table size limit (bf_node_space_size): 2
	Timeout (bf_max_time): 1

Remote Procedure Call statistics by message type
	REQUEST_JOB_INFO                        ( 2003) count:%d      ave_time:1000   total_time:%[3]d000

Remote Procedure Call statistics by user
	root            (       0) count:174    ave_time:539    total_time:93911
`, since.Unix(), figures, calls)}
}

func TestSchedulersFigures(t *testing.T) {
	r := newRig(t, "", madeUp(t, sdiag(time.Unix(1700000000, 0), 330, 246, 40)))
	points := r.scrape()
	points.Want(t, 330*246e-6, busyTime, byDispatcher, "main")
	points.Want(t, 330, events, byDispatcher, "backfill", "headroom.event.type", "cycle")
	points.Want(t, 0.04, busyTime, byDispatcher, "rpc")
	points.Want(t, 40, events, "headroom.event.type", "REQUEST_JOB_INFO")
	points.Want(t, 51, "headroom.dispatcher.cycle.depth", byDispatcher, "backfill")
	points.Want(t, 14, "headroom.dispatcher.cycle.queued", byDispatcher, "backfill")
	require.Equal(t, map[string]float64{"end_of_job_queue": 41, "bf_max_job_test": 3, "bf_node_space_size": 2, "bf_max_time": 1},
		byValue(points.Select("headroom.dispatcher.cycle.exits"), "headroom.exit.reason"))
	points.WantNone(t, utilization)

	// The mean is rounded down, so that one more cycle can lower the product.
	r.Set(sdiag(time.Unix(1700000000, 0), 331, 245, 40))
	next := r.scrape()
	next.Want(t, 330*246e-6, busyTime, byDispatcher, "main")
	require.Equal(t, points.One(t, busyTime, byDispatcher, "main").Start, next.One(t, busyTime, byDispatcher, "main").Start)
	next.Want(t, 0, utilization, byDispatcher, "main")
	require.Equal(t, []string{"backfill", "main"}, next.Select(utilization).Distinct(byDispatcher))
}

func TestMidnightResetsTheSchedulersAndNotTheCalls(t *testing.T) {
	midnight := time.Now().Truncate(24 * time.Hour)
	booted := midnight.Add(-5 * time.Hour)
	r := newRig(t, "", withSetting(madeUp(t, sdiag(booted, 900, 100, 40)), "BOOT_TIME", fmt.Sprint(booted.Unix())))
	before := r.scrape()
	r.Set(sdiag(midnight, 0, 0, 45))
	after := r.scrape()
	after.Want(t, 0, busyTime, byDispatcher, "main")
	after.WantNone(t, "headroom.dispatcher.cycle.depth")
	require.True(t, after.One(t, events, byDispatcher, "main").Start.After(before[0].Time))
	require.True(t, after.One(t, events, byDispatcher, "rpc").Start.Equal(booted))
}

func TestTheSumOfCyclesPasses32Bits(t *testing.T) {
	since := time.Unix(1700000000, 0)
	r := newRig(t, "", madeUp(t, sdiag(since, 4290, 1_000_000, 1)))
	r.scrape()
	r.Set(sdiag(since, 4300, (4300_000_000-1<<32)/4300, 1))
	r.scrape().WantNear(t, 4300, 0.005, busyTime, byDispatcher, "main")
}

func TestACycleUnderWayKeepsTheLastDepth(t *testing.T) {
	reply := sdiag(time.Unix(1700000000, 0), 5, 100, 1)
	r := newRig(t, "", madeUp(t, reply))
	r.scrape()
	r.Set(replies{slurmtest.Stats: strings.NewReplacer("cycle: 51", "cycle: 2",
		"Backfilling stats", "Backfilling stats (WARNING: data obtained in the middle of backfilling execution.)").Replace(reply[slurmtest.Stats])})
	r.scrape().Want(t, 51, "headroom.dispatcher.cycle.depth", byDispatcher, "backfill")
}
