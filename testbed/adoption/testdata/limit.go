package readertest

import (
	"strconv"
	"testing"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
)

// NewLimited sets the limit as the oldest OpenTelemetry takes it.
func NewLimited(tb testing.TB, limit int) (*sdkmetric.MeterProvider, Reader) {
	tb.Setenv("OTEL_GO_X_CARDINALITY_LIMIT", strconv.Itoa(limit))
	r := NewReader(tb)
	return sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.ManualReader)), r
}
