package watch

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// receivers makes OTLP receivers that stand behind a gate. The signals share one server, which the first of them starts.
type receivers struct {
	xreceiver.Factory
	board *vitals.Board
}

func (f receivers) CreateMetrics(ctx context.Context, set receiver.Settings, cfg component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	return f.behindGate(set, cfg)(f.Factory.CreateMetrics(ctx, set, cfg, next))
}

func (f receivers) CreateLogs(ctx context.Context, set receiver.Settings, cfg component.Config, next consumer.Logs) (receiver.Logs, error) {
	return f.behindGate(set, cfg)(f.Factory.CreateLogs(ctx, set, cfg, next))
}

func (f receivers) CreateTraces(ctx context.Context, set receiver.Settings, cfg component.Config, next consumer.Traces) (receiver.Traces, error) {
	return f.behindGate(set, cfg)(f.Factory.CreateTraces(ctx, set, cfg, next))
}

func (f receivers) CreateProfiles(ctx context.Context, set receiver.Settings, cfg component.Config, next xconsumer.Profiles) (xreceiver.Profiles, error) {
	return f.behindGate(set, cfg)(f.Factory.CreateProfiles(ctx, set, cfg, next))
}

func (f receivers) behindGate(set receiver.Settings, cfg component.Config) func(component.Component, error) (gated, error) {
	protocols, g := &cfg.(*otlpreceiver.Config).Protocols, newGate(set.ID.String(), f.board, set.Logger)
	if protocols.HTTP.HasValue() {
		addMiddleware(&protocols.HTTP.Get().ServerConfig.Middlewares)
		g.metricsPath = string(protocols.HTTP.Get().MetricsURLPath)
	}
	if protocols.GRPC.HasValue() {
		addMiddleware(&protocols.GRPC.Get().Middlewares)
	}
	return func(inner component.Component, err error) (gated, error) {
		return gated{inner, g}, err
	}
}

type gated struct {
	component.Component
	gate *gate
}

func (g gated) Start(ctx context.Context, host component.Host) error {
	return g.Component.Start(ctx, hostWith{host, g.gate})
}
