// Package metricstest flattens pdata into points that a test can query.
package metricstest

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Kind is a metric's instrument kind.
type Kind string

// The kinds that a Point can have.
const (
	Gauge         Kind = "gauge"
	Counter       Kind = "counter"
	UpDownCounter Kind = "up-down counter"
	Histogram     Kind = "histogram" // its Value is the count
)

// Point is one data point.
type Point struct {
	Name, Unit string
	Kind       Kind
	// Attrs holds the resource's attributes and the point's own.
	Attrs       map[string]string
	Value       float64
	Start, Time time.Time
}

// Series identifies the point's series, as name{key=value,...}.
func (p Point) Series() string {
	var pairs []string
	for _, k := range slices.Sorted(maps.Keys(p.Attrs)) {
		pairs = append(pairs, k+"="+p.Attrs[k])
	}
	return p.Name + "{" + strings.Join(pairs, ",") + "}"
}

// Points is a list of data points.
type Points []Point

// Flatten lists the points of a batch.
func Flatten(md pmetric.Metrics) Points {
	var points Points
	for _, rm := range md.ResourceMetrics().All() {
		for _, sm := range rm.ScopeMetrics().All() {
			for _, m := range sm.Metrics().All() {
				points = appendMetric(points, rm.Resource(), m)
			}
		}
	}
	return points
}

type dataPoint interface {
	Attributes() pcommon.Map
	StartTimestamp() pcommon.Timestamp
	Timestamp() pcommon.Timestamp
}

func appendMetric(points Points, resource pcommon.Resource, m pmetric.Metric) Points {
	add := func(kind Kind, dp dataPoint, value float64) {
		attrs := map[string]string{}
		for _, from := range []pcommon.Map{resource.Attributes(), dp.Attributes()} {
			for k, v := range from.All() {
				attrs[k] = v.AsString()
			}
		}
		points = append(points, Point{m.Name(), m.Unit(), kind, attrs, value, dp.StartTimestamp().AsTime(), dp.Timestamp().AsTime()})
	}
	addNumbers := func(kind Kind, dps pmetric.NumberDataPointSlice) {
		for _, dp := range dps.All() {
			add(kind, dp, dp.DoubleValue()+float64(dp.IntValue())) // the other is 0
		}
	}
	switch {
	case m.Type() == pmetric.MetricTypeGauge:
		addNumbers(Gauge, m.Gauge().DataPoints())
	case m.Type() == pmetric.MetricTypeSum && m.Sum().IsMonotonic():
		addNumbers(Counter, m.Sum().DataPoints())
	case m.Type() == pmetric.MetricTypeSum:
		addNumbers(UpDownCounter, m.Sum().DataPoints())
	case m.Type() == pmetric.MetricTypeHistogram:
		for _, dp := range m.Histogram().DataPoints().All() {
			add(Histogram, dp, float64(dp.Count()))
		}
	}
	return points
}

// Select returns the points of a metric, or of all if name is empty, that have the given attributes: key, value, key, value.
func (ps Points) Select(name string, attrs ...string) Points {
	return slices.DeleteFunc(slices.Clone(ps), func(p Point) bool {
		for pair := range slices.Chunk(attrs, 2) {
			if p.Attrs[pair[0]] != pair[1] {
				return true
			}
		}
		return name != "" && p.Name != name
	})
}

// Has reports whether Select finds any point.
func (ps Points) Has(name string, attrs ...string) bool { return len(ps.Select(name, attrs...)) > 0 }

// Sum adds up the points' values.
func (ps Points) Sum() (sum float64) {
	for _, p := range ps {
		sum += p.Value
	}
	return sum
}

// Distinct returns the values that an attribute takes, sorted.
func (ps Points) Distinct(key string) []string {
	values := map[string]bool{}
	for _, p := range ps {
		if v, ok := p.Attrs[key]; ok {
			values[v] = true
		}
	}
	return slices.Sorted(maps.Keys(values))
}

// One returns the only point that Select finds, or ends the test.
func (ps Points) One(t testing.TB, name string, attrs ...string) Point {
	t.Helper()
	found := ps.Select(name, attrs...)
	if len(found) != 1 {
		t.Fatalf("%s %q: want one point, got %d. The metric has:\n%s", name, attrs, len(found), ps.Select(name))
	}
	return found[0]
}

// Want checks the value of one point, allowing only for rounding.
func (ps Points) Want(t testing.TB, want float64, name string, attrs ...string) {
	t.Helper()
	ps.WantNear(t, want, 1e-9*math.Abs(want), name, attrs...)
}

// WantNear checks that the value of one point is within tolerance of want.
func (ps Points) WantNear(t testing.TB, want, tolerance float64, name string, attrs ...string) {
	t.Helper()
	if p := ps.One(t, name, attrs...); math.IsNaN(p.Value) || math.Abs(p.Value-want) > tolerance {
		t.Errorf("%s = %v, want %v ± %.3g", p.Series(), p.Value, want, tolerance)
	}
}

// WantNone checks that Select finds nothing.
func (ps Points) WantNone(t testing.TB, name string, attrs ...string) {
	t.Helper()
	if found := ps.Select(name, attrs...); len(found) > 0 {
		t.Errorf("want no %s %q, got:\n%s", name, attrs, found)
	}
}

// WantSound checks what holds for every batch: each series occurs once, no value
// is negative or not finite, and no point starts after its own time.
func (ps Points) WantSound(t testing.TB) {
	t.Helper()
	seen := map[string]bool{}
	for _, p := range ps {
		series := p.Series()
		if seen[series] {
			t.Errorf("%s occurs twice", series)
		}
		seen[series] = true
		if p.Value < 0 || math.IsNaN(p.Value) || math.IsInf(p.Value, 0) || strings.HasSuffix(p.Name, "utilization") && p.Value > 1 {
			t.Errorf("%s = %v", series, p.Value)
		}
		if p.Start.After(p.Time) {
			t.Errorf("%s starts at %v, after its time %v", series, p.Start, p.Time)
		}
	}
}

func (ps Points) String() string {
	var b strings.Builder
	for _, p := range ps {
		fmt.Fprintln(&b, p.Series(), p.Value)
	}
	return b.String()
}
