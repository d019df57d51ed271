// Package readertest reads back what instrumentation emits through a real
// OpenTelemetry SDK, for tests.
package readertest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// Values holds one collection. A key is a metric's name and then its attribute
// values in the order of their keys, with spaces between. A histogram gives two
// entries, with ".count" and ".sum" after its name.
type Values map[string]float64

// Under returns the values whose key starts with prefix, keyed by the rest.
func (v Values) Under(prefix string) Values {
	found := Values{}
	for key, value := range v {
		if rest, ok := strings.CutPrefix(key, prefix); ok {
			found[rest] = value
		}
	}
	return found
}

// Shape is all that a metric declares, and the attribute keys of any of its points.
type Shape struct {
	Unit string
	Kind string // "counter", "updowncounter", "gauge" or "histogram"
	Keys []attribute.Key
}

// Reader is a manual reader that flattens what it collects.
type Reader struct {
	*sdkmetric.ManualReader
	tb testing.TB
}

// NewReader returns a Reader for the caller to attach to a provider.
func NewReader(tb testing.TB, options ...sdkmetric.ManualReaderOption) Reader {
	return Reader{sdkmetric.NewManualReader(options...), tb}
}

// New returns a provider without a cardinality limit, and its only Reader.
func New(tb testing.TB) (*sdkmetric.MeterProvider, Reader) { return NewLimited(tb, 0) }

// Values collects once.
func (r Reader) Values() Values {
	values, _ := r.collect()
	return values
}

// Shapes collects once, and describes each metric by its name.
func (r Reader) Shapes() map[string]Shape {
	_, shapes := r.collect()
	return shapes
}

func (r Reader) collect() (Values, map[string]Shape) {
	var rm metricdata.ResourceMetrics
	if err := r.Collect(context.Background(), &rm); err != nil {
		r.tb.Errorf("collect: %v", err)
	}
	values, shapes := Values{}, map[string]Shape{}
	for _, scope := range rm.ScopeMetrics {
		for _, m := range scope.Metrics {
			add := func(kind, suffix string, attrs attribute.Set, value float64) {
				key, shape := m.Name+suffix, Shape{Unit: m.Unit, Kind: kind, Keys: shapes[m.Name].Keys}
				for _, kv := range attrs.ToSlice() {
					key += " " + kv.Value.AsString()
					if i, found := slices.BinarySearch(shape.Keys, kv.Key); !found {
						shape.Keys = slices.Insert(shape.Keys, i, kv.Key)
					}
				}
				values[key], shapes[m.Name] = value, shape
			}
			switch data := m.Data.(type) {
			case metricdata.Sum[int64]:
				addPoints(add, sumKind(data.IsMonotonic), data.DataPoints)
			case metricdata.Sum[float64]:
				addPoints(add, sumKind(data.IsMonotonic), data.DataPoints)
			case metricdata.Gauge[float64]:
				addPoints(add, "gauge", data.DataPoints)
			case metricdata.Histogram[float64]:
				for _, p := range data.DataPoints {
					add("histogram", ".count", p.Attributes, float64(p.Count))
					add("histogram", ".sum", p.Attributes, p.Sum)
				}
			default:
				r.tb.Errorf("%s: unexpected data %T", m.Name, data)
			}
		}
	}
	return values, shapes
}

func addPoints[N int64 | float64](add func(string, string, attribute.Set, float64), kind string, points []metricdata.DataPoint[N]) {
	for _, p := range points {
		add(kind, "", p.Attributes, float64(p.Value))
	}
}

func sumKind(monotonic bool) string {
	if monotonic {
		return "counter"
	}
	return "updowncounter"
}
