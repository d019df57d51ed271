package prometheusliteexporter

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
)

// store keeps the latest point of each series.
type store struct {
	expiry time.Duration
	log    *zap.Logger

	mu       sync.Mutex
	families map[string]*family     // by Prometheus name
	known    map[instrument]*family // nil for one that was refused
	labeller labeller
	service  bool // the resource being added has a service.name
	swept    time.Time
}

// instrument is what decides a metric's name and type in Prometheus.
type instrument struct {
	name, unit string
	kind       kind
}

// kind is a Prometheus metric type.
type kind string

const (
	gauge     kind = "gauge"
	counter   kind = "counter"
	histogram kind = "histogram"
	summary   kind = "summary"
)

// stepLabel is the label that a kind keeps for its steps, if it has any.
func (k kind) stepLabel() string {
	switch k {
	case histogram:
		return "le"
	case summary:
		return "quantile"
	}
	return ""
}

type family struct {
	name, help string
	kind       kind
	series     map[string]*series // by labels
}

type series struct {
	labels  string // as they stand between the braces
	at      pcommon.Timestamp
	arrived time.Time
	life    time.Duration // how long after that it is served
	reading
}

func (s *series) expired(now time.Time) bool { return now.Sub(s.arrived) > s.life }

// sdkInterval is how often an OpenTelemetry SDK exports by default.
const sdkInterval = time.Minute

// life returns how long to serve a point whose series comes at the given
// interval. A service sets its own, which the collector's settings cannot know.
func (s *store) life(interval time.Duration) time.Duration {
	if !s.service {
		return s.expiry
	}
	return max(s.expiry, interval*3/2)
}

func newStore(expiry time.Duration, log *zap.Logger) *store {
	return &store{
		expiry: expiry, log: log, families: map[string]*family{}, known: map[instrument]*family{},
		labeller: labeller{names: map[string]string{}},
	}
}

func (*store) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (s *store) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if now.Sub(s.swept) > s.expiry {
		s.sweep(now)
	}
	for _, rm := range md.ResourceMetrics().All() {
		s.labeller.setResource(rm.Resource().Attributes())
		_, s.service = rm.Resource().Attributes().Get("service.name")
		for _, sm := range rm.ScopeMetrics().All() {
			for _, m := range sm.Metrics().All() {
				s.add(m, now)
			}
		}
	}
	return nil
}

func (s *store) add(m pmetric.Metric, now time.Time) {
	const delta = pmetric.AggregationTemporalityDelta
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		addPoints(s, s.familyOf(m, gauge), m.Gauge().DataPoints(), ofNumber, false, now)
	case pmetric.MetricTypeSum:
		switch sum := m.Sum(); {
		case sum.IsMonotonic():
			addPoints(s, s.familyOf(m, counter), sum.DataPoints(), ofNumber, sum.AggregationTemporality() == delta, now)
		case sum.AggregationTemporality() != delta:
			addPoints(s, s.familyOf(m, gauge), sum.DataPoints(), ofNumber, false, now)
		default:
			s.refuse(instrument{name: m.Name()}, "the level of an up-down counter cannot be known from deltas: export it as cumulative")
		}
	case pmetric.MetricTypeHistogram:
		h := m.Histogram()
		addPoints(s, s.familyOf(m, histogram), h.DataPoints(), ofHistogram, h.AggregationTemporality() == delta, now)
	case pmetric.MetricTypeExponentialHistogram:
		h := m.ExponentialHistogram()
		addPoints(s, s.familyOf(m, histogram), h.DataPoints(), ofExponential, h.AggregationTemporality() == delta, now)
	case pmetric.MetricTypeSummary:
		addPoints(s, s.familyOf(m, summary), m.Summary().DataPoints(), ofSummary, false, now)
	}
}

type point interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

type points[P point] interface {
	Len() int
	At(int) P
}

func addPoints[P point, S points[P]](s *store, f *family, all S, read func(P) reading, delta bool, now time.Time) {
	for i := 0; f != nil && i < all.Len(); i++ {
		p := all.At(i)
		labels := s.labeller.render(p.Attributes(), f.kind.stepLabel())
		if p.Flags().NoRecordedValue() {
			delete(f.series, string(labels))
			continue
		}
		kept, r, interval := f.series[string(labels)], read(p), sdkInterval
		switch {
		case kept == nil:
			kept = &series{labels: string(labels)}
			f.series[kept.labels] = kept
		case kept.expired(now):
		case delta && p.Timestamp() == kept.at, !delta && p.Timestamp() < kept.at:
			continue // sent twice, or overtaken
		default:
			if delta {
				r = r.plus(kept.reading)
			}
			if p.Timestamp() > kept.at {
				interval = time.Duration(min(p.Timestamp()-kept.at, pcommon.Timestamp(kept.life))) // the sender's clock may have been stepped
			}
		}
		kept.at, kept.arrived, kept.life, kept.reading = p.Timestamp(), now, s.life(interval), r
	}
}

// familyOf returns nil for a metric that cannot be served.
func (s *store) familyOf(m pmetric.Metric, k kind) *family {
	key := instrument{m.Name(), m.Unit(), k}
	if f, ok := s.known[key]; ok {
		return f
	}
	types := map[kind]otlptranslator.MetricType{
		gauge: otlptranslator.MetricTypeGauge, counter: otlptranslator.MetricTypeMonotonicCounter,
		histogram: otlptranslator.MetricTypeHistogram, summary: otlptranslator.MetricTypeSummary,
	}
	if k == gauge && m.Type() == pmetric.MetricTypeSum {
		types[gauge] = otlptranslator.MetricTypeNonMonotonicCounter // which is never named a ratio
	}
	namer := otlptranslator.MetricNamer{WithMetricSuffixes: true}
	name, err := namer.Build(otlptranslator.Metric{Name: m.Name(), Unit: m.Unit(), Type: types[k]})
	f := s.families[name]
	switch {
	case err != nil:
		return s.refuse(key, err.Error())
	case f == nil:
		f = &family{name: name, help: m.Description(), kind: k, series: map[string]*series{}}
		s.families[name] = f
	case f.kind != k:
		return s.refuse(key, name+" is already a "+string(f.kind))
	}
	s.known[key] = f
	return f
}

// refuse says why a metric is left out, once between sweeps.
func (s *store) refuse(key instrument, reason string) *family {
	if _, said := s.known[key]; !said {
		s.known[key] = nil
		s.log.Warn("A metric is left out of /metrics", zap.String("metric", key.name), zap.String("reason", reason))
	}
	return nil
}

// sweep frees the series that have expired, and the translations of names.
func (s *store) sweep(now time.Time) {
	maps.DeleteFunc(s.families, func(_ string, f *family) bool {
		maps.DeleteFunc(f.series, func(_ string, kept *series) bool { return kept.expired(now) })
		return len(f.series) == 0
	})
	clear(s.known)
	clear(s.labeller.names)
	s.swept = now
}
