package gpu

import (
	"cmp"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

const (
	// instantSpan is the longest period that the driver's "current" utilization covers.
	instantSpan = time.Second
	// silence is how long the driver must add no sample before we take it to have stopped.
	silence = 1500 * time.Millisecond
	// pollSamples is a third of the driver's ring, so two late polls lose nothing.
	pollSamples = 24
	minPoll     = 250 * time.Millisecond
	maxPoll     = 5 * time.Second
)

// timestamp is the driver's time: microseconds since the epoch.
type timestamp uint64

func (t timestamp) since(earlier timestamp) time.Duration {
	return time.Duration(min(t-earlier, 1<<50)) * time.Microsecond
}

func (t timestamp) before(d time.Duration) timestamp { return t - min(t, timestamp(d.Microseconds())) }

// sample is an engine's mean load over the period that ends at its timestamp.
type sample struct {
	at   timestamp
	load measure.Ratio
}

// span is a stretch of time, and how much of it an engine was busy.
type span struct{ busy, length time.Duration }

func (s *span) add(load measure.Ratio, d time.Duration) {
	s.busy += time.Duration(float64(load) * float64(d))
	s.length += d
}

func (s span) mean() measure.Opt[measure.Ratio] { return measure.Share(s.busy, s.length) }

// meter integrates one engine's load from the driver's ring of samples, and
// from its current value wherever the ring says nothing.
type meter struct {
	total   span          // since the last take
	cursor  timestamp     // the newest sample counted
	through time.Time     // how far the counted time reaches, on our clock
	spacing time.Duration // between samples; 0 unless the ring is filling
}

// addSamples counts the samples that are new, each for the time since the one before.
func (m *meter) addSamples(samples []sample, now time.Time) {
	samples = slices.DeleteFunc(samples, func(s sample) bool { return s.at <= m.cursor })
	if len(samples) == 0 {
		return
	}
	slices.SortFunc(samples, func(a, b sample) int { return cmp.Compare(a.at, b.at) })
	newest := samples[len(samples)-1].at
	contiguous := m.spacing > 0 && samples[0].at.since(m.cursor) <= max(silence, 2*m.spacing)
	if len(samples) > 1 {
		m.spacing = newest.since(samples[0].at) / time.Duration(len(samples)-1)
	}
	if m.cursor == 0 { // the rest of the ring is from before our time
		samples = slices.DeleteFunc(samples, func(s sample) bool { return s.at <= newest.before(instantSpan) })
	}
	previous, counted := m.cursor, m.total.length
	if !contiguous {
		previous = max(previous, samples[0].at.before(cmp.Or(m.spacing, instantSpan)))
	}
	for _, s := range samples {
		m.total.add(s.load, s.at.since(previous))
		previous = s.at
	}
	m.cursor = newest
	if m.through = m.through.Add(m.total.length - counted); !contiguous || m.through.After(now) {
		m.through = now
	}
}

// silent reports whether the ring is missing or has stopped.
func (m *meter) silent(now time.Time) bool { return m.cursor == 0 || now.Sub(m.through) > silence }

// addInstant counts the driver's current value for the time that no sample covers.
func (m *meter) addInstant(load measure.Ratio, now time.Time) {
	uncovered := instantSpan
	if !m.through.IsZero() {
		uncovered = min(now.Sub(m.through), maxPoll+silence)
	}
	m.total.add(load, uncovered)
	m.through, m.spacing = now, 0
}

// period is how soon the engine must be polled again for the mean to have no gap.
func (m *meter) period() time.Duration {
	if m.spacing == 0 {
		return instantSpan
	}
	return min(max(pollSamples*m.spacing, minPoll), maxPoll)
}

// take returns the mean since the last take.
func (m *meter) take() measure.Opt[measure.Ratio] {
	mean := m.total.mean()
	m.total = span{}
	return mean
}

// percent converts one of the driver's percentages. It refuses sentinels, NaN and other nonsense.
func percent(v float64) measure.Opt[measure.Ratio] {
	if v >= 0 && v <= 100 {
		return measure.Some(measure.Ratio(v / 100))
	}
	return measure.Opt[measure.Ratio]{}
}
