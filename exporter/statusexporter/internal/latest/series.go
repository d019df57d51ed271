package latest

import (
	"math"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/common/timeline"
)

const (
	// MaxLabel is the most bytes in a label or a name. A longer name is shortened. A
	// series with a longer label is refused, since shortening could merge it with another.
	MaxLabel = 256
	maxNote  = 512
)

// Key identifies a series of one host, container or scheduler.
type Key struct {
	Labels [3]string
	Metric Metric
}

// Series is the latest of a series.
type Series struct {
	// Value is finite and not negative. For a counter it is the increase a second.
	Value measure.Opt[float64]
	Notes []string

	isBad     bool    // its last amount was negative or not finite
	total     float64 // a cumulative counter's last reading
	start, at pcommon.Timestamp
	moment    timeline.Moment // at, on its sender's line
	arrived   time.Duration   // on the store's clock
}

// Set holds the series of one host, container or scheduler.
type Set map[Key]*Series

// Value returns the value of one series.
func (s Set) Value(m Metric, labels ...string) measure.Opt[float64] {
	key := Key{Metric: m}
	copy(key.Labels[:], labels)
	if series := s[key]; series != nil {
		return series.Value
	}
	return measure.Opt[float64]{}
}

// HasBadValue reports whether any series is unknown because what was sent is no amount.
func (s Set) HasBadValue() bool {
	for _, series := range s {
		if series.isBad {
			return true
		}
	}
	return false
}

// Notes returns the notes of a series that has one label, or nil.
func (s Set) Notes(m Metric, label string) []string {
	if series := s[Key{Metric: m, Labels: [3]string{label}}]; series != nil {
		return series.Notes
	}
	return nil
}

// reading returns a point's value, unless the point says that there is none.
func (s *spec) reading(p pmetric.NumberDataPoint) (v float64, ok bool) {
	switch p.ValueType() {
	case pmetric.NumberDataPointValueTypeDouble:
		v = p.DoubleValue()
	case pmetric.NumberDataPointValueTypeInt:
		v = float64(p.IntValue())
	default:
		return 0, false
	}
	if !measure.IsAmount(v, s.form == counter || s.form == held) {
		return 0, false
	}
	return math.Abs(v), !p.Flags().NoRecordedValue() && (s.form != state || v > 0)
}

func asAmount(v float64) measure.Opt[float64] {
	if measure.IsAmount(v, false) {
		return measure.Some(math.Abs(v)) // -0 would print with its sign
	}
	return measure.Opt[float64]{}
}

func (s *Series) update(form form, p pmetric.NumberDataPoint, v float64, delta bool) {
	start, at := p.StartTimestamp(), p.Timestamp()
	switch {
	case form == tally && delta:
		if at != s.at {
			s.Value = measure.Some(s.Value.Or(0) + v)
		}
	case form != counter && form != held:
		s.Value = measure.Some(v)
	case delta:
		s.Value = rate(v, start, at)
	case start != s.start || v < s.total:
		s.Value = measure.Opt[float64]{} // a new incarnation
	case at != s.at:
		s.Value = rate(v-s.total, s.at, at)
	}
	s.total, s.start, s.at = v, start, at
}

func rate(increase float64, from, to pcommon.Timestamp) measure.Opt[float64] {
	if from == 0 || to <= from {
		return measure.Opt[float64]{}
	}
	return measure.Some(increase / (float64(to-from) / 1e9))
}

// hasNotes reports whether the series has the notes that attrs give.
func (s *Series) hasNotes(keys []attribute.Key, attrs pcommon.Map) bool {
	for i, key := range keys {
		if s.Notes == nil || s.Notes[i] != cut(text(attrs, key), maxNote) {
			return false
		}
	}
	return true
}

func (s *Series) setNotes(keys []attribute.Key, attrs pcommon.Map) {
	s.Notes = make([]string, len(keys))
	for i, key := range keys {
		s.Notes[i] = strings.Clone(cut(text(attrs, key), maxNote))
	}
}

// text returns an attribute's value, or "". Whoever keeps it must clone it, so as not to keep a batch alive.
func text(attrs pcommon.Map, key attribute.Key) string {
	if v, ok := attrs.Get(string(key)); ok {
		return v.AsString()
	}
	return ""
}

// isTrue also takes the text that some hops make of a boolean.
func isTrue(attrs pcommon.Map, key string) bool {
	v, ok := attrs.Get(key)
	return ok && (v.Bool() || v.Str() == "true")
}

func cut(s string, n int) string { return s[:min(len(s), n)] }
