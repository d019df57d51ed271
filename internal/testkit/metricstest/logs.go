package metricstest

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// FlattenLogs gives each record as a point of 1 under its event name, and a point for each of its attributes,
// with true as 1. All have the resource's attributes. Their Start is the record's time, and their Time its observed time.
func FlattenLogs(logs plog.Logs) (points Points) {
	for _, rl := range logs.ResourceLogs().All() {
		attrs := map[string]string{}
		for k, v := range rl.Resource().Attributes().All() {
			attrs[k] = v.AsString()
		}
		for _, sl := range rl.ScopeLogs().All() {
			for _, record := range sl.LogRecords().All() {
				add := func(name string, value float64) {
					points = append(points, Point{Name: name, Attrs: attrs, Value: value, Start: record.Timestamp().AsTime(), Time: record.ObservedTimestamp().AsTime()})
				}
				add(record.EventName(), 1)
				for name, v := range record.Attributes().All() {
					add(name, numberIn(v))
				}
			}
		}
	}
	return points
}

// Brief lists the points' names and values, without their attributes.
func (ps Points) Brief() string {
	var b strings.Builder
	for _, p := range ps {
		fmt.Fprintf(&b, "%s=%.10g ", p.Name, p.Value)
	}
	return b.String()
}

func numberIn(v pcommon.Value) float64 {
	if v.Bool() {
		return 1
	}
	return v.Double() + float64(v.Int()) // the other is 0
}
