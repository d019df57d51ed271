package slurmctld

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
)

// fuzz starts from each recorded release's reply.
func fuzz(f *testing.F, reply slurmtest.Reply, check func(t *testing.T, text string)) {
	f.Helper()
	for _, version := range slurmtest.Versions() {
		f.Add(slurmtest.Load(f, version, time.Now())[reply])
	}
	f.Fuzz(check)
}

func wantName(t *testing.T, name string) {
	require.True(t, name != "" && len(name) <= maxName+len("custom:") && utf8.ValidString(name), "%q", name)
}

func wantAmounts(t *testing.T, lists ...cluster.Resources) {
	for _, amounts := range lists {
		for resource, v := range amounts {
			wantName(t, resource)
			require.False(t, v < 0, "%s is %v", resource, v)
		}
	}
}

func FuzzNodes(f *testing.F) {
	fuzz(f, slurmtest.Nodes, func(t *testing.T, text string) {
		list, err := parseNodes(strings.NewReader(text))
		if err != nil {
			return
		}
		nodes, _ := withoutForged(list.nodes, nil)
		homes, whole := sumPartitions(nodes, nil, nil)
		var counted int64
		for name, p := range homes {
			wantName(t, name)
			wantAmounts(t, p.Capacity, p.Allocated, p.Unavailable, p.LargestFree)
			require.False(t, p.Capacity[cpu] > whole[name].Capacity[cpu])
			for _, n := range p.Nodes {
				counted += n
			}
		}
		require.LessOrEqual(t, counted, int64(strings.Count(text, "NodeName=")))
	})
}

func FuzzJobs(f *testing.F) {
	fuzz(f, slurmtest.Jobs, func(t *testing.T, text string) {
		list, err := parseJobs(strings.NewReader(text), frame{slurmtest.Between, slurmtest.After}, time.Now)
		if err != nil {
			return
		}
		for _, q := range list.queues(nil, true) {
			wantName(t, q.Path)
			wantName(t, q.Partition)
			wantAmounts(t, q.Allocated, q.Pending)
			for reason, n := range q.Waiting {
				require.True(t, n >= 0 && len(reason) <= maxReasonLength && !strings.ContainsAny(reason, " \n,"), "%d for %q", n, reason)
			}
		}
	})
}

func FuzzStats(f *testing.F) {
	fuzz(f, slurmtest.Stats, func(t *testing.T, text string) {
		s, err := parseStats(strings.NewReader(text))
		if err != nil {
			return
		}
		p := &cluster.Picture{}
		new(statsHistory).addTo(p, s)
		for _, d := range p.Dispatchers {
			for event, handled := range d.Events {
				wantName(t, event)
				require.True(t, handled.Count.Or(0) >= 0 && handled.Time.Or(0) >= 0, event)
			}
		}
	})
}

func FuzzPartitions(f *testing.F) {
	fuzz(f, slurmtest.Partitions, func(t *testing.T, text string) {
		list, _ := parsePartitions(strings.NewReader(text))
		for name, p := range list {
			wantName(t, name)
			p.has("c1")
			require.LessOrEqual(t, len(p.members), maxNodes)
		}
	})
}

func FuzzConfig(f *testing.F) {
	fuzz(f, slurmtest.Config, func(t *testing.T, text string) {
		if c, err := parseConfig(strings.NewReader(text)); err == nil {
			require.True(t, utf8.ValidString(c.cluster) && strings.Contains(text, "PrivateData"))
		}
		operator, _ := parseOperator(strings.NewReader(text), "7")
		require.True(t, !operator || strings.Contains(text, "(7)"))
	})
}

func TestArrayTasksAreCountedAsIfListed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var parts []string
		var want int64
		for next := range 1 + r.IntN(5) {
			first, step := next*100+r.IntN(10), 1+r.IntN(4)
			last := first + r.IntN(50)
			for task := first; task <= last; task += step {
				want++
			}
			parts = append(parts, fmt.Sprintf("%d-%d:%d", first, last, step))
		}
		count, limit, err := (&record{fieldArrayTasks: strings.Join(parts, ",") + "%3"}).tasks()
		require.NoError(t, err)
		require.Equal(t, []int64{want, 3}, []int64{count, limit}, parts)
	}
	for _, list := range []string{"1-10,...", "5-1", "1-9:0", "0x3FE", "1-4294967296"} {
		_, _, err := (&record{fieldArrayTasks: list}).tasks()
		require.Error(t, err, list)
	}
}

func TestLimitsOnAReply(t *testing.T) {
	for want, line := range map[string]string{
		"more than 100000 nodes":      "NodeName=n%d\n",
		"more than 1000 partitions":   "NodeName=n Partitions=p%d\n",
		"more than 64 resource types": "NodeName=n Gres=g%d:1\n",
	} {
		var reply strings.Builder
		for i := range map[bool]int{true: 100_001, false: 1001}[strings.HasSuffix(want, "nodes")] {
			fmt.Fprintf(&reply, line, i)
		}
		_, err := parseNodes(strings.NewReader(reply.String()))
		require.ErrorContains(t, err, want)
	}
}
