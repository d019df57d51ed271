package main

import (
	"context"
	"fmt"
	"net/url"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
)

// signpost logs where the metrics can be seen. It is a converter, though it
// changes nothing, because only converters are shown the final configuration.
type signpost struct{ log *zap.Logger }

func newSignpost(set confmap.ConverterSettings) confmap.Converter { return signpost{set.Logger} }

func (s signpost) Convert(_ context.Context, conf *confmap.Conf) error {
	for _, sign := range []struct{ key, message, format string }{
		{"exporters::status::endpoint", "Status page", "http://%s/"},
		{"exporters::prometheus_lite::endpoint", "Prometheus metrics", "http://%s/metrics"},
		{"exporters::prometheus::endpoint", "Prometheus metrics", "http://%s/metrics"},
		{"exporters::otlp_grpc::endpoint", "Exporting over OTLP gRPC", "%s"},
		{"exporters::otlp_http::metrics_endpoint", "Exporting over OTLP HTTP", "%s"},
	} {
		if endpoint, ok := conf.Get(sign.key).(string); ok {
			if u, err := url.Parse(fmt.Sprintf(sign.format, endpoint)); err == nil {
				s.log.Info(sign.message, zap.String("url", u.Redacted()))
			}
		}
	}
	return nil
}
