package yarnreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

// NewFactory returns the factory of the "yarn" receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	cfg := &Config{
		ControllerConfig:     scraperhelper.NewDefaultControllerConfig(),
		ClientConfig:         confighttp.NewDefaultClientConfig(),
		MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(),
		Kerberos:             configoptional.Default(KerberosConfig{ConfigFile: "/etc/krb5.conf", ServicePrincipal: "HTTP/_HOST"}),
		MaxReplyMiB:          256,
		MaxSeries:            report.DefaultMaxSeries,
	}
	cfg.ControllerConfig.CollectionInterval = 30 * time.Second
	cfg.ControllerConfig.Timeout = 10 * time.Second
	cfg.ClientConfig.Timeout = cfg.ControllerConfig.Timeout
	return cfg
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	cfg := config.(*Config)
	c := newClusterScraper(cfg, set)
	return report.NewReceiver(set, cfg.ControllerConfig, next, c.scrape, scraper.WithStart(c.start), scraper.WithShutdown(c.shutdown))
}
