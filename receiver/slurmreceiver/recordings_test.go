package slurmreceiver

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

func TestRecordings(t *testing.T) {
	for _, version := range slurmtest.Versions() {
		t.Run(version, func(t *testing.T) {
			r := newRig(t, "", slurmtest.Load(t, version, time.Now()))
			points := r.scrape()
			require.Equal(t, "ok", r.state)
			require.Empty(t, slurmtest.Want(t, version).Diff(points))
			require.Len(t, points.Select("", "headroom.cluster.name", "test", "headroom.scheduler.name", "slurm"), len(points))
			require.ElementsMatch(t, slurmtest.Usual(), r.Calls())
			require.Equal(t, []string{"backfill", "main", "rpc"}, points.Distinct(byDispatcher))
			require.Equal(t, version != "22.05.8", points.Has("headroom.dispatcher.cycle.exits"))

			// A partition that is no node's home has only its whole figures.
			points.WantNone(t, capacity, byPartition, "all")
			points.Want(t, 66, whole, byPartition, "all", byType, "cpu")
			points.Want(t, 0, whole, byPartition, "empty", byType, "cpu")
			require.InDelta(t, 66, points.Select(capacity, byType, "cpu").Sum()+points.Select(unavailable, byType, "cpu").Sum(), 0)
		})
	}
}
