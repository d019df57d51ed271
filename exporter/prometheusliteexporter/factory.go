package prometheusliteexporter

import (
	"context"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzhttp"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/exporter"

	"github.com/otel-headroom/headroom/exporter/prometheusliteexporter/internal/metadata"
	"github.com/otel-headroom/headroom/internal/common/httpserver"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// NewFactory returns the factory of the prometheus_lite exporter.
func NewFactory() exporter.Factory {
	return exporter.NewFactory(metadata.Type, createDefaultConfig, exporter.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	server := confighttp.NewDefaultServerConfig()
	server.NetAddr.Endpoint = "localhost:9464"
	return &Config{ServerConfig: server, MetricExpiration: 25 * time.Second}
}

func createMetrics(ctx context.Context, set exporter.Settings, config component.Config) (exporter.Metrics, error) {
	cfg := config.(*Config)
	compressed, err := gzhttp.NewWrapper(gzhttp.CompressionLevel(1))
	if err != nil {
		return nil, err
	}
	s, mux := newStore(cfg.MetricExpiration, set.Logger), http.NewServeMux()
	s.component, s.board = set.ID.String(), vitals.ToShow(ctx)
	mux.Handle("/metrics", compressed(s))
	mux.HandleFunc("/metrics/collector", s.serveVitals)
	return struct {
		*httpserver.Server
		*store
	}{&httpserver.Server{Config: &cfg.ServerConfig, Telemetry: set.TelemetrySettings, Handler: mux, Upkeep: s.upkeep}, s}, nil
}
