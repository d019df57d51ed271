package statusexporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/metadata"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/page"
	"github.com/otel-headroom/headroom/internal/common/httpserver"
	sharing "github.com/otel-headroom/headroom/internal/common/shared"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// NewFactory returns the factory of the status exporter.
func NewFactory() exporter.Factory {
	f := &factory{}
	return exporter.NewFactory(metadata.Type, createDefaultConfig,
		exporter.WithMetrics(f.createMetrics, metadata.MetricsStability), exporter.WithLogs(f.createLogs, metadata.LogsStability))
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "localhost:9465"
	return &Config{ServerConfig: server, MaxSeries: 200_000}
}

type factory struct{ sites sharing.Components[*site] }

func (f *factory) createMetrics(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Metrics, error) {
	return f.join(ctx, set, config.(*Config), pipeline.SignalMetrics)
}

func (f *factory) createLogs(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Logs, error) {
	return f.join(ctx, set, config.(*Config), pipeline.SignalLogs)
}

func (f *factory) join(ctx context.Context, set exporter.Settings, cfg *Config, signal pipeline.Signal) (statusExporter, error) {
	member, err := f.sites.Join(cfg, signal, func() (*site, error) {
		store := latest.NewStore(cfg.MaxSeries, cfg.StaleAfter)
		store.Component, store.Board = set.ID.String(), vitals.ToShow(ctx)
		handler := page.NewHandler(store, set.BuildInfo.Version)
		return &site{&httpserver.Server{Config: &cfg.ServerConfig, Telemetry: set.TelemetrySettings, Handler: handler, Upkeep: store.Upkeep}, store}, nil
	})
	return statusExporter{member}, err
}
