package slurmreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

// Each test here is a public report against another Slurm exporter, on GitHub.

// vpenso/prometheus-slurm-exporter#129
func TestANodeInThreePartitionsCountsOnce(t *testing.T) {
	points := withNodes(t, node("n1", "Partitions=batch,long,short", "CPUAlloc=16", "State=ALLOCATED"))
	require.InDelta(t, 16, points.Select(allocated, byType, "cpu").Sum(), 0)
	require.Equal(t, map[string]float64{"batch": 16, "long": 16, "short": 16}, byValue(points.Select("headroom.partition.allocated", byType, "cpu"), byPartition))
}

// vpenso/prometheus-slurm-exporter#55
func TestALongNodeName(t *testing.T) {
	withNodes(t, node("abcdefghijklmnopqrst"), node("abcdefghijklmnopqrstu")).Want(t, 32, capacity, byType, "cpu")
}

// vpenso/prometheus-slurm-exporter#16
func TestEveryTaskOfAWaitingArrayCounts(t *testing.T) {
	for list, tasks := range map[string]float64{"1-10": 10, "1-28:3": 10, "1,8,200-220": 23, "7": 1, "0-3999999": 4e6} {
		points := withJobs(t, job("ArrayTaskID="+list))
		points.Want(t, tasks, waiting, byReason, "Resources")
		points.Want(t, 2*tasks, pending, byType, "cpu")
		points.Want(t, tasks*gib, pending, byType, "memory")
	}
}

// vpenso/prometheus-slurm-exporter#91
func TestTasksBehindTheirArraysLimitAreNoDemand(t *testing.T) {
	points := withJobs(t, running("n1", "ArrayTaskID=1"), running("n1", "ArrayTaskID=2"), job("ArrayTaskID=3-100%2", "Reason=JobArrayTaskLimit", "EligibleTime=N/A"))
	require.Equal(t, map[string]float64{"JobArrayTaskLimit": 98}, byValue(points.Select(waiting), byReason))
	points.Want(t, 0, pending, byType, "cpu")
	points.WantNone(t, age)

	// With one slot free, one task is demand.
	points = withJobs(t, running("n1", "ArrayTaskID=1"), running("n1", "ArrayJobID=2", "ArrayTaskID=1"), job("ArrayTaskID=3-100%2"))
	require.Equal(t, map[string]float64{"Resources": 1, "JobArrayTaskLimit": 97}, byValue(points.Select(waiting), byReason))
	points.Want(t, 2, pending, byType, "cpu")
}

// SckyzO/slurm_exporter#154
func TestAJobForTwoPartitionsCountsOnce(t *testing.T) {
	points := withJobs(t, job("Partition=debug,high"))
	require.Equal(t, map[string]float64{"*": 2}, byValue(points.Select(pending, byType, "cpu"), byPartition))
	require.Equal(t, []string{"*", "batch"}, points.Distinct(byPartition))
	points.WantNone(t, held)
}

// SckyzO/slurm_exporter#20. The recorded default is cpu.
func TestTheDefaultPartitionHasNoStar(t *testing.T) {
	for _, version := range slurmtest.Versions() {
		points := newRig(t, "", slurmtest.Load(t, version, time.Now())).scrape()
		require.Equal(t, []string{"*", "all", "cpu", "debug", "empty", "gpu", "mixed"}, points.Distinct(byPartition))
	}
}

// SckyzO/slurm_exporter#35
func TestEveryWayOfAskingForGPUs(t *testing.T) {
	for _, c := range []struct {
		gpus   float64
		fields []string
	}{
		{4, []string{"tres-per-job=gres:gpu:4"}},
		{4, []string{"tres-per-job=gres/gpu:a100:4"}},
		{3, []string{"tres-per-node=gres:gpu", "NumNodes=3"}},
		{3, []string{"tres-per-node=gres/gpu:a100", "NumNodes=3"}},
		{6, []string{"tres-per-node=gres:gpu:a100:2,gres:gpu:t4:1", "NumNodes=2"}},
		{2, []string{"tres-per-node=gres/gpu:1g.10gb:2"}},
		{5, []string{"tres-per-task=cpu=4,gres/gpu=1", "NumTasks=5"}},
		{10, []string{"tres-per-task=gres:gpu:2", "NumTasks=5"}},
		{8, []string{"tres-per-socket=gres:gpu:2", "Sockets=2", "NumNodes=2"}},
		{4, []string{"tres-per-job=gres/gpu:4", "tres-per-node=gres/gpu:2", "NumNodes=2"}},
		{2, []string{"tres-alloc=cpu=2,mem=1G,gres/gpu=2,gres/gpu:a100=2", "tres-per-node=gres/gpu:a100:2"}},
	} {
		points := withJobs(t, job(c.fields...), running("n[2-3]", c.fields...))
		require.Equal(t, c.gpus, points.One(t, pending, byType, "gpu").Value, c.fields)
		require.Equal(t, c.gpus, points.One(t, held, byType, "gpu").Value, c.fields)
		points.Want(t, 2, pending, byType, "cpu")
	}
}

