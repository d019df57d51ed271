package prometheusliteexporter

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
)

// store keeps the latest point of each series.
type store struct {
	expiry time.Duration
	log    *zap.Logger
	epoch  time.Time // of the store's clock, which is monotonic

	mu       sync.Mutex
	families map[string]*family     // by Prometheus name
	known    map[instrument]*family // nil for one that was refused
	labels   labelCache
	swept    time.Time
}

// instrument is what decides a metric's name and type in Prometheus.
type instrument struct {
	name, unit string
	kind       kind
}

func newStore(expiry time.Duration, log *zap.Logger) *store {
	return &store{
		expiry: expiry, log: log, epoch: time.Now(),
		families: map[string]*family{}, known: map[instrument]*family{}, labels: newLabelCache(),
	}
}

func (*store) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (s *store) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	in := intake{store: s, now: now.Sub(s.epoch)}
	if now.Sub(s.swept) > s.expiry {
		s.sweep(in.now)
		s.swept = now
	}
	in.addBatch(md)
	return nil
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
		f = &family{name: name, help: m.Description(), kind: k}
		s.families[name] = f
	case f.kind != k:
		return s.refuse(key, name+" is already a "+f.kind.String())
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

// sweep frees the series that have expired, their labels, and the translations of names.
// It makes new maps, since a map never gives back its room.
func (s *store) sweep(now time.Duration) {
	families := map[string]*family{}
	s.labels.empty()
	for name, f := range s.families {
		if f.dropExpired(now); len(f.ids) > 0 {
			families[name] = f
		}
		for _, id := range f.ids {
			s.labels.keep(id.resource)
			s.labels.keep(id.point)
		}
	}
	s.families, s.known = families, map[instrument]*family{}
}
