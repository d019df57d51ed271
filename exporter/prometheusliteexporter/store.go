package prometheusliteexporter

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/otlptranslator"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// store keeps the latest point of each series.
type store struct {
	expiry    time.Duration
	log       *zap.Logger
	epoch     time.Time // of the store's clock, which is monotonic
	component string    // its name on the board
	board     *vitals.Board

	sorting sync.Mutex // taken before mu

	mu       sync.Mutex
	families map[familyKey]*family
	known    map[instrument]translation
	roomless map[otlptranslator.Metric]string // the names here of metrics that were refused for want of room
	said     map[complaint]bool               // since the last sweep
	labels   labelCache
	origins  origins
	batches  uint64
	swept    time.Duration
	level    func() pressure.Level
	strain   pressure.Strain
}

// instrument is what decides a metric's name and type in Prometheus.
type instrument struct {
	name, unit string
	kind       kind
}

// translation is an instrument's family, or why it can have none.
type translation struct {
	*family
	refusal complaint
}

// complaint is why points are left out, for the board and for the log.
type complaint struct {
	reason         vitals.Reason
	metric, detail string
}

func newStore(expiry time.Duration, log *zap.Logger) *store {
	s := &store{expiry: expiry, log: log, epoch: time.Now(), board: &vitals.Board{}, labels: newLabelCache()}
	s.level = func() pressure.Level { return s.board.Memory.Level() }
	s.sweep(0)
	return s
}

func (*store) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (s *store) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches++
	wall := time.Now()
	in := intake{store: s, wall: wall, now: wall.Sub(s.epoch), pressure: s.level()}
	in.addBatch(md)
	return nil
}

// translate returns a metric's family. It makes none for which there is no room.
func (s *store) translate(m pmetric.Metric, k kind, level pressure.Level) translation {
	key := instrument{m.Name(), m.Unit(), k}
	if t, ok := s.known[key]; ok {
		return t
	}
	if len(key.name)+len(key.unit) > maxName {
		return translation{refusal: complaint{vitals.TooLarge, "", fmt.Sprintf("a metric's name and unit have more than %d bytes", maxName)}}
	}
	types := [numKinds]otlptranslator.MetricType{
		gauge: otlptranslator.MetricTypeGauge, counter: otlptranslator.MetricTypeMonotonicCounter,
		histogram: otlptranslator.MetricTypeHistogram, summary: otlptranslator.MetricTypeSummary,
	}
	if k == gauge && m.Type() == pmetric.MetricTypeSum {
		types[gauge] = otlptranslator.MetricTypeNonMonotonicCounter // which is never named a ratio
	}
	metric := otlptranslator.Metric{Name: m.Name(), Unit: m.Unit(), Type: types[k]}
	name, err := s.nameOf(metric)
	t, role := translation{family: s.families[familyKey{name, k}]}, roleOf(key.name, name, k)
	switch noRoom := role.tier.wantOfRoom(level); {
	case err != nil:
		t.refusal = complaint{vitals.Unsupported, key.name, err.Error()}
	case name == droppedName || name == exportingName:
		t.refusal = complaint{vitals.Unsupported, key.name, "the name is that of this collector's own series"}
	case t.family == nil && noRoom != "":
		if len(s.roomless) < maxRoomless {
			s.roomless[metric] = name
		}
		return translation{refusal: shortOfMemory(noRoom)}
	case t.family == nil:
		t.family = &family{familyKey: familyKey{name, k}, help: shorten(m.Description()), role: role}
		s.families[t.familyKey] = t.family
	case t.tier == otherTier:
		t.role = role // ours may come second to another's metric that has the same name here
	}
	s.known[key] = t
	return t
}

// maxRoomless bounds what is remembered while memory is short.
const maxRoomless = 256

// nameOf returns a metric's name in Prometheus. One that has no room comes again with every container, when CPU is shortest.
func (s *store) nameOf(metric otlptranslator.Metric) (string, error) {
	if name, ok := s.roomless[metric]; ok {
		return name, nil
	}
	namer := otlptranslator.MetricNamer{WithMetricSuffixes: true}
	return namer.Build(metric)
}

func shortOfMemory(reason vitals.Reason) complaint {
	return complaint{reason: reason, detail: "memory is short, or the collector has fallen behind: give it more memory or CPU, or set containers.sums_only on the hosts"}
}

func labelsTooLarge() complaint {
	return complaint{reason: vitals.TooLarge, detail: "the labels of a resource, a scope or a point have more than 16 KiB"}
}

// drop counts points that are left out, and says why once between sweeps.
func (s *store) drop(c complaint, points int) {
	const mostLines = 100
	if points == 0 {
		return
	}
	s.board.Drop(s.component, c.reason, points)
	if !s.said[c] && len(s.said) < mostLines {
		s.said[c] = true
		s.log.Warn("Series are left out of /metrics", zap.String("metric", c.metric), zap.String("kind", string(c.reason)), zap.String("reason", c.detail))
	}
}

// upkeep frees memory once a second if need be. It cannot wait for a batch, since the memory limiter may be refusing them all.
func (s *store) upkeep() {
	const whenShort = 5 * time.Second
	s.mu.Lock()
	defer s.mu.Unlock()
	now, level, shed := time.Since(s.epoch), s.level(), 0
	if s.strain.Lasts(level) {
		for key, f := range s.families {
			if f.tier == containerTier {
				shed += len(f.ids)
				delete(s.families, key)
			}
		}
	}
	if since := now - s.swept; shed > 0 || since > s.expiry || since > whenShort && level >= pressure.DropContainers {
		s.sweep(now)
	}
	s.drop(shortOfMemory(vitals.NoRoomDetail), shed)
}

// sweep frees the series that have gone, their labels, and the translations of names.
// It makes new maps, since a map never gives back its room.
func (s *store) sweep(now time.Duration) {
	families := map[familyKey]*family{}
	s.labels.empty()
	s.origins = newOrigins()
	for key, f := range s.families {
		if f.dropGone(ticks(now)); len(f.ids) > 0 {
			families[key] = f
		}
		for _, id := range f.ids {
			if s.labels.keep(id.point); id.kept != s.labels.generation {
				id.kept = s.labels.generation
				s.labels.keep(id.resource)
				s.labels.keep(id.scope)
				s.origins.keep(id.origin)
			}
		}
	}
	s.families, s.known, s.said, s.swept = families, map[instrument]translation{}, map[complaint]bool{}, now
	s.roomless = map[otlptranslator.Metric]string{}
}
