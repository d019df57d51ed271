package node

import (
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
)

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

// restart has the counter count from its last reading.
func (r *rising) restart() { r.carried = -r.last }

type risingPressure struct{ some, full rising }

func (r *risingPressure) keep(p *cgroup.Pressure) {
	keepRising(&r.some, &p.Some)
	keepRising(&r.full, &p.Full)
}

func (r *risingPressure) restart() {
	r.some.restart()
	r.full.restart()
}

// risingCounters are a container's counters other than CPU time, whose fall is a restart.
type risingCounters struct {
	oomKills, throttled, periods, throttledPeriods rising
	user, system                                   rising
	cpuPressure, memoryPressure, ioPressure        risingPressure
}

func (r *risingCounters) keep(s *cgroup.Stats) {
	keepRising(&r.oomKills, &s.OOMKills)
	keepRising(&r.throttled, &s.Throttled)
	keepRising(&r.periods, &s.Periods)
	keepRising(&r.throttledPeriods, &s.ThrottledPeriods)
	keepRising(&r.user, &s.User)
	keepRising(&r.system, &s.System)
	r.cpuPressure.keep(&s.CPUPressure)
	r.memoryPressure.keep(&s.MemoryPressure)
	r.ioPressure.keep(&s.IOPressure)
}

func (r *risingCounters) restart() {
	for _, one := range [...]*rising{&r.oomKills, &r.throttled, &r.periods, &r.throttledPeriods, &r.user, &r.system} {
		one.restart()
	}
	r.cpuPressure.restart()
	r.memoryPressure.restart()
	r.ioPressure.restart()
}
