package statusexporter

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/page"
)

// statusExporter does without exporterhelper: it cannot fail, so it has nothing to queue or retry.
type statusExporter struct {
	cfg   *Config
	set   exporter.Settings
	store *latest.Store

	server  *http.Server // nil until started
	serving sync.WaitGroup
}

func (e *statusExporter) Start(ctx context.Context, host component.Host) error {
	handler := page.NewHandler(e.store, e.set.BuildInfo.Version)
	server, err := e.cfg.ServerConfig.ToServer(ctx, host.GetExtensions(), e.set.TelemetrySettings, handler)
	if err != nil {
		return err
	}
	listener, err := e.cfg.ServerConfig.ToListener(ctx)
	if err != nil {
		return fmt.Errorf("serving the status page: %w", err)
	}
	e.server = server
	e.serving.Go(func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			componentstatus.ReportStatus(host, componentstatus.NewPermanentErrorEvent(err))
		}
	})
	return nil
}

// Shutdown does not wait for clients: a browser's spare connection would hold it up for seconds.
func (e *statusExporter) Shutdown(context.Context) error {
	if e.server == nil {
		return nil
	}
	defer e.serving.Wait()
	return e.server.Close()
}

func (*statusExporter) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (e *statusExporter) ConsumeMetrics(_ context.Context, md pmetric.Metrics) error {
	e.store.Add(md)
	return nil
}
