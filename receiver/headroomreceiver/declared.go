package headroomreceiver

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// declared is a metric as metadata.yaml declares it. It is learnt by having the generated builder make one point.
// The builder itself visits every metric for every resource and grows its slices, which is too slow for containers.
type declared struct {
	name, description, unit string
	isSum, monotonic, isInt bool
	keys                    []string // of its attributes, in the order in which the builder takes them
}

// plain returns the metric that a method of mb records, or nil if that is switched off.
func plain[V number](mb *metadata.MetricsBuilder, record func(pcommon.Timestamp, V)) *declared {
	record(0, 0)
	resources := mb.Emit().ResourceMetrics()
	if resources.Len() == 0 {
		return nil
	}
	m := resources.At(0).ScopeMetrics().At(0).Metrics().At(0)
	d := &declared{name: m.Name(), description: m.Description(), unit: m.Unit(), isSum: m.Type() == pmetric.MetricTypeSum}
	var sample pmetric.NumberDataPoint
	if d.isSum {
		d.monotonic, sample = m.Sum().IsMonotonic(), m.Sum().DataPoints().At(0)
	} else {
		sample = m.Gauge().DataPoints().At(0)
	}
	d.isInt = sample.ValueType() == pmetric.NumberDataPointValueTypeInt
	for key := range sample.Attributes().All() {
		d.keys = append(d.keys, key)
	}
	return d
}

// by is plain for a metric with one attribute.
func by[V number, A any](mb *metadata.MetricsBuilder, record func(pcommon.Timestamp, V, A)) *declared {
	var a A
	return plain(mb, func(at pcommon.Timestamp, v V) { record(at, v, a) })
}

// byTwo is plain for a metric with two attributes.
func byTwo[V number, A, B any](mb *metadata.MetricsBuilder, record func(pcommon.Timestamp, V, A, B)) *declared {
	var b B
	return by(mb, func(at pcommon.Timestamp, v V, a A) { record(at, v, a, b) })
}

// points collects one metric's, so that its slices can be made at their final size.
type points struct {
	// start is that of the points that are added next.
	start pcommon.Timestamp
	all   []point
}

type point struct {
	start      pcommon.Timestamp
	float      float64
	integer    int64
	attributes [2]string
}

func (p *points) startAt(t time.Time) { p.start = pcommon.NewTimestampFromTime(t) }

// add notes a reading that is known, with the values of the metric's attributes.
func add[R number](p *points, reading measure.Opt[R], attributes ...string) {
	if v, ok := reading.Get(); ok {
		next := point{start: p.start, float: float64(v), integer: int64(v)}
		if next.integer < 0 && v > 0 {
			next.integer = math.MaxInt64
		}
		copy(next.attributes[:], attributes)
		p.all = append(p.all, next)
	}
}

// write fills in an empty metric.
func (d *declared) write(m pmetric.Metric, at pcommon.Timestamp, all []point) {
	m.SetName(d.name)
	m.SetDescription(d.description)
	m.SetUnit(d.unit)
	var into pmetric.NumberDataPointSlice
	if d.isSum {
		sum := m.SetEmptySum()
		sum.SetIsMonotonic(d.monotonic)
		sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		into = sum.DataPoints()
	} else {
		into = m.SetEmptyGauge().DataPoints()
	}
	into.EnsureCapacity(len(all))
	for i := range all {
		p, dp := &all[i], into.AppendEmpty()
		dp.SetStartTimestamp(p.start)
		if dp.SetTimestamp(at); d.isInt {
			dp.SetIntValue(p.integer)
		} else {
			dp.SetDoubleValue(p.float)
		}
		attributes := dp.Attributes()
		attributes.EnsureCapacity(len(d.keys))
		for j, key := range d.keys {
			attributes.PutStr(key, p.attributes[j])
		}
	}
}
