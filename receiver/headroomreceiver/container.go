package headroomreceiver

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/workload"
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
	cpuTime measure.Seconds // the last that was known
	others  [8]rising
}

// rising keeps a counter from stepping back when its file starts again while
// the container lives on, as when a controller is turned off and on.
type rising struct{ last, carried float64 }

func keepRising[T measure.Seconds | uint64](r *rising, counter *measure.Opt[T]) {
	if total, ok := counter.Get(); ok {
		if float64(total) < r.last {
			r.carried += r.last
		}
		r.last, *counter = float64(total), measure.Some(T(float64(total)+r.carried))
	}
}

// advance accounts for a new reading in c.stats. before is the time of the one it replaced.
func (c *container) advance(share account.CPUShare, before time.Time) {
	s := &c.stats
	if total, ok := s.CPUTime.Get(); ok {
		// v1 allows a reset in place, which needs a new start time as a restart does.
		if total < c.cpuTime {
			c.started = before
			for i := range c.others {
				c.others[i].carried = -c.others[i].last // the rest count from the new start too
			}
		}
		c.cpuTime = total
	}
	keepRising(&c.others[0], &s.OOMKills)
	keepRising(&c.others[1], &s.Throttled)
	for i, p := range [...]*cgroup.Pressure{&s.CPUPressure, &s.MemoryPressure, &s.IOPressure} {
		keepRising(&c.others[2+2*i], &p.Some)
		keepRising(&c.others[3+2*i], &p.Full)
	}
	c.started = notAfter(c.started, c.stats.At)
	cpus := account.Amount(c.cpu.Advance(c.stats.CPUTime, c.stats.At))
	c.used = account.Amounts{
		account.CPU:    cpus,
		account.VCore:  share.ToVCores(cpus),
		account.Memory: account.Amount(c.stats.WorkingSet),
	}
}
