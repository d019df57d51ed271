package main

import (
	"context"

	"go.opentelemetry.io/collector/confmap"
)

// remoteWriteLabels has remote write make labels of resource attributes, as /metrics does, unless the
// user has said which. By the exporter's own default, all hosts and containers would merge into one series.
type remoteWriteLabels struct{}

func newRemoteWriteLabels(confmap.ConverterSettings) confmap.Converter { return remoteWriteLabels{} }

func (remoteWriteLabels) Convert(_ context.Context, conf *confmap.Conf) error {
	const labels = "resource_constant_labels"
	added := map[string]any{}
	for _, id := range configured(conf, "exporters") {
		settings, err := conf.Sub("exporters::" + id.String())
		if err == nil && isOneOf(id, "prometheus_remote_write", "prometheusremotewrite") && !settings.IsSet(labels) && !settings.IsSet("resource_to_telemetry_conversion") {
			added[keyOf("exporters", id, labels+"::excluded")] = []any{"service.name", "service.namespace", "service.instance.id", "telemetry.*"}
		}
	}
	return conf.Merge(confmap.NewFromStringMap(added))
}
