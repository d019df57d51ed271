package prometheusliteexporter

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// intake adds one batch's points to a store whose lock it holds.
type intake struct {
	*store
	wall     time.Time
	now      time.Duration // on the store's clock
	pressure pressure.Level

	// Of the resource being added:
	attributes pcommon.Map
	service    bool                // it has a service.name
	container  bool                // it has a container.id
	inherited  [numKinds]*labelSet // its labels, once a metric of that kind has needed them
	isNew      [numKinds]bool      // they were sought when there was no room to add them

	// Of the scope being added:
	scope *labelSet
	from  [numKinds]*origin
}

func (in *intake) addBatch(md pmetric.Metrics) {
	for _, rm := range md.ResourceMetrics().All() {
		in.attributes, in.inherited, in.isNew = rm.Resource().Attributes(), [numKinds]*labelSet{}, [numKinds]bool{}
		_, in.service = in.attributes.Get("service.name")
		_, in.container = in.attributes.Get("container.id")
		versioned := inSeveralVersions(rm.ScopeMetrics())
		for _, sm := range rm.ScopeMetrics().All() {
			in.scope, in.from = in.labels.ofScope(sm, versioned[sm.Scope().Name()]), [numKinds]*origin{}
			for _, m := range sm.Metrics().All() {
				in.addMetric(m)
			}
		}
	}
}

// inSeveralVersions returns the names of the scopes that one report has in more than one version or schema.
// Otherwise a new version is an upgrade, and carries on the same series.
func inSeveralVersions(scopes pmetric.ScopeMetricsSlice) (several map[string]bool) {
	if scopes.Len() < 2 {
		return nil
	}
	versions, several := map[string][2]string{}, map[string]bool{}
	for _, sm := range scopes.All() {
		name, version := sm.Scope().Name(), [2]string{sm.Scope().Version(), sm.SchemaUrl()}
		if other, ok := versions[name]; ok && other != version {
			several[name] = true
		}
		versions[name] = version
	}
	return several
}

func (in *intake) addMetric(m pmetric.Metric) {
	const delta = pmetric.AggregationTemporalityDelta
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		addPoints(in, m, gauge, m.Gauge().DataPoints(), ofNumber, false)
	case pmetric.MetricTypeSum:
		switch sum := m.Sum(); {
		case sum.IsMonotonic():
			addPoints(in, m, counter, sum.DataPoints(), ofNumber, sum.AggregationTemporality() == delta)
		case sum.AggregationTemporality() != delta:
			addPoints(in, m, gauge, sum.DataPoints(), ofNumber, false)
		default:
			const why = "the level of an up-down counter cannot be known from deltas: export it as cumulative"
			in.drop(complaint{vitals.Unsupported, shorten(m.Name()), why}, sum.DataPoints().Len())
		}
	case pmetric.MetricTypeHistogram:
		h := m.Histogram()
		addPoints(in, m, histogram, h.DataPoints(), ofHistogram, h.AggregationTemporality() == delta)
	case pmetric.MetricTypeExponentialHistogram:
		h := m.ExponentialHistogram()
		addPoints(in, m, histogram, h.DataPoints(), ofExponential, h.AggregationTemporality() == delta)
	case pmetric.MetricTypeSummary:
		addPoints(in, m, summary, m.Summary().DataPoints(), ofSummary, false)
	}
}

// originOf returns the origin of the scope being added, or nil and why there is none.
func (in *intake) originOf(k kind, noRoom vitals.Reason) (*origin, complaint) {
	if !k.hasSteps() {
		k = noKind // they reserve no label, so they inherit the same ones
	}
	if in.from[k] != nil {
		return in.from[k], complaint{}
	}
	if in.inherited[k] == nil && (noRoom == "" || !in.isNew[k]) {
		in.inherited[k], in.isNew[k] = in.labels.ofResource(in.attributes, k.stepLabel(), noRoom == ""), true
	}
	switch in.labels.tooLarge {
	case in.inherited[k], in.scope:
		return nil, labelsTooLarge()
	}
	if in.inherited[k] == nil {
		return nil, shortOfMemory(noRoom)
	}
	in.from[k] = in.origins.find(originKey{in.inherited[k], in.scope})
	return in.from[k], complaint{}
}
