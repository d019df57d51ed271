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
	component.Component // the loop
	scraper             *hostScraper
	metrics             consumer.Metrics // nil with a logs pipeline alone
}

func newHostReceiver(cfg *Config, set receiver.Settings) (*hostReceiver, error) {
	h, err := newHostScraper(cfg, set)
	if err != nil {
		return nil, err
	}
	s, err := scraper.NewMetrics(h.scrape, scraper.WithStart(h.start), scraper.WithShutdown(h.shutdown))
	if err != nil {
		return nil, err
	}
	r := &hostReceiver{scraper: h}
	r.Component, err = scraperhelper.NewMetricsController(&cfg.ControllerConfig, set, r, scraperhelper.AddMetricsScraper(metadata.Type, s))
	return r, err
}

func (*hostReceiver) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (r *hostReceiver) ConsumeMetrics(ctx context.Context, md pmetric.Metrics) error {
	if r.metrics == nil {
		return nil
	}
	return r.metrics.ConsumeMetrics(ctx, md)
}

// signalReceiver is what the factory returns for one signal.
type signalReceiver struct{ *shared.Member[*hostReceiver] }

// Sampling lets the distribution's own commands read the host as the receiver would, without starting it.
func (r signalReceiver) Sampling(ctx context.Context) (cfg node.Config, hostName string, err error) {
	s := r.Component().scraper
	cfg, err = s.sampling(ctx)
	return cfg, s.emitter.hostName, err
}
