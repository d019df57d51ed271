package report

import (
	"maps"
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/otel/attribute"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// batch gathers the points of one report.
type batch struct {
	metrics map[string]*sheet // those that are turned on, by name
	now     time.Time
	start   time.Time // of the points that are put next

	// While counting, points are counted and not kept.
	counting      bool
	counted, kept int
}

type sheet struct {
	metric pmetric.Metric
	points pmetric.NumberDataPointSlice
	whole  bool
}

func newBatch(d *declaration, now time.Time) *batch {
	b := &batch{metrics: map[string]*sheet{}, now: now}
	for name, spec := range d.Metrics {
		if spec.Enabled {
			metric, points := spec.newMetric(name)
			b.metrics[name] = &sheet{metric, points, spec.isWhole()}
		}
	}
	return b
}

// size returns the number of points that write would put.
func (b *batch) size(write func()) int {
	b.counting, b.counted = true, 0
	write()
	b.counting = false
	return b.counted
}

// put adds a point, unless its metric is off or its value is no amount.
func (b *batch) put(name string, value float64, attributes ...attribute.KeyValue) {
	s := b.metrics[name]
	switch {
	case s == nil || value < 0 || math.IsNaN(value) || math.IsInf(value, 0):
		return
	case b.counting:
		b.counted++
		return
	}
	b.kept++
	point := s.points.AppendEmpty()
	point.SetStartTimestamp(pcommon.NewTimestampFromTime(b.start))
	point.SetTimestamp(pcommon.NewTimestampFromTime(b.now))
	if s.whole {
		point.SetIntValue(int64(value))
	} else {
		point.SetDoubleValue(value)
	}
	point.Attributes().EnsureCapacity(len(attributes))
	for _, a := range attributes {
		point.Attributes().PutStr(string(a.Key), a.Value.AsString())
	}
}

func putKnown[T ~float64 | ~int64](b *batch, name string, value measure.Opt[T], attributes ...attribute.KeyValue) {
	if v, ok := value.Get(); ok {
		b.put(name, float64(v), attributes...)
	}
}

func (b *batch) putAmounts(name string, amounts cluster.Resources, attributes ...attribute.KeyValue) {
	if len(amounts) == 0 {
		return
	}
	var room [3]attribute.KeyValue
	all := append(room[:0], attributes...)
	for resource, v := range amounts {
		b.put(name, v, append(all, semconv.ResourceTypeKey.String(resource))...)
	}
}

// moveTo hands over the metrics that have points, in the order of their names.
func (b *batch) moveTo(list pmetric.MetricSlice) {
	for _, name := range slices.Sorted(maps.Keys(b.metrics)) {
		if s := b.metrics[name]; s.points.Len() > 0 {
			s.metric.MoveTo(list.AppendEmpty())
		}
	}
}
