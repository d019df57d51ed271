package headroomreceiver

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node"
)

// hostScraper turns each sample of the host into a batch of metrics, and one of endings. The collector calls its methods one at a time.
type hostScraper struct {
	cfg     *Config
	log     *zap.Logger
	root    string // cfg.RootPath, clean and absolute
	emitter *emitter
	sampler *node.Sampler // nil until start

	outbox      *outbox // nil if there is no logs pipeline
	endingsOnly bool
}

func newHostScraper(cfg *Config, set receiver.Settings) (*hostScraper, error) {
	root, err := filepath.Abs(cfg.RootPath)
	if err != nil {
		return nil, err
	}
	return &hostScraper{cfg: cfg, log: set.Logger, root: root, emitter: newEmitter(cfg, set, cmp.Or(cfg.HostName, host.Name(root)))}, nil
}

func (s *hostScraper) start(ctx context.Context, _ component.Host) error {
	cfg, err := s.sampling(ctx)
	if err != nil {
		return err
	}
	if s.sampler = node.Start(cfg, s.log); s.outbox != nil {
		s.outbox.start()
	}
	// A baseline gives the first batch its rates. Over less time they would be noise, and a longer delay is meant to wait for something.
	if delay := s.cfg.InitialDelay; delay >= time.Second/2 && delay <= min(2*time.Second, s.cfg.CollectionInterval) {
		s.sampler.Sample(ctx)
	}
	return nil
}

func (s *hostScraper) shutdown(ctx context.Context) error {
	if s.sampler != nil {
		s.sampler.Close(ctx)
	}
	if s.outbox != nil {
		s.outbox.stop(ctx)
	}
	return nil
}

func (s *hostScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	snapshot := s.sampler.Sample(ctx)
	if len(snapshot.Ended) > 0 {
		s.outbox.send(ctx, s.emitter.endings(&snapshot))
	}
	metrics := pmetric.NewMetrics()
	if !s.endingsOnly {
		metrics = s.emitter.emit(&snapshot)
	}
	if err := snapshot.Problems.Err(); err != nil {
		// A partial error keeps the other points.
		return metrics, scrapererror.NewPartialScrapeError(err, snapshot.Problems.Count)
	}
	return metrics, nil
}
