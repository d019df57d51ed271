package slurmreceiver

import (
	"context"
	"os"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/receiver/slurmreceiver/internal/metadata"
)

// NewFactory returns the factory of the "slurm" receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	schedule := scraperhelper.NewDefaultControllerConfig()
	// A command waits 10 s for a controller that hangs before it tries the backup.
	schedule.CollectionInterval, schedule.Timeout = 30*time.Second, 20*time.Second
	return &Config{ControllerConfig: schedule, MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(), MaxSeries: report.DefaultMaxSeries}
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	cfg := config.(*Config)
	s, err := newClusterScraper(cfg, set, os.Geteuid())
	if err != nil {
		return nil, err
	}
	return report.NewReceiver(set, cfg.ControllerConfig, next, s.scrape)
}
