package statusexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/exporter"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/metadata"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/page"
	"github.com/otel-headroom/headroom/internal/common/httpserver"
)

// NewFactory returns the factory of the status exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "localhost:9465"
	return &Config{ServerConfig: server, MaxSeries: 200_000}
}

func createMetrics(_ context.Context, set exporter.Settings, config component.Config) (exporter.Metrics, error) {
	cfg := config.(*Config)
	store := latest.NewStore(cfg.MaxSeries, cfg.StaleAfter)
	server := &httpserver.Server{Config: &cfg.ServerConfig, Telemetry: set.TelemetrySettings, Handler: page.NewHandler(store, set.BuildInfo.Version)}
	return &statusExporter{server, store}, nil
}
