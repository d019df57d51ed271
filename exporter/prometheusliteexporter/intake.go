package prometheusliteexporter

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// intake adds one batch's points to a store whose lock it holds.
type intake struct {
	*store
	now   time.Duration // on the store's clock
	grown []*family     // those with series that are not yet in order

	// Of the resource being added:
	attributes pcommon.Map
	service    bool                // it has a service.name
	inherited  [numKinds]*labelSet // its labels, once a metric of that kind has needed them
}

func (in *intake) addBatch(md pmetric.Metrics) {
	for _, rm := range md.ResourceMetrics().All() {
		in.attributes, in.inherited = rm.Resource().Attributes(), [numKinds]*labelSet{}
		_, in.service = in.attributes.Get("service.name")
		for _, sm := range rm.ScopeMetrics().All() {
			for _, m := range sm.Metrics().All() {
				in.addMetric(m)
			}
		}
	}
	for _, f := range in.grown {
		f.sortNew()
	}
}

func (in *intake) addMetric(m pmetric.Metric) {
	const delta = pmetric.AggregationTemporalityDelta
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		addPoints(in, in.familyOf(m, gauge), m.Gauge().DataPoints(), ofNumber, false)
	case pmetric.MetricTypeSum:
		switch sum := m.Sum(); {
		case sum.IsMonotonic():
			addPoints(in, in.familyOf(m, counter), sum.DataPoints(), ofNumber, sum.AggregationTemporality() == delta)
		case sum.AggregationTemporality() != delta:
			addPoints(in, in.familyOf(m, gauge), sum.DataPoints(), ofNumber, false)
		default:
			in.refuse(instrument{name: m.Name()}, "the level of an up-down counter cannot be known from deltas: export it as cumulative")
		}
	case pmetric.MetricTypeHistogram:
		h := m.Histogram()
		addPoints(in, in.familyOf(m, histogram), h.DataPoints(), ofHistogram, h.AggregationTemporality() == delta)
	case pmetric.MetricTypeExponentialHistogram:
		h := m.ExponentialHistogram()
		addPoints(in, in.familyOf(m, histogram), h.DataPoints(), ofExponential, h.AggregationTemporality() == delta)
	case pmetric.MetricTypeSummary:
		addPoints(in, in.familyOf(m, summary), m.Summary().DataPoints(), ofSummary, false)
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

func addPoints[P point, S points[P]](in *intake, f *family, all S, read func(P) reading, delta bool) {
	if f == nil {
		return
	}
	for i := range all.Len() {
		p := all.At(i)
		id := in.identify(f.kind, p.Attributes())
		row, found := f.find(id)
		switch ends := p.Flags().NoRecordedValue(); {
		case ends && found:
			f.states[row].life = ended
		case found:
			in.update(f, row, p.Timestamp(), read(p), delta)
		case !ends:
			in.update(f, in.newSeries(f, id), p.Timestamp(), read(p), delta)
		}
	}
}

func (in *intake) identify(k kind, attributes pcommon.Map) identity {
	if !k.hasSteps() {
		k = noKind // they reserve no label, so they inherit the same ones
	}
	if in.inherited[k] == nil {
		in.inherited[k] = in.labels.ofResource(in.attributes, k.stepLabel())
	}
	return identity{in.inherited[k], in.labels.ofPoint(attributes, k.stepLabel())}
}

func (in *intake) newSeries(f *family, id identity) row {
	if len(f.order) == len(f.ids) {
		in.grown = append(in.grown, f)
	}
	return f.add(id)
}

// sdkInterval is how often an OpenTelemetry SDK exports by default.
const sdkInterval = time.Minute

func (in *intake) update(f *family, row row, at pcommon.Timestamp, r reading, delta bool) {
	kept, interval := &f.states[row], sdkInterval
	switch {
	case kept.expired(in.now):
	case delta && at == kept.at, !delta && at < kept.at:
		return // sent twice, or overtaken
	default:
		if delta {
			r = r.plus(f.reading(row))
		}
		if at > kept.at {
			interval = time.Duration(min(at-kept.at, pcommon.Timestamp(kept.life))) // the sender's clock may have been stepped
		}
	}
	*kept = state{value: r.value, at: at, arrived: in.now, life: in.life(interval)}
	if f.kind.hasSteps() {
		f.spreads[row] = r.spread
	}
}

// life returns how long to serve a point whose series comes at the given
// interval. A service sets its own, which the collector's settings cannot know.
func (in *intake) life(interval time.Duration) time.Duration {
	if !in.service {
		return in.expiry
	}
	return max(in.expiry, interval*3/2)
}
