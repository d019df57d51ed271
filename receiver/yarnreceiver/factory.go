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
	}
	cfg.ControllerConfig.CollectionInterval = 30 * time.Second
	cfg.ControllerConfig.Timeout = 10 * time.Second
	cfg.ClientConfig.Timeout = cfg.ControllerConfig.Timeout
	return cfg
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	cfg := config.(*Config)
	c := newClusterScraper(cfg, set)
	s, err := scraper.NewMetrics(c.scrape, scraper.WithStart(c.start), scraper.WithShutdown(c.shutdown))
	if err != nil {
		return nil, err
	}
	// The client keeps the time-out. The controller's would also cancel the export of what came in time.
	schedule := cfg.ControllerConfig
	schedule.Timeout = 0
	controller, err := scraperhelper.NewMetricsController(&schedule, set, next, scraperhelper.AddMetricsScraper(metadata.Type, s))
	if err != nil {
		return nil, err
	}
	return interruptible{controller, c.interrupt}, nil
}

// interruptible ends a scrape in progress at shutdown, where the controller would wait for it.
type interruptible struct {
	receiver.Metrics
	interrupt func()
}

func (r interruptible) Shutdown(ctx context.Context) error {
	r.interrupt()
	return r.Metrics.Shutdown(ctx)
}
