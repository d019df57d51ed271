package doctor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configmiddleware"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/otlpexporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/standalone"
)

// generalEndpoint is the variable for all signals.
const generalEndpoint = "OTEL_EXPORTER_OTLP_ENDPOINT"

// route is where an exporter sends one signal.
type route struct {
	id      component.ID
	signal  pipeline.Signal
	address string
	// clientKey is where the settings of the exporter's client are.
	clientKey string
	// followsMetrics says that the endpoint was not set for logs alone, so that its backend may well take none.
	followsMetrics bool
	// readsVariables says that the exporter is one that the OTEL_EXPORTER_OTLP_* variables ask for.
	readsVariables bool
	// send makes one request with no data in it.
	send func(context.Context, component.Host) error
}

// backends asks each backend that a pipeline sends to.
func (e *exam) backends(ctx context.Context) section {
	var routes []route
	signals := e.exporters()
	for _, id := range byName(signals) {
		for _, signal := range []pipeline.Signal{pipeline.SignalMetrics, pipeline.SignalLogs, pipeline.SignalTraces} {
			if !slices.Contains(signals[id], signal) {
				continue
			}
			if r := e.routeOf(id, signal); r.send != nil {
				r.followsMetrics = signal == pipeline.SignalLogs && (slices.Contains(signals[id], pipeline.SignalMetrics) || e.EndpointVariables[id.String()] == generalEndpoint)
				routes = append(routes, r)
			}
		}
	}
	s := section{title: "Backends", findings: make([]finding, len(routes))}
	var asking sync.WaitGroup
	for i, r := range routes {
		asking.Go(func() { s.findings[i] = e.try(ctx, r) })
	}
	if asking.Wait(); len(routes) == 0 {
		s.findings = []finding{e.noBackend()}
	}
	return s
}

func (e *exam) noBackend() finding {
	f := finding{state: unavailable, subject: "no pipeline sends to a backend", remedy: "none, if Prometheus scrapes this collector; otherwise set " + generalEndpoint}
	if set := slices.Sorted(maps.Values(e.EndpointVariables)); len(set) > 0 {
		f.cause = set[0] + " is set, but is not used"
		f.remedy = "follow the warning under Configuration; if there is none, put --config builtin:default before your file, since only that reads the variable"
	}
	return f
}

// routeOf returns a route that cannot send if the exporter has no backend. Queues and retries are off, so that the first answer is heard.
func (e *exam) routeOf(id component.ID, signal pipeline.Signal) route {
	r := route{id: id, signal: signal, clientKey: "exporters::" + id.String(), readsVariables: e.EndpointVariables[id.String()] != ""}
	factory, known := e.Components.Exporters[id.Type()]
	if !known {
		return r
	}
	config, err := standalone.Config(e.conf, "exporters", id, factory)
	if err != nil {
		r.send = func(context.Context, component.Host) error { return err }
		return r
	}
	noQueue := configoptional.None[exporterhelper.QueueBatchConfig]()
	switch c := config.(type) {
	case *otlpexporter.Config:
		c.QueueConfig, c.RetryConfig.Enabled, c.ClientConfig.WaitForReady = noQueue, false, false
		r.address = c.ClientConfig.Endpoint
	case *otlphttpexporter.Config:
		c.QueueConfig, c.RetryConfig.Enabled = noQueue, false
		c.ClientConfig.Middlewares = append(c.ClientConfig.Middlewares, configmiddleware.Config{ID: witnessID})
		own := map[pipeline.Signal]string{pipeline.SignalMetrics: c.MetricsEndpoint, pipeline.SignalLogs: c.LogsEndpoint, pipeline.SignalTraces: c.TracesEndpoint}
		r.address = cmp.Or(own[signal], strings.TrimSuffix(c.ClientConfig.Endpoint, "/")+"/v1/"+signal.String())
	case *prometheusremotewriteexporter.Config:
		c.HTTP.Middlewares = append(c.HTTP.Middlewares, configmiddleware.Config{ID: witnessID})
		if nested := r.clientKey + "::http"; e.conf.IsSet(nested) {
			r.clientKey = nested
		}
		r.address, r.send = c.HTTP.Endpoint, func(ctx context.Context, host component.Host) error { return writeNothing(ctx, host, c) }
		return r
	default:
		return r
	}
	set := exporter.Settings{ID: id, TelemetrySettings: standalone.Telemetry(zap.NewNop()), BuildInfo: e.Collector.BuildInfo}
	r.send = func(ctx context.Context, host component.Host) error {
		switch signal {
		case pipeline.SignalLogs:
			x, err := factory.CreateLogs(ctx, set, config)
			return whileStarted(ctx, x, err, host, func() error { return x.ConsumeLogs(ctx, plog.NewLogs()) })
		case pipeline.SignalTraces:
			x, err := factory.CreateTraces(ctx, set, config)
			return whileStarted(ctx, x, err, host, func() error { return x.ConsumeTraces(ctx, ptrace.NewTraces()) })
		}
		x, err := factory.CreateMetrics(ctx, set, config)
		return whileStarted(ctx, x, err, host, func() error { return x.ConsumeMetrics(ctx, pmetric.NewMetrics()) })
	}
	return r
}

// startError says that the collector would not start, so that nothing was sent.
type startError struct{ error }

func whileStarted(ctx context.Context, x component.Component, createErr error, host component.Host, send func() error) error {
	if createErr != nil {
		return startError{createErr}
	}
	defer func() { _ = x.Shutdown(ctx) }() // the process is about to end
	if err := x.Start(ctx, host); err != nil {
		return startError{err}
	}
	return send()
}

func (e *exam) try(ctx context.Context, r route) finding {
	_, err := within(ctx, e.Timeout, func(ctx context.Context) (struct{}, error) {
		host, err := e.startAuthenticator(ctx, r.clientKey)
		defer host.shutdown(ctx)
		if err != nil {
			return struct{}{}, startError{err}
		}
		host[witnessID] = witness{}
		return struct{}{}, r.send(ctx, host)
	})
	f := diagnose(err, r)
	f.subject = r.id.String() + " sends " + r.signal.String() + " to " + backendAddress(r.address)
	f.cause = anyURL.ReplaceAllStringFunc(f.cause, backendAddress)
	return f
}
