package main

import (
	"context"
	"fmt"
	"net/url"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"
)

// signpost logs where the metrics can be seen, and where they were asked for in vain. It is a converter, though it
// changes nothing, because only converters are shown the final configuration.
type signpost struct{ log *zap.Logger }

func newSignpost(set confmap.ConverterSettings) confmap.Converter { return signpost{set.Logger} }

func (s signpost) Convert(_ context.Context, conf *confmap.Conf) error {
	for _, sign := range []struct{ name, key, message, format string }{
		{"status", "endpoint", "Status page", "http://%s/"},
		{"prometheus_lite", "endpoint", "Prometheus metrics", "http://%s/metrics"},
		{"prometheus", "endpoint", "Prometheus metrics", "http://%s/metrics"},
		{"otlp_grpc", "endpoint", "Exporting over OTLP gRPC", "%s"},
		{"otlp_http", "metrics_endpoint", "Exporting over OTLP HTTP", "%s"},
	} {
		exporter := listener{section: "exporters", name: sign.name}
		if endpoint, ok := conf.Get(exporter.componentKey() + "::" + sign.key).(string); ok && len(exporter.lists(conf)) > 0 {
			if u, err := url.Parse(fmt.Sprintf(sign.format, endpoint)); err == nil {
				s.log.Info(sign.message, zap.String("url", u.Redacted()))
			}
		}
	}
	for _, to := range askedFor() {
		// The general endpoint does not ask for endings in particular, and a collector may have none to send.
		isOptional := to.signal == pipeline.SignalLogs && (to.variable == otlpPrefix+"ENDPOINT" || !conf.IsSet(logsPipeline))
		if !isOptional && to.isIn(conf) && len(to.exporter().lists(conf)) == 0 {
			s.log.Warn(to.variable+" is set, but its exporter is in no pipeline",
				zap.String("remedy", fmt.Sprintf("add %s to service::pipelines::%s::exporters, or unset the variable", to.exporterName(), to.signal)))
		}
	}
	return nil
}
