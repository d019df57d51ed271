// Package metadata builds the receiver's points. mdatagen writes all of it but this file.
package metadata

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// WithPointStart gives one point its own start time, where the generated options can set only a whole resource's.
func WithPointStart(start time.Time) MetricAttributeOption {
	return metricAttributeOptionFunc(func(dp pmetric.NumberDataPoint) {
		dp.SetStartTimestamp(min(pcommon.NewTimestampFromTime(start), dp.Timestamp()))
	})
}

// Without takes an attribute from a point, where the generated code insists on a value that is unknown.
func Without(key string) MetricAttributeOption {
	return metricAttributeOptionFunc(func(dp pmetric.NumberDataPoint) { dp.Attributes().Remove(key) })
}

// SwapStartTime sets the start time of the points that are recorded next, and returns the one it replaces. It saves
// the second pass over a resource's points that WithStartTimeOverride makes.
func (mb *MetricsBuilder) SwapStartTime(start time.Time) time.Time {
	before := mb.startTime.AsTime()
	mb.startTime = pcommon.NewTimestampFromTime(start)
	return before
}
