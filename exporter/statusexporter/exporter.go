package statusexporter

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/httpserver"
	sharing "github.com/otel-headroom/headroom/internal/common/shared"
)

// site is what the pipelines of one exporter share.
type site struct {
	*httpserver.Server
	store *latest.Store
}

// statusExporter does without exporterhelper: it cannot fail, so it has nothing to queue or retry.
type statusExporter struct{ *sharing.Member[*site] }

func (statusExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e statusExporter) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	e.Component().store.Add(md)
	return nil
}

func (e statusExporter) ConsumeLogs(_ context.Context, ld plog.Logs) error {
	e.Component().store.AddLogs(ld)
	return nil
}
