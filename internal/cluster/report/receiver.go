package report

import (
	"context"

	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper"
	"go.opentelemetry.io/collector/scraper/scraperhelper"
)

// NewReceiver returns a receiver that calls scrape on a schedule. Shutting it down ends
// a scrape in progress, by its context. The schedule's time-out is for scrape to keep,
// since the controller's would also cancel the export of what came in time.
func NewReceiver(set receiver.Settings, schedule scraperhelper.ControllerConfig, next consumer.Metrics,
	scrape scraper.ScrapeMetricsFunc, options ...scraper.Option,
) (receiver.Metrics, error) {
	running, interrupt := context.WithCancel(context.Background())
	r := interruptible{interrupt: interrupt}
	s, err := scraper.NewMetrics(func(ctx context.Context) (pmetric.Metrics, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(running, cancel)()
		metrics, err := scrape(ctx)
		select {
		case <-running.Done(): // shutting down is no failure
			return pmetric.NewMetrics(), nil
		default:
			return metrics, err
		}
	}, options...)
	if err != nil {
		return nil, err
	}
	schedule.Timeout = 0
	if r.Metrics, err = scraperhelper.NewMetricsController(&schedule, set, next, scraperhelper.AddMetricsScraper(set.ID.Type(), s)); err != nil {
		return nil, err
	}
	return r, nil
}

type interruptible struct {
	receiver.Metrics
	interrupt context.CancelFunc
}

func (r interruptible) Shutdown(ctx context.Context) error {
	r.interrupt()
	return r.Metrics.Shutdown(ctx)
}
