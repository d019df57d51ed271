package headroomreceiver

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/common/shared"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// hostReceiver runs one loop of scrapes, for a metrics pipeline, a logs pipeline or both.
type hostReceiver struct {
	cfg *Config
	// set is the metrics pipeline's, if there is one.
	set receiver.Settings
	// Either of these may be nil.
	metrics consumer.Metrics
	outbox  *outbox

	loop component.Component // nil until Start
}

func (r *hostReceiver) Start(ctx context.Context, host component.Host) error {
	h, err := newHostScraper(r.cfg, r.set)
	if err != nil {
		return err
	}
	h.outbox, h.endingsOnly = r.outbox, r.metrics == nil
	s, err := scraper.NewMetrics(h.scrape, scraper.WithStart(h.start), scraper.WithShutdown(h.shutdown))
	if err != nil {
		return err
	}
	next := r.metrics
	if h.endingsOnly {
		if next, err = consumer.NewMetrics(func(context.Context, pmetric.Metrics) error { return nil }); err != nil {
			return err
		}
	}
	if r.loop, err = scraperhelper.NewMetricsController(&r.cfg.ControllerConfig, r.set, next, scraperhelper.AddMetricsScraper(metadata.Type, s)); err != nil {
		return err
	}
	return r.loop.Start(ctx, host)
}

func (r *hostReceiver) Shutdown(ctx context.Context) error {
	if r.loop == nil {
		return nil
	}
	return r.loop.Shutdown(ctx)
}

// signalReceiver is what the factory returns for one signal.
type signalReceiver struct{ *shared.Member[*hostReceiver] }

// Sampling lets the distribution's own commands read the host as the receiver would, without starting it.
func (r signalReceiver) Sampling(ctx context.Context) (cfg node.Config, hostName string, err error) {
	s, err := newHostScraper(r.Component().cfg, r.Component().set)
	if err != nil {
		return cfg, "", err
	}
	cfg, err = s.sampling(ctx)
	return cfg, s.emitter.hostName, err
}
