package statusexporter

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/httpserver"
)

// statusExporter does without exporterhelper: it cannot fail, so it has nothing to queue or retry.
type statusExporter struct {
	*httpserver.Server
	store *latest.Store
}

func (*statusExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *statusExporter) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	e.store.Add(md)
	return nil
}
