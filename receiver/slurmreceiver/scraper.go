package slurmreceiver

import (
	"cmp"
	"context"
	_ "embed"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmctld"
	"github.com/otel-headroom/headroom/receiver/slurmreceiver/internal/metadata"
)

//go:embed metadata.yaml
var metadataYAML []byte

type clusterScraper struct {
	cfg      *Config
	log      *zap.Logger
	client   *slurmctld.Client
	reporter *report.Reporter
	logged   health.Once
}

func newClusterScraper(cfg *Config, set receiver.Settings, uid int) (*clusterScraper, error) {
	reporter, err := report.New(set, report.Options[metadata.MetricsBuilderConfig]{
		Scheduler: metadata.Type.String(), Scope: metadata.ScopeName, Metadata: metadataYAML, Switches: cfg.MetricsBuilderConfig, MaxSeries: cfg.MaxSeries,
	})
	client := slurmctld.NewClient(slurmctld.Settings{
		BinPath: cfg.BinPath, ConfPath: cfg.ConfPath, PartitionOrder: cfg.PartitionOrder, Timeout: cfg.ControllerConfig.Timeout, UID: uid,
	})
	return &clusterScraper{cfg: cfg, log: set.Logger, client: client, reporter: reporter}, err
}

func (s *clusterScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	picture := s.client.Read(ctx)
	picture.Name = cmp.Or(s.cfg.Cluster, picture.Name)
	s.checkOrder(picture)
	return s.reporter.Report(picture, time.Now())
}

// checkOrder logs, once each, the names in partition_order that the cluster does not have.
func (s *clusterScraper) checkOrder(p *cluster.Picture) {
	for _, name := range s.cfg.PartitionOrder {
		if p.Whole != nil && s.logged.Began(name, p.Whole[name] == nil) {
			s.log.Warn("partition_order names a partition that Slurm does not have. Letter case matters.",
				zap.String("partition", name), zap.Strings("partitions", slices.Sorted(maps.Keys(p.Whole))))
		}
	}
}
