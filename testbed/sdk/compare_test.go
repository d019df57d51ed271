package sdk

import (
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// costs holds each case's CPU nanoseconds per operation, round by round.
type costs map[string][]float64

// compare runs every case once a round, in a new order each time, so that a
// busy machine slows them all alike. It runs at least the given number of rounds,
// however slow they are. In each, a case does ops operations. The clock is
// the thread's CPU time, or the process's for cases that use other goroutines.
func compare(b *testing.B, clock int32, rounds, ops int, cases map[string]func(ops int)) costs {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	now := func() time.Duration {
		var ts unix.Timespec
		harness.Must(b, unix.ClockGettime(clock, &ts))
		return time.Duration(ts.Nano())
	}
	c, names, rng := costs{}, slices.Sorted(maps.Keys(cases)), rand.New(rand.NewPCG(1, 0))
	round := func() {
		rng.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			start := now()
			cases[name](ops)
			c[name] = append(c[name], float64(now()-start)/float64(ops))
		}
	}
	for b.Loop() {
		for range rounds {
			round()
		}
	}
	b.ReportMetric(0, "ns/op") // wall time of a round means nothing
	for name, each := range c {
		b.ReportMetric(median(each), "ns:"+name)
	}
	return c
}

// subtract adds a case: what one costs more than another, round by round.
func (c costs) subtract(name, with, without string) {
	for i, cost := range c[with] {
		c[name] = append(c[name], cost-c[without][i])
	}
}

// reportRatio reports the median over rounds of one case's cost over another's.
func (c costs) reportRatio(b *testing.B, name, base string) {
	ratios := make([]float64, len(c[name]))
	for i := range ratios {
		ratios[i] = c[name][i] / c[base][i]
	}
	b.ReportMetric(median(ratios), "x:"+name+"/"+base)
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
