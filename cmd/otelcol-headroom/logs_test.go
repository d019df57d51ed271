package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestTheLogsPipelineFollowsTheMetrics(t *testing.T) {
	const both = "[headroom otlp] [memory_limiter endings] "
	for _, tc := range []struct{ vars, addition, want string }{
		{"", "{}", both + "[status]"},
		{"", "service: {pipelines: {metrics: {receivers: [otlp], processors: []}}}", "[otlp] [endings] [status]"},
		{"", "service: {pipelines: {metrics: {receivers: [headroom/a, slurm]}}}", "[headroom/a] [memory_limiter endings] [status]"},
		{"", "service: {pipelines: {metrics: {receivers: [kubernetes]}}}", "none"},
		{"", "service: {pipelines: {metrics: {exporters: [prometheus_lite, file, debug]}}}", "none"},
		{"", "service: {pipelines: {metrics: {processors: [attributes, resource/a, filter]}}}", "[headroom otlp] [resource/a filter endings] [status]"},
		{"", "service: {pipelines: {logs: {receivers: []}}}", "none"},
		{"", "service: {pipelines: {logs: {exporters: [file]}}}", both + "[file]"},
		{"", "service: {pipelines: {logs: {receivers: [otlp], exporters: [file]}}}", "[otlp] <nil> [file]"},
		{"", `{exporters: {otlphttp/a: {endpoint: "http://a"}, otlp_http/b: {metrics_endpoint: "http://b/in"}},
			service: {pipelines: {metrics: {exporters: [otlphttp/a, otlp_http/b, otlp/c]}}}}`, both + "[otlphttp/a otlp/c]"},

		{"ENDPOINT=http://gw:4317", "{}", both + "[status otlp_grpc]"},
		{"ENDPOINT=http://gw/otlp/", "{}", both + "[status otlp_http] http://gw/otlp/v1/logs"},
		{"METRICS_ENDPOINT=http://gw/v1/metrics?a=b", "{}", both + "[status otlp_http] http://gw/v1/logs?a=b"},
		{"METRICS_ENDPOINT=http://gw/in", "{}", both + "[status]"},
		{"ENDPOINT=http://gw METRICS_ENDPOINT=http://prom:4317", "{}", both + "[status otlp_http/endings] http://gw/v1/logs"},
		{"ENDPOINT=http://gw:4317 LOGS_ENDPOINT=http://loki/push", "{}", both + "[status otlp_http/endings] http://loki/push"},
		{"ENDPOINT=unix:///otel.sock METRICS_ENDPOINT=http://gw:4317", "{}", both + "[status otlp_grpc]"},
		{"LOGS_ENDPOINT=http://loki:4317", "{}", both + "[status otlp_grpc/endings]"},
		{"ENDPOINT=http://gw LOGS_PROTOCOL=nonsense OTEL_LOGS_EXPORTER=None", "{}", both + "[status]"},
	} {
		t.Run(tc.vars+" "+tc.addition, func(t *testing.T) {
			for v := range strings.FieldsSeq(tc.vars) {
				name, value, _ := strings.Cut(v, "=")
				if !strings.HasPrefix(name, "OTEL_") {
					name = "OTEL_EXPORTER_OTLP_" + name
				}
				t.Setenv(name, value)
			}
			conf, got := resolve(t, strings.ReplaceAll(tc.addition, "\t", " ")), "none"
			if logs, ok := conf.Get("service::pipelines::logs").(map[string]any); ok {
				got = fmt.Sprint(logs["receivers"], " ", logs["processors"], " ", logs["exporters"])
				for _, id := range logs["exporters"].([]any) {
					if url, ok := conf.Get(fmt.Sprint("exporters::", id, "::logs_endpoint")).(string); ok {
						got += " " + url
					}
				}
			}
			if got != tc.want {
				t.Errorf("got %s, want %s", got, tc.want)
			}
		})
	}
}
