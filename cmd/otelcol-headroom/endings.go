package main

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/otelcol"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/collector/processor/processorhelper"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/watch"
	"github.com/otel-headroom/headroom/internal/common/ending"
)

// endingsType names a processor that drops every log record but an ending. The built-in configuration takes OTLP logs
// for the sake of other nodes' endings, and must not pass on to the metrics' backend all that an application sends it.
const endingsType = "endings"

// factories returns the manifest's components, watched, and that processor.
func factories() (otelcol.Factories, error) {
	all, err := components()
	if err != nil {
		return all, err
	}
	kind := component.MustNewType(endingsType)
	all.Processors[kind] = processor.NewFactory(kind, func() component.Config { return &struct{}{} },
		processor.WithLogs(func(ctx context.Context, set processor.Settings, cfg component.Config, next consumer.Logs) (processor.Logs, error) {
			return processorhelper.NewLogs(ctx, set, cfg, next, keepEndings)
		}, component.StabilityLevelAlpha))
	watch.Components(all)
	return all, nil
}

func keepEndings(_ context.Context, logs plog.Logs) (plog.Logs, error) {
	logs.ResourceLogs().RemoveIf(func(resource plog.ResourceLogs) bool {
		resource.ScopeLogs().RemoveIf(func(scope plog.ScopeLogs) bool {
			scope.LogRecords().RemoveIf(func(r plog.LogRecord) bool { return !ending.Is(r.EventName(), r.Body().Str()) })
			return scope.LogRecords().Len() == 0
		})
		return resource.ScopeLogs().Len() == 0
	})
	if logs.ResourceLogs().Len() == 0 {
		return logs, processorhelper.ErrSkipProcessingData
	}
	return logs, nil
}
