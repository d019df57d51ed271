package yarnreceiver

import (
	"cmp"
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

type clusterScraper struct {
	cfg       *Config
	telemetry component.TelemetrySettings
	builder   *metadata.MetricsBuilder

	running   context.Context
	interrupt context.CancelFunc

	cluster string
	client  *yarn.Client
	spnego  *yarn.SPNEGO

	incarnation incarnation
	logged      health.Once
}

func newClusterScraper(cfg *Config, set receiver.Settings) *clusterScraper {
	s := &clusterScraper{
		cfg:       cfg,
		telemetry: set.TelemetrySettings,
		builder:   metadata.NewMetricsBuilder(cfg.MetricsBuilderConfig, set),
	}
	s.running, s.interrupt = context.WithCancel(context.Background())
	return s
}

func (s *clusterScraper) start(ctx context.Context, host component.Host) error {
	endpoints, err := s.cfg.endpoints()
	if err != nil {
		return err
	}
	httpClient, err := s.cfg.ClientConfig.ToClient(ctx, host.GetExtensions(), s.telemetry)
	if err != nil {
		return err
	}
	if k := s.cfg.Kerberos.Get(); k != nil {
		login := yarn.Kerberos{Principal: k.Principal, Keytab: k.Keytab, Config: k.ConfigFile, Service: k.ServicePrincipal}
		if s.spnego, err = yarn.NewSPNEGO(httpClient.Transport, login); err != nil {
			return err
		}
		httpClient.Transport = s.spnego
	}
	s.cluster = cmp.Or(s.cfg.Cluster, defaultCluster(endpoints))
	s.client = yarn.NewClient(httpClient, yarn.Settings{
		Endpoints: endpoints,
		User:      s.cfg.User,
		Timeout:   s.cfg.ControllerConfig.Timeout,
		MaxReply:  measure.Bytes(s.cfg.MaxReplyMiB) << 20,
	})
	return nil
}

func (s *clusterScraper) shutdown(ctx context.Context) error {
	if s.spnego == nil {
		return nil
	}
	return s.spnego.Close(ctx)
}

func (s *clusterScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.running, cancel)()

	reading, errs := s.client.Read(ctx)
	if s.running.Err() != nil {
		return pmetric.NewMetrics(), nil // shutting down is no failure
	}

	now := time.Now()
	at := pcommon.NewTimestampFromTime(now)
	start := at
	if reading != nil {
		record(s.builder, at, reading)
		start = pcommon.NewTimestampFromTime(s.incarnation.startOf(reading, now))
	}
	status := statusOf(reading, errs)
	s.builder.RecordHeadroomSourceStatusDataPoint(at, 1, status.Source, metadata.MapAttributeHeadroomSourceState[string(status.State)], status.Remedy)
	resource := s.builder.NewResourceBuilder()
	resource.SetHeadroomClusterName(s.cluster)
	metrics := s.builder.Emit(metadata.WithResource(resource.Emit()), metadata.WithStartTimeOverride(start))
	if len(errs) > 0 {
		return metrics, scrapererror.NewPartialScrapeError(errors.Join(errs...), len(errs))
	}
	s.explainGaps(reading)
	return metrics, nil
}

func statusOf(r *yarn.Reading, errs []error) health.Status {
	remedy := "the collector's log names the ResourceManager's replies that failed"
	if r == nil {
		remedy = "no active ResourceManager answers; the collector's log gives each endpoint's reply"
	}
	return health.Of(metadata.Type.String(), errors.Join(errs...), remedy)
}

// explainGaps logs, once each, why a reading without errors lacks some metrics.
func (s *clusterScraper) explainGaps(r *yarn.Reading) {
	explain := func(gap bool, message string, fields ...zap.Field) {
		if gap && s.logged.First(message) {
			s.telemetry.Logger.Info(message, fields...)
		}
	}
	explain(r.UnsupportedScheduler != "", "No queue metrics: they need the Capacity or the Fair Scheduler.",
		zap.String("scheduler", r.UnsupportedScheduler))
	explain(!r.Busy.Known(), "No scheduler busy metrics: they need Hadoop 3.3.1 or later, with yarn.dispatcher.cpu-monitor.samples-per-min above 0.")
	explain(len(r.Backlog) == 0, "No event queue sizes, and few or no event types: they need Hadoop 3.4 or later.")
}
