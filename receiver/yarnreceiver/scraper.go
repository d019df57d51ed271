package yarnreceiver

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

//go:embed metadata.yaml
var metadataYAML []byte

type clusterScraper struct {
	cfg *Config
	set receiver.Settings

	cluster  string
	client   *yarn.Client
	spnego   *yarn.SPNEGO
	reporter *report.Reporter
	logged   health.Once
}

func newClusterScraper(cfg *Config, set receiver.Settings) *clusterScraper {
	return &clusterScraper{cfg: cfg, set: set}
}

func (s *clusterScraper) start(ctx context.Context, host component.Host) error {
	endpoints, err := s.cfg.endpoints()
	if err != nil {
		return err
	}
	s.reporter, err = report.New(s.set, report.Options[metadata.MetricsBuilderConfig]{
		Scheduler: metadata.Type.String(), Scope: metadata.ScopeName, Metadata: metadataYAML, Switches: s.cfg.MetricsBuilderConfig, MaxSeries: s.cfg.MaxSeries,
	})
	if err != nil {
		return err
	}
	httpClient, err := s.cfg.ClientConfig.ToClient(ctx, host.GetExtensions(), s.set.TelemetrySettings)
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
	reading, errs := s.client.Read(ctx)
	remedy := "the collector's log names the ResourceManager's replies that failed"
	if reading == nil {
		reading, remedy = &yarn.Reading{}, "no active ResourceManager answers; the collector's log gives each endpoint's reply"
	} else if len(errs) == 0 {
		s.explainGaps(reading)
	}
	reading.Name, reading.Source = s.cluster, health.Of(metadata.Type.String(), errors.Join(errs...), remedy)
	if reading.NoQueues != "" && len(errs) == 0 {
		reading.Source.State, reading.Source.Remedy = health.Unavailable, reading.NoQueues
	}
	return s.reporter.Report(&reading.Picture, time.Now())
}

// explainGaps logs, once each, why a reading without errors lacks some metrics.
func (s *clusterScraper) explainGaps(r *yarn.Reading) {
	explain := func(gap bool, message string, fields ...zap.Field) {
		if gap && s.logged.First(message) {
			s.set.Logger.Info(message, fields...)
		}
	}
	if r.Routed {
		explain(true, "No scheduler busy or event metrics: a Router does not pass them on. They need a yarn receiver for each subcluster.")
		return
	}
	var busy, backlog bool
	for _, d := range r.Dispatchers {
		busy, backlog = busy || d.CPU.Known(), backlog || d.Backlog.Known()
	}
	explain(r.UnsupportedScheduler != "", "No queue metrics: they need the Capacity or the Fair Scheduler.",
		zap.String("scheduler", r.UnsupportedScheduler))
	explain(!busy, "No scheduler busy metrics: they need Hadoop 3.3.1 or later, with yarn.dispatcher.cpu-monitor.samples-per-min above 0.")
	explain(!backlog, "No event queue sizes, and few or no event types: they need Hadoop 3.4 or later.")
}
