//go:build linux

package slurmreceiver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// large has 20 jobs for each node, of which 4 run. Nodes are in all and in one of 10 other partitions.
// Each of the 500 accounts has jobs in 2 partitions, which wait for 4 reasons.
func large(t testing.TB, nodeCount int) *rig {
	var nodeLines, jobs, partitions strings.Builder
	partitions.WriteString(slurmtest.Partition("all", fmt.Sprintf("n[0-%d]", nodeCount-1), nodeCount))
	for p := range 10 {
		partitions.WriteString(slurmtest.Partition(fmt.Sprint("p", p), fmt.Sprintf("n[%d-%d]", p*nodeCount/10, (p+1)*nodeCount/10-1), nodeCount/10))
	}
	for n := range nodeCount {
		name, partition := fmt.Sprint("n", n), n*10/nodeCount
		nodeLines.WriteString(node(name, fmt.Sprint("Partitions=all,p", partition), "State=MIXED", "CPUAlloc=8", "AllocMem=4096", "Gres=gpu:a100:8(S:0-1)", "GresUsed=gpu:a100:4(IDX:0-3)"))
		for j := range 20 {
			fields := []string{
				fmt.Sprint("ArrayJobID=", n*20+j), fmt.Sprint("Partition=p", partition), fmt.Sprint("Account=team", partition/2*100+(n+j)%100), "tres-per-node=gres/gpu:a100:1",
			}
			if j < 4 {
				jobs.WriteString(running(name, fields...))
			} else {
				jobs.WriteString(job(append(fields, "Reason="+[]string{"Priority", "Resources", "QOSGrpGRES", "Licenses"}[j%4])...))
			}
		}
	}
	return newRig(t, "", madeUp(t, replies{slurmtest.Partitions: partitions.String(), slurmtest.Nodes: nodeLines.String(), slurmtest.Jobs: jobs.String()}))
}

func wantLarge(t testing.TB, r *rig, nodeCount int) {
	points := r.scrape()
	for name, each := range map[string]int{capacity: 8, allocated: 4, held: 4, pending: 16} {
		require.InDelta(t, nodeCount*each, points.Select(name, byType, "gpu").Sum(), 0, name)
	}
}

func TestALargeClusterTakesTheSameCommands(t *testing.T) {
	r := large(t, 200)
	wantLarge(t, r, 200)
	require.ElementsMatch(t, slurmtest.Usual(), r.Calls())
}

func BenchmarkLargeCluster(b *testing.B) {
	for _, nodeCount := range []int{1250, 5000, 20_000} {
		b.Run(fmt.Sprintf("nodes=%d/jobs=%d", nodeCount, 20*nodeCount), func(b *testing.B) {
			r := large(b, nodeCount)
			metricstest.Cost(b, r.scraper.scrape)
			wantLarge(b, r, nodeCount)
		})
	}
}
