package yarnreceiver

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

func TestTheTimeoutDoesNotReachTheExport(t *testing.T) {
	deadlines := make(chan bool, 1)
	next, err := consumer.NewMetrics(func(ctx context.Context, _ pmetric.Metrics) error {
		_, has := ctx.Deadline()
		deadlines <- has
		return nil
	})
	require.NoError(t, err)
	cfg := configFor(t, "initial_delay: 0s\ncollection_interval: 1h", yarntest.Serve(t, active(t)).URL)
	r, err := NewFactory().CreateMetrics(t.Context(), receivertest.NewNopSettings(metadata.Type), cfg, next)
	require.NoError(t, err)
	require.NoError(t, r.Start(t.Context(), componenttest.NewNopHost()))
	require.False(t, <-deadlines)
	require.NoError(t, r.Shutdown(t.Context()))
}
