package main

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
)

// patience has a gateway's exporters try for as long as it takes, unless the user has set a limit. The gateway has
// told its senders that it has what is in its queue, and by default would throw that away after five minutes.
type patience struct{}

func newPatience(confmap.ConverterSettings) confmap.Converter { return patience{} }

func (patience) Convert(_ context.Context, conf *confmap.Conf) error {
	these := func(section string, types ...string) []any {
		return listed(conf, metricsPipeline+"::"+section, func(id component.ID) bool { return isOneOf(id, types...) })
	}
	others := listed(conf, metricsPipeline+"::receivers", func(id component.ID) bool { return !isOneOf(id, "otlp") })
	if len(others) > 0 || len(these("exporters", "status", "prometheus_lite")) == 0 {
		return nil
	}
	forEver := map[string]any{}
	for _, id := range configured(conf, "exporters") {
		limit := keyOf("exporters", id, "retry_on_failure::max_elapsed_time")
		queues := conf.Get(keyOf("exporters", id, "sending_queue::enabled")) != false && conf.Get(keyOf("exporters", id, "remote_write_queue::enabled")) != false
		if isOneOf(id, "otlp_grpc", "otlp", "otlp_http", "otlphttp", "prometheus_remote_write", "prometheusremotewrite") && queues && conf.Get(limit) == nil {
			forEver[limit] = "0s"
		}
	}
	return conf.Merge(confmap.NewFromStringMap(forEver))
}
