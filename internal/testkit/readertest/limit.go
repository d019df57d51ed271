package readertest

import (
	"testing"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// NewLimited is [New] with a cardinality limit, or none for 0. It has a file of its own
// because the oldest OpenTelemetry lacks the option: the adoption suite puts another in its place.
func NewLimited(tb testing.TB, limit int) (*sdkmetric.MeterProvider, Reader) {
	r := NewReader(tb)
	return sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.ManualReader), sdkmetric.WithCardinalityLimit(limit)), r
}
