package report

import (
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	// window is the time that a utilization covers. It is one interval where that is longer.
	window = time.Minute
	// oftenReset is a life so short that another monitor must be resetting the counters at every poll.
	oftenReset = 5 * time.Minute
	// leastSinceReset keeps a rate from resting on a start time that is known only to the second.
	leastSinceReset = 10 * time.Second
)

// meter turns the busy time of a dispatcher that does one thing at a time into its utilization.
type meter struct {
	start time.Time // of the incarnation that the samples are from
	// sawReset says that this incarnation began while we watched.
	sawReset bool
	samples  []sample // oldest first
}

type sample struct {
	at   time.Time
	busy time.Duration
}

// note takes a reading of the incarnation that began at start. A new one has no rate yet,
// unless it follows a short one: there would then never be a rate, so its own start stands in.
func (m *meter) note(d *cluster.Dispatcher, start time.Time) measure.Opt[measure.Ratio] {
	latest := sample{at: d.SerialAt}
	for _, handled := range d.Events {
		took, ok := handled.Time.Get()
		if !ok {
			return measure.Opt[measure.Ratio]{}
		}
		latest.busy += took
	}
	if !start.Equal(m.start) {
		again := m.sawReset && start.Sub(m.start) < oftenReset
		m.start, m.sawReset, m.samples = start, !m.start.IsZero(), nil
		if again && latest.at.Sub(start) >= leastSinceReset {
			m.samples = []sample{{at: start}}
		}
	}
	m.samples = append(m.samples, latest)
	// Scrapes are never exactly on time, so a sample that is nearly a window old will do.
	for len(m.samples) > 2 && latest.at.Sub(m.samples[1].at) >= window-window/20 {
		m.samples = m.samples[1:]
	}
	return measure.Share(latest.busy-m.samples[0].busy, latest.at.Sub(m.samples[0].at))
}
