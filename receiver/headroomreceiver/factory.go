package headroomreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// NewFactory returns the factory of the "headroom" receiver.
func NewFactory() receiver.Factory {
	return receiver.NewFactory(metadata.Type, createDefaultConfig, receiver.WithMetrics(createMetrics, metadata.MetricsStability))
}

func createDefaultConfig() component.Config {
	controller := scraperhelper.NewDefaultControllerConfig()
	controller.CollectionInterval = 10 * time.Second
	return &Config{
		ControllerConfig:     controller,
		MetricsBuilderConfig: metadata.NewDefaultMetricsBuilderConfig(),
		RootPath:             "/",
		Partition:            semconv.DefaultPartition,
		CPU:                  CPUConfig{Percentage: 100},
		Containers:           ContainersConfig{Limit: 20_000},
		GPU:                  defaultGPUConfig(),
		Kubernetes:           KubernetesConfig{PartitionLabels: kubernetes.UsualPoolLabels()},
		Docker:               DockerConfig{DataRoot: "/var/lib/docker"},
		NameTimeout:          5 * time.Second,
	}
}

func createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	cfg := config.(*Config)
	h, err := newHostScraper(cfg, set)
	if err != nil {
		return nil, err
	}
	s, err := scraper.NewMetrics(h.scrape, scraper.WithStart(h.start), scraper.WithShutdown(h.shutdown))
	if err != nil {
		return nil, err
	}
	return scraperhelper.NewMetricsController(&cfg.ControllerConfig, set, next, scraperhelper.AddMetricsScraper(metadata.Type, s))
}
