package kubernetesreceiver

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scrapererror"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/controlplane"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/receiver/kubernetesreceiver/internal/metadata"
)

//go:embed metadata.yaml
var metadataYAML []byte

type clusterScraper struct {
	cfg          *Config
	kubeconfig   *kubeconfig
	cluster      *controlplane.Cluster
	pools, kueue *report.Reporter

	stop    context.CancelFunc // nil until start
	stopped chan struct{}
}

func newClusterScraper(cfg *Config, set receiver.Settings) (*clusterScraper, error) {
	reporter := func(scheduler string) (*report.Reporter, error) {
		return report.New(set, report.Options[metadata.MetricsBuilderConfig]{
			Scheduler: scheduler, Scope: metadata.ScopeName, Metadata: metadataYAML, Switches: cfg.MetricsBuilderConfig, MaxSeries: cfg.MaxSeries,
		})
	}
	pools, poolsErr := reporter(metadata.Type.String())
	kueue, kueueErr := reporter(controlplane.Kueue)

	schedule := cfg.ControllerConfig
	k := &kubeconfig{paths: cfg.Kubeconfig, context: cfg.Context, userAgent: "headroom/" + set.BuildInfo.Version}
	settings := controlplane.Settings{
		API: kubeapi.NewClient(k.apiServer, schedule.Timeout), PoolLabels: cfg.PartitionLabels,
		// The exporters keep a series for one and a half intervals.
		Patience: min(schedule.Timeout, max(schedule.CollectionInterval/3, 2*time.Second)),
	}
	if cfg.Scheduler.Endpoint != "" {
		settings.Scheduler = kubeapi.NewClient(func() (*kubeapi.Connection, error) { return k.scheduler(&cfg.Scheduler) }, schedule.Timeout)
	}
	return &clusterScraper{cfg: cfg, kubeconfig: k, cluster: controlplane.New(settings), pools: pools, kueue: kueue}, errors.Join(poolsErr, kueueErr)
}

func (s *clusterScraper) start(context.Context, component.Host) error {
	ctx, stop := context.WithCancel(context.Background())
	s.stop, s.stopped = stop, make(chan struct{})
	go func() {
		defer close(s.stopped)
		s.cluster.Run(ctx)
	}()
	return nil
}

func (s *clusterScraper) shutdown(ctx context.Context) error {
	if s.stop == nil {
		return nil
	}
	s.stop()
	select {
	case <-s.stopped:
	case <-ctx.Done():
	case <-time.After(2 * time.Second): // client-go cannot interrupt a credential plugin
	}
	return nil
}

func (s *clusterScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	pools, kueue := s.cluster.Read(ctx)
	now := time.Now()
	pools.Name = cmp.Or(s.cfg.Cluster, s.kubeconfig.clusterName())
	metrics, err := s.pools.Report(pools, now)
	if kueue == nil {
		return metrics, err
	}
	kueue.Name = pools.Name
	queues, kueueErr := s.kueue.Report(kueue, now)
	queues.ResourceMetrics().MoveAndAppendTo(metrics.ResourceMetrics())
	if err != nil && kueueErr != nil {
		return metrics, scrapererror.NewPartialScrapeError(errors.Join(err, kueueErr), 2)
	}
	return metrics, cmp.Or(err, kueueErr)
}
