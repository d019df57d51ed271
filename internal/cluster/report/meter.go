package report

import (
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	// window is the time that a utilization covers. It is one interval where that is longer.
	window = time.Minute
	// An event's time is counted all at once, when it ends. After a long one, the
	// window is eventsInWindow times its length, up to longestWindow.
	eventsInWindow = 10
	longestWindow  = time.Hour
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
	at     time.Time
	busy   time.Duration
	events int64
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
		latest.events += handled.Count.Or(0)
	}
	if !start.Equal(m.start) {
		again := m.sawReset && start.Sub(m.start) < oftenReset
		m.start, m.sawReset, m.samples = start, !m.start.IsZero(), nil
		if again && latest.at.Sub(start) >= leastSinceReset {
			m.samples = []sample{{at: start}}
		}
	}
	m.samples = append(m.samples, latest)
	m.samples = m.covering(longestWindow)
	first := m.covering(m.span())[0]
	return measure.Share(latest.busy-first.busy, latest.at.Sub(first.at))
}

// covering returns the fewest of the latest samples that cover a span, or all of them.
func (m *meter) covering(span time.Duration) []sample {
	samples, now := m.samples, m.samples[len(m.samples)-1].at
	// Scrapes are never exactly on time, so a sample that is nearly that old will do.
	for len(samples) > 2 && now.Sub(samples[1].at) >= span-window/20 {
		samples = samples[1:]
	}
	return samples
}

// span returns the window that the recent events' lengths call for.
func (m *meter) span() time.Duration {
	span, now := window, m.samples[len(m.samples)-1].at
	for i, after := range m.samples[1:] {
		if before := m.samples[i]; after.events > before.events {
			length := (after.busy - before.busy) / time.Duration(after.events-before.events)
			if wanted := eventsInWindow * min(length, longestWindow); now.Sub(after.at) < wanted {
				span = max(span, wanted)
			}
		}
	}
	return span
}