// SckyzO/slurm_exporter#142
func TestAnIdleNodeThatIsDrainedIsUnavailable(t *testing.T) {
	points := withNodes(t, node("n1", "State=IDLE+DRAIN"))
	points.Want(t, 16, unavailable, byType, "cpu")
	points.Want(t, 0, capacity, byType, "cpu")
	points.Want(t, 0, largestFree, byType, "cpu")
	points.Want(t, 16, whole, byType, "cpu")
}

// SckyzO/slurm_exporter#22
func TestCountersThatFallHaveANewStart(t *testing.T) {
	long := time.Now().Add(-time.Hour).Truncate(time.Second)
	r := newRig(t, "", madeUp(t, sdiag(long, 500, 100, 40)))
	before := r.scrape().One(t, events, byDispatcher, "main")
	require.True(t, before.Start.Equal(long))
	r.Set(sdiag(time.Now(), 2, 100, 1))
	points := r.scrape()
	for _, name := range []string{"main", "backfill", "rpc"} {
		require.True(t, points.One(t, busyTime, byDispatcher, name).Start.After(before.Time), name)
	}
	points.Want(t, 2, events, byDispatcher, "main")
	points.WantNone(t, utilization)
}

// SckyzO/slurm_exporter#160
func TestTheCollectorsEnvironmentReachesNoCommand(t *testing.T) {
	for _, name := range []string{"SLURM_TIME_FORMAT", "SLURM_BITSTR_LEN", "SQUEUE_USERS", "SCONTROL_FUTURE", "SLURM_CLUSTERS", "LC_ALL"} {
		t.Setenv(name, "relative")
	}
	r := newRig(t, "", madeUp(t, replies{slurmtest.Jobs: job()}))
	r.Before(`! env | grep relative >&2 && [ "$SLURM_TIME_FORMAT $SLURM_BITSTR_LEN" = "%s 0" ] || exit 1`, slurmtest.Usual()...)
	p := r.scrape().One(t, age)
	require.InDelta(t, p.Time.Sub(time.Unix(1700000000, 0)).Seconds(), p.Value, 0.001)
}

// rivosinc/prometheus-slurm-exporter#106
func TestReasonsAreBounded(t *testing.T) {
	points := withJobs(t,
		job("Reason=ReqNodeNotAvail, UnavailableNodes:c1,g[1-4]"), job("Reason=ReqNodeNotAvail, Reserved for maintenance"),
		job("Reason=Nodes required for job are DOWN, DRAINED or reserved for jobs in higher priority partitions"),
		job("Reason=burst_buffer/lua: setup: no space on /bb/17"), job("Reason=None"))
	require.Equal(t, map[string]float64{"ReqNodeNotAvail": 2, "Resources": 1, "_OTHER": 1, "": 1}, byValue(points.Select(waiting), byReason))
}

// rivosinc/prometheus-slurm-exporter#56
func TestMemoryWithNoUnit(t *testing.T) {
	for tres, bytes := range map[string]float64{"cpu=2,mem=0": 0, "cpu=2,node=1": 0, "cpu=2,mem=512": gib / 2, "cpu=2,mem=62.50G": 62.5 * gib, "cpu=2,mem=2T": 2048 * gib} {
		points := withJobs(t, job("tres-alloc="+tres))
		points.Want(t, bytes, pending, byType, "memory")
		points.Want(t, 2, pending, byType, "cpu")
	}
}
