package headroomreceiver

import (
	"time"

	"github.com/otel-headroom/headroom/internal/account"
	"github.com/otel-headroom/headroom/internal/cgroup"
	"github.com/otel-headroom/headroom/internal/measure"
	"github.com/otel-headroom/headroom/internal/workload"
)

// container is what the scraper remembers of one incarnation of a container.
type container struct {
	*workload.Container
	description // kept by lookupSource

	incarnation uint32
	included    bool // by the filters
	reported    bool // included, and within the limit

	started time.Time
	stats   cgroup.Stats
	used    account.Amounts // used[account.GPU] is set by gpuSource
	cpu     account.Meter
	totals  [len(counters{})]float64 // the last known value of each counter
}

// counters are a container's cumulative readings.
type counters [9]measure.Opt[float64]

func countersOf(s *cgroup.Stats) counters {
	return counters{
		account.Amount(s.CPUTime), account.Amount(s.Throttled), account.Amount(s.OOMKills),
		account.Amount(s.CPUPressure.Some), account.Amount(s.CPUPressure.Full),
		account.Amount(s.MemoryPressure.Some), account.Amount(s.MemoryPressure.Full),
		account.Amount(s.IOPressure.Some), account.Amount(s.IOPressure.Full),
	}
}

// advance accounts for a new reading in c.stats. before is the time of the one it replaced.
func (c *container) advance(share account.CPUShare, before time.Time) {
	// A counter that fell was reset in place, which v1 allows. It needs a new start time all the same.
	for i, counter := range countersOf(&c.stats) {
		if total, ok := counter.Get(); ok {
			if total < c.totals[i] {
				c.started = before
			}
			c.totals[i] = total
		}
	}
	c.started = notAfter(c.started, c.stats.At)
	cpus := account.Amount(c.cpu.Advance(c.stats.CPUTime, c.stats.At))
	c.used = account.Amounts{
		account.CPU:    cpus,
		account.VCore:  share.ToVCores(cpus),
		account.Memory: account.Amount(c.stats.WorkingSet),
	}
}
