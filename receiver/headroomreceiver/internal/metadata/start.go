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
