package prometheusliteexporter

import (
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pmetric"
)

// reading is a point's numbers.
type reading struct {
	value float64 // of a histogram or a summary, the sum
	spread
}

// spread is what only a histogram or a summary has. Its steps are never changed once it is stored.
type spread struct {
	count uint64
	steps []step
	noSum bool // a histogram's is optional
}

// step is a histogram's bound and the count up to it, or a summary's quantile and its value.
type step struct{ at, value float64 }

func ofNumber(p pmetric.NumberDataPoint) reading {
	if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
		return reading{value: float64(p.IntValue())}
	}
	return reading{value: p.DoubleValue()}
}

func ofHistogram(p pmetric.HistogramDataPoint) reading {
	r := reading{value: p.Sum(), spread: spread{count: p.Count(), noSum: !p.HasSum()}}
	var below uint64
	for i := range min(p.ExplicitBounds().Len(), p.BucketCounts().Len()) {
		if below += p.BucketCounts().At(i); !math.IsInf(p.ExplicitBounds().At(i), 1) {
			r.steps = append(r.steps, step{p.ExplicitBounds().At(i), float64(below)})
		}
	}
	r.steps = append(r.steps, step{math.Inf(1), float64(r.count)})
	return r
}

// ofExponential drops the buckets, which the text format has no way to give.
func ofExponential(p pmetric.ExponentialHistogramDataPoint) reading {
	return reading{value: p.Sum(), spread: spread{p.Count(), []step{{math.Inf(1), float64(p.Count())}}, !p.HasSum()}}
}

func ofSummary(p pmetric.SummaryDataPoint) reading {
	r := reading{value: p.Sum(), spread: spread{count: p.Count()}}
	for _, q := range p.QuantileValues().All() {
		r.steps = append(r.steps, step{q.Quantile(), q.Value()})
	}
	return r
}

// plus adds the total so far to a new delta. A histogram whose bounds have changed starts again.
func (r reading) plus(total reading) reading {
	if !slices.EqualFunc(r.steps, total.steps, func(a, b step) bool { return a.at == b.at }) {
		return r
	}
	for i := range r.steps {
		r.steps[i].value += total.steps[i].value
	}
	r.noSum = r.noSum && (r.count > 0 || total.noSum) || total.noSum && total.count > 0 // an empty one lacks nothing
	r.value, r.count = r.value+total.value, r.count+total.count
	return r
}
