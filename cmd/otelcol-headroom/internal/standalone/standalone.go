// Package standalone makes single components of a configuration, for commands that run no collector.
package standalone

import (
	"context"
	"fmt"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/receiver"
	metricnoop "go.opentelemetry.io/otel/metric/noop"
	tracenoop "go.opentelemetry.io/otel/trace/noop"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// Telemetry has a log and nothing else.
func Telemetry(log *zap.Logger) component.TelemetrySettings {
	return component.TelemetrySettings{Logger: log, MeterProvider: metricnoop.NewMeterProvider(), TracerProvider: tracenoop.NewTracerProvider()}
}

// Config returns the valid settings of one component in a section, such as receivers.
func Config(conf *confmap.Conf, section string, id component.ID, factory component.Factory) (component.Config, error) {
	key, config := section+confmap.KeyDelimiter+id.String(), factory.CreateDefaultConfig()
	settings, err := conf.Sub(key)
	if err == nil {
		err = settings.Unmarshal(config)
	}
	if err == nil {
		err = confmap.Validate(config)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	return config, nil
}

// Sampling returns how a headroom receiver reads the host. Nothing is started.
func Sampling(ctx context.Context, conf *confmap.Conf, id component.ID) (cfg node.Config, hostName string, err error) {
	factory := headroomreceiver.NewFactory()
	config, err := Config(conf, "receivers", id, factory)
	if err != nil {
		return cfg, "", err
	}
	r, err := factory.CreateMetrics(ctx, receiver.Settings{ID: id, TelemetrySettings: Telemetry(zap.NewNop())}, config, nil)
	if err != nil {
		return cfg, "", err
	}
	return r.(interface {
		Sampling(context.Context) (node.Config, string, error)
	}).Sampling(ctx)
}
