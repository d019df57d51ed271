// Package report turns a scheduler's [cluster.Picture] into pdata. It keeps the
// start times, follows restarts, and holds a report to its limit on series.
package report

import (
	"cmp"
	"errors"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/semconv"
)

// Options say what a Reporter reports.
type Options[Switches any] struct {
	// Scheduler is the value of headroom.scheduler.name.
	Scheduler string
	// Scope is the instrumentation scope's name.
	Scope string
	// Metadata is the receiver's metadata.yaml. A metric that it does not declare is left out.
	Metadata []byte
	// Switches is the MetricsBuilderConfig that mdatagen makes of that file, as the user set it.
	Switches Switches
	// MaxSeries is the most series in one report.
	MaxSeries int
}

// Reporter reports one scheduler. It is not safe for concurrent use.
type Reporter struct {
	scheduler, scope string
	build            component.BuildInfo
	log              *zap.Logger
	declared         *declaration
	maxSeries        int

	lives  lives
	logged health.Once
}

// New returns a Reporter for a receiver.
func New[Switches any](set receiver.Settings, opts Options[Switches]) (*Reporter, error) {
	declared, err := declare(opts.Metadata, opts.Switches)
	if err != nil {
		return nil, err
	}
	return &Reporter{
		scheduler: opts.Scheduler, scope: opts.Scope, build: set.BuildInfo, log: set.Logger,
		declared: declared, maxSeries: opts.MaxSeries,
	}, nil
}

// Report returns a picture's metrics, and a partial scrape error if a source fails or it has too many series.
func (r *Reporter) Report(p *cluster.Picture, now time.Time) (pmetric.Metrics, error) {
	b := newBatch(r.declared, now)
	start, spells := r.lives.follow(p, now)
	sources := append([]health.Status{p.Source}, p.OtherSources...)
	for _, status := range sources {
		if r.logged.Began(status.Source, status.State == health.Unavailable) {
			r.log.Warn("Some of the scheduler's figures are left out", zap.String("remedy", status.Remedy))
		}
	}
	if remedy, err := b.fill(p, start, spells, r.maxSeries-len(sources)); err != nil {
		sources[0] = health.Of(p.Source.Source, errors.Join(p.Source.Err, err), health.JoinRemedies(p.Source.Remedy, remedy))
	}
	b.start = start
	var failures []error
	for _, status := range sources {
		b.put(semconv.SourceStatusName, 1,
			semconv.SourceNameKey.String(status.Source), semconv.SourceStateKey.String(string(status.State)), semconv.SourceRemedyKey.String(status.Remedy))
		if status.State == health.Failing {
			failures = append(failures, cmp.Or(status.Err, errors.New(status.Remedy)))
		}
	}

	metrics := pmetric.NewMetrics()
	resource := pmetric.NewResourceMetrics()
	if r.declared.describe(resource.Resource(), semconv.ClusterNameKey.String(p.Name), semconv.SchedulerNameKey.String(r.scheduler)) {
		scope := resource.ScopeMetrics().AppendEmpty()
		scope.Scope().SetName(r.scope)
		scope.Scope().SetVersion(r.build.Version)
		if b.moveTo(scope.Metrics()); scope.Metrics().Len() > 0 {
			resource.MoveTo(metrics.ResourceMetrics().AppendEmpty())
		}
	}
	if failures != nil {
		return metrics, scrapererror.NewPartialScrapeError(errors.Join(failures...), len(failures))
	}
	return metrics, nil
}
