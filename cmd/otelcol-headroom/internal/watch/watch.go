// Package watch wraps upstream's exporters, memory limiter and OTLP receiver, so that the status page and /metrics can say
// what they drop, and so that no failing backend, garbage or crowd makes the collector refuse the reports that those two show.
package watch

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor/xprocessor"
	"go.opentelemetry.io/collector/receiver/xreceiver"

	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// Components changes the factories of one run of a collector, so that its components share one board.
func Components(all otelcol.Factories) {
	board := &vitals.Board{}
	for name, f := range all.Exporters {
		switch f.Type().String() {
		case "debug", "nop", "prometheus": // they send nowhere
		case "status", "prometheus_lite":
			all.Exporters[name] = showing{f, board}
		default:
			all.Exporters[name] = watching(f, name, board)
		}
	}
	otlp := component.MustNewType("otlp")
	all.Receivers[otlp] = receivers{all.Receivers[otlp].(xreceiver.Factory), board}
	name := component.MustNewType("memory_limiter")
	all.Processors[name] = limiters{all.Processors[name].(xprocessor.Factory), board, &heap{gauge: &board.Memory}}
}

// showing makes exporters that show the board.
type showing struct {
	exporter.Factory
	board *vitals.Board
}

func (s showing) CreateMetrics(ctx context.Context, set exporter.Settings, cfg component.Config) (exporter.Metrics, error) {
	return s.Factory.CreateMetrics(vitals.With(ctx, s.board), set, cfg)
}

func (s showing) CreateLogs(ctx context.Context, set exporter.Settings, cfg component.Config) (exporter.Logs, error) {
	return s.Factory.CreateLogs(vitals.With(ctx, s.board), set, cfg)
}

// watching returns f with its metrics and logs watched. The name may be an older one of its type.
func watching(f exporter.Factory, name component.Type, board *vitals.Board) exporter.Factory {
	options := []xexporter.FactoryOption{
		xexporter.WithTraces(f.CreateTraces, f.TracesStability()),
		xexporter.WithMetrics(func(ctx context.Context, set exporter.Settings, cfg component.Config) (exporter.Metrics, error) {
			e := newExport(&set, cfg, pipeline.SignalMetrics, board)
			inner, err := f.CreateMetrics(ctx, set, witnessed(cfg))
			return metricsExport{inner, e}, err
		}, f.MetricsStability()),
		xexporter.WithLogs(func(ctx context.Context, set exporter.Settings, cfg component.Config) (exporter.Logs, error) {
			e := newExport(&set, cfg, pipeline.SignalLogs, board)
			inner, err := f.CreateLogs(ctx, set, witnessed(cfg))
			return logsExport{inner, e}, err
		}, f.LogsStability()),
	}
	if x, ok := f.(xexporter.Factory); ok {
		options = append(options, xexporter.WithProfiles(x.CreateProfiles, x.ProfilesStability()))
	}
	if name != f.Type() {
		options = append(options, xexporter.WithDeprecatedTypeAlias(name))
	}
	return xexporter.NewFactory(f.Type(), f.CreateDefaultConfig, options...)
}
