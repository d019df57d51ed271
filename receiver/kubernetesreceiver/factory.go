package kubernetesreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/receiver/kubernetesreceiver/internal/metadata"
)

// NewFactory returns the factory of the "kubernetes" receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	schedule := scraperhelper.NewDefaultControllerConfig()
	schedule.CollectionInterval, schedule.Timeout = 30*time.Second, 30*time.Second
	return &Config{
		ControllerConfig: schedule, MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(),
		PartitionLabels: kubernetes.UsualPoolLabels(), MaxSeries: report.DefaultMaxSeries,
	}
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	cfg := config.(*Config)
	s, err := newClusterScraper(cfg, set)
	if err != nil {
		return nil, err
	}
	return report.NewReceiver(set, cfg.ControllerConfig, next, s.scrape, scraper.WithStart(s.start), scraper.WithShutdown(s.shutdown))
}
