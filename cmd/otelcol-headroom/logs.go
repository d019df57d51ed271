package main

import (
	"context"
	"os"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
)

const (
	metricsPipeline = "service::pipelines::metrics"
	logsPipeline    = "service::pipelines::logs"
	// ownLogsExporter is the name of the exporter that the environment asks for, where logs do not go with the metrics.
	ownLogsExporter = "endings"
)

// logsFollower completes a logs pipeline from the metrics pipeline. If the built-in configuration listed its
// components, then an addition that takes a receiver or an exporter from the metrics would leave it running.
type logsFollower struct{}

func newLogsFollower(confmap.ConverterSettings) confmap.Converter { return logsFollower{} }

func (logsFollower) Convert(_ context.Context, conf *confmap.Conf) error {
	const receivers, processors, exporters = "::receivers", "::processors", "::exporters"
	own, isMap := conf.Get(logsPipeline).(map[string]any)
	if !conf.IsSet(logsPipeline) || !isMap && conf.Get(logsPipeline) != nil {
		return nil
	}
	if own["receivers"] == nil || own["exporters"] == nil {
		// The attributes processor is left out: it changes points, and refuses logs if it selects metrics by name.
		followed := map[string][]any{
			receivers:  listed(conf, metricsPipeline+receivers, func(id component.ID) bool { return isOneOf(id, "headroom", "otlp") }),
			processors: append(listed(conf, metricsPipeline+processors, func(id component.ID) bool { return isOneOf(id, "memory_limiter", "filter", "resource") }), endingsType),
			exporters:  logsExporters(conf),
		}
		added := map[string]any{}
		for key, ids := range followed {
			if conf.Get(logsPipeline+key) == nil {
				added[logsPipeline+key] = ids
			}
		}
		if _, ok := added[logsPipeline+processors]; ok {
			added["processors::"+endingsType] = map[string]any{}
		}
		if err := conf.Merge(confmap.NewFromStringMap(added)); err != nil {
			return err
		}
	}
	for _, key := range []string{receivers, exporters} {
		if ids, ok := conf.Get(logsPipeline + key).([]any); ok && len(ids) == 0 {
			conf.Delete(logsPipeline)
		}
	}
	return nil
}

// logsExporters returns the status page and the OTLP exporters. A file of metrics, and whatever reads it, is left alone.
func logsExporters(conf *confmap.Conf) []any {
	ids := listed(conf, metricsPipeline+"::exporters", func(id component.ID) bool { return isOneOf(id, "status") })
	if logsAreOff(os.Getenv) {
		return ids
	}
	for _, kind := range []string{"otlp_grpc", "otlp_http"} {
		if id := kind + "/" + ownLogsExporter; conf.IsSet("exporters::" + id) {
			return append(ids, id)
		}
	}
	return append(ids, listed(conf, metricsPipeline+"::exporters", func(id component.ID) bool {
		has := func(setting string) bool {
			text, _ := conf.Get(keyOf("exporters", id, setting)).(string)
			return text != ""
		}
		return isOneOf(id, "otlp_grpc", "otlp") || isOneOf(id, "otlp_http", "otlphttp") && (has("endpoint") || has("logs_endpoint"))
	})...)
}

func logsAreOff(getenv func(string) string) bool {
	return strings.EqualFold(strings.TrimSpace(getenv("OTEL_LOGS_EXPORTER")), "none")
}

// listed returns the components in one of a pipeline's lists that are wanted. The collector itself refuses a list that is not valid.
func listed(conf *confmap.Conf, key string, wanted func(component.ID) bool) []any {
	var list struct{ IDs []component.ID }
	_ = confmap.NewFromStringMap(map[string]any{"IDs": conf.Get(key)}).Unmarshal(&list)
	ids := []any{}
	for _, id := range list.IDs {
		if wanted(id) {
			ids = append(ids, id.String())
		}
	}
	return ids
}

func isOneOf(id component.ID, types ...string) bool {
	return slices.Contains(types, id.Type().String())
}
