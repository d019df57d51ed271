package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/otel/attribute"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/semconv"
)

// rescrape is the interval at which a scheduler is asked again, while one of its sources is starting.
const rescrape = 6 * time.Second

// scrapeTimeout returns a receiver's timeout, if it is one that reports the state of its sources. No such receiver listens.
func (e *exam) scrapeTimeout(id component.ID) (limit time.Duration, scrapes bool) {
	factory, known := e.Components.Receivers[id.Type()]
	if !known {
		return 0, false
	}
	config, err := standalone.Config(e.conf, "receivers", id, factory)
	settings := confmap.New()
	if err != nil || settings.Marshal(config) != nil || !settings.IsSet("metrics::"+semconv.SourceStatusName) {
		return 0, false
	}
	limit, _ = time.ParseDuration(fmt.Sprint(settings.Get("timeout")))
	return limit, true
}

// scheduler runs a scheduler's receiver until it has reported the state of its sources.
func (e *exam) scheduler(ctx context.Context, id component.ID, timeout time.Duration) section {
	s := section{title: "Receiver " + id.String()}
	core, logs := observer.New(zap.InfoLevel)
	sources, err := within(ctx, timeout+2*rescrape, func(ctx context.Context) ([]health.Status, error) { return e.scrape(ctx, id, zap.New(core)) })
	if err != nil {
		s.findings = []finding{{state: failing, subject: id.Type().String(), cause: err.Error(), remedy: "check the receiver's settings, and the files that they name"}}
		return s
	}
	// The receiver gives the causes of a scrape's failures only to the log, all in one entry.
	var cause string
	for _, entry := range logs.FilterLevelExact(zap.ErrorLevel).All() {
		cause, _ = entry.ContextMap()["error"].(string)
	}
	for _, status := range sources {
		f := findingOf(status)
		if f.state == failing {
			f.cause, cause = cause, ""
		}
		s.findings = append(s.findings, f)
	}
	s.findings = append(s.findings, notes(logs.Filter(func(entry observer.LoggedEntry) bool { return entry.Level < zap.ErrorLevel }).All(), s.findings...)...)
	return s
}

func (e *exam) scrape(ctx context.Context, id component.ID, log *zap.Logger) (sources []health.Status, err error) {
	factory := e.Components.Receivers[id.Type()]
	config, err := standalone.Config(e.conf, "receivers", id, factory)
	if err != nil {
		return nil, err
	}
	if err := confmap.NewFromStringMap(map[string]any{
		"initial_delay": "0s", "collection_interval": rescrape.String(), "metrics::" + semconv.SourceStatusName + "::enabled": true,
	}).Unmarshal(config); err != nil {
		return nil, err
	}
	host, err := e.startAuthenticator(ctx, "receivers::"+id.String())
	defer host.shutdown(ctx)
	if err != nil {
		return nil, err
	}

	reports := make(chan []health.Status, 1)
	next, err := consumer.NewMetrics(func(_ context.Context, metrics pmetric.Metrics) error {
		select {
		case reports <- statusesIn(metrics):
		default: // nobody waits for it any more
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	r, err := factory.CreateMetrics(ctx, receiver.Settings{ID: id, TelemetrySettings: standalone.Telemetry(log), BuildInfo: e.Collector.BuildInfo}, config, next)
	if err != nil {
		return nil, err
	}
	defer func() { _ = r.Shutdown(ctx) }() // the process is about to end
	if err := r.Start(ctx, host); err != nil {
		return nil, err
	}
	for {
		select {
		case sources = <-reports:
			if len(sources) == 0 {
				return nil, errors.New("the receiver reports no source")
			} else if !slices.ContainsFunc(sources, isStarting) {
				return sources, nil
			}
		case <-ctx.Done():
			if sources == nil {
				return nil, ctx.Err()
			}
			return sources, nil // a large cluster is still being listed, and no request has failed
		}
	}
}

func statusesIn(metrics pmetric.Metrics) (statuses []health.Status) {
	for _, resource := range metrics.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, metric := range scope.Metrics().All() {
				if metric.Name() != semconv.SourceStatusName {
					continue
				}
				for _, point := range metric.Sum().DataPoints().All() {
					text := func(key attribute.Key) string {
						if value, has := point.Attributes().Get(string(key)); has {
							return value.Str()
						}
						return ""
					}
					statuses = append(statuses, health.Status{Source: text(semconv.SourceNameKey), State: health.State(text(semconv.SourceStateKey)), Remedy: text(semconv.SourceRemedyKey)})
				}
			}
		}
	}
	return statuses
}
