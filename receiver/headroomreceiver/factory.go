package headroomreceiver

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/common/shared"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// NewFactory returns the factory of the "headroom" receiver.
func NewFactory() receiver.Factory {
	all := new(receivers)
	return receiver.NewFactory(metadata.Type, createDefaultConfig,
		receiver.WithMetrics(all.createMetrics, metadata.MetricsStability), receiver.WithLogs(all.createLogs, metadata.LogsStability))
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
		Owners:               defaultOwnersConfig(),
		GPU:                  defaultGPUConfig(),
		Kubernetes:           KubernetesConfig{PartitionLabels: kubernetes.UsualPoolLabels()},
		Docker:               DockerConfig{DataRoot: "/var/lib/docker"},
		NameTimeout:          5 * time.Second,
	}
}

// receivers holds those that one factory has made, so that two pipelines of one receiver share its samples.
type receivers struct {
	shared.Components[*hostReceiver]
}

func (all *receivers) join(set receiver.Settings, config component.Config, signal pipeline.Signal) (signalReceiver, error) {
	member, err := all.Join(config, signal, func() (*hostReceiver, error) { return &hostReceiver{cfg: config.(*Config), set: set}, nil })
	return signalReceiver{member}, err
}

func (all *receivers) createMetrics(_ context.Context, set receiver.Settings, config component.Config, next consumer.Metrics) (receiver.Metrics, error) {
	r, err := all.join(set, config, pipeline.SignalMetrics)
	if err != nil {
		return nil, err
	}
	r.Component().metrics, r.Component().set = next, set
	return r, nil
}

func (all *receivers) createLogs(_ context.Context, set receiver.Settings, config component.Config, next consumer.Logs) (receiver.Logs, error) {
	r, err := all.join(set, config, pipeline.SignalLogs)
	if err != nil {
		return nil, err
	}
	r.Component().outbox, err = newOutbox(set, next)
	return r, err
}
