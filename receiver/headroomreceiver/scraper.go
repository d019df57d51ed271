package headroomreceiver

import (
	"cmp"
	"context"
	"path/filepath"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node"
)

// hostScraper turns each sample of the host into a batch. The collector calls its methods one at a time.
type hostScraper struct {
	cfg     *Config
	log     *zap.Logger
	root    string // cfg.RootPath, clean and absolute
	emitter *emitter
	sampler *node.Sampler // nil until start
}

func newHostScraper(cfg *Config, set receiver.Settings) (*hostScraper, error) {
	root, err := filepath.Abs(cfg.RootPath)
	if err != nil {
		return nil, err
	}
	return &hostScraper{cfg: cfg, log: set.Logger, root: root, emitter: newEmitter(cfg, set, cmp.Or(cfg.HostName, host.Name(root)))}, nil
}

func (s *hostScraper) start(ctx context.Context, _ component.Host) error {
	cfg, err := s.cfg.sampling(ctx, s.root)
	if err == nil {
		s.sampler = node.Start(cfg, s.log)
	}
	return err
}

func (s *hostScraper) shutdown(ctx context.Context) error {
	if s.sampler != nil {
		s.sampler.Close(ctx)
	}
	return nil
}

func (s *hostScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	snapshot := s.sampler.Sample(ctx)
	metrics := s.emitter.emit(&snapshot)
	if err := snapshot.Problems.Err(); err != nil {
		// A partial error keeps the other points.
		return metrics, scrapererror.NewPartialScrapeError(err, snapshot.Problems.Count)
	}
	return metrics, nil
}
