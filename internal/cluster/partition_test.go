package cluster

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestANodeOfEachStanding(t *testing.T) {
	p := NewPartition([]string{"cpu", "gpu"}, []string{"up", "lost"})
	p.Add(Node{State: "up", Total: Resources{"cpu": 8}, Allocated: Resources{"cpu": 5}})
	p.Add(Node{State: "up", Total: Resources{"cpu": 2}, Allocated: Resources{"cpu": 4}}) // oversubscribed
	p.Add(Node{State: "draining", Standing: Closed, Total: Resources{"cpu": 16, "gpu": 4}, Allocated: Resources{"cpu": 1}})
	p.Add(Node{State: "leaving", Standing: Shrunk, Total: Resources{"cpu": 32}})
	require.Equal(t, &Partition{
		Capacity: Resources{"cpu": 43, "gpu": 0}, Allocated: Resources{"cpu": 10, "gpu": 0}, Used: Resources{},
		Unavailable: Resources{"cpu": 15, "gpu": 4}, LargestFree: Resources{"cpu": 3, "gpu": 0},
		Nodes: map[string]int64{"up": 2, "lost": 0, "draining": 1, "leaving": 1},
	}, p)
}

func TestAnUnknownAmountSpoilsItsSums(t *testing.T) {
	p := NewPartition(nil, nil)
	p.Add(Node{Total: Resources{"cpu": 8}, Allocated: Resources{"cpu": math.NaN()}})
	p.Add(Node{Total: Resources{"cpu": 8}})
	require.InDelta(t, 16, p.Capacity["cpu"], 0)
	require.True(t, math.IsNaN(p.Allocated["cpu"]) && math.IsNaN(p.LargestFree["cpu"]))
}

func TestNothingIsLostOrCountedTwice(t *testing.T) {
	r, p, size := rand.New(rand.NewPCG(1, 2)), NewPartition(nil, nil), 0.0
	for range 1000 {
		total := r.IntN(64)
		size += float64(total)
		p.Add(Node{Standing: Standing(r.IntN(2)), Total: Resources{"cpu": float64(total)}, Allocated: Resources{"cpu": float64(r.IntN(total + 1))}})
		require.InDelta(t, size, p.Capacity["cpu"]+p.Unavailable["cpu"], 0)
		require.LessOrEqual(t, p.LargestFree["cpu"], p.Capacity["cpu"]-p.Allocated["cpu"])
	}
}
