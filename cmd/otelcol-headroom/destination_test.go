package main

import (
	"strings"
	"testing"

	"go.opentelemetry.io/collector/pipeline"
)

// environment reads "A=1 B=2", with OTEL_EXPORTER_OTLP_ left off the names.
func environment(vars string) func(string) string {
	return func(name string) string {
		for v := range strings.FieldsSeq(vars) {
			if value, ok := strings.CutPrefix("OTEL_EXPORTER_OTLP_"+v, name+"="); ok {
				return value
			}
		}
		return ""
	}
}

func TestDestination(t *testing.T) {
	for vars, want := range map[string]string{
		"ENDPOINT=http://gw:4318":                              "http/protobuf http://gw:4318/v1/metrics",
		"ENDPOINT=http://gw:4317":                              "grpc http://gw:4317",
		"ENDPOINT=gw:4317":                                     "grpc https://gw:4317",
		"ENDPOINT=gw:4317 INSECURE=true":                       "grpc http://gw:4317",
		"ENDPOINT=http://gw:4317 PROTOCOL=http/json":           "http/json http://gw:4317/v1/metrics",
		"ENDPOINT=http://gw METRICS_ENDPOINT=https://other/in": "http/protobuf https://other/in",
	} {
		if d, err := destinationFrom(environment(vars), pipeline.SignalMetrics); err != nil || d.protocol+" "+d.url.String() != want {
			t.Errorf("%s: got %+v, %v, want %s", vars, d, err, want)
		}
	}
}

func TestWrongVariablesAreNamed(t *testing.T) {
	for vars, name := range map[string]string{
		"ENDPOINT=ftp://gw":                      "OTEL_EXPORTER_OTLP_ENDPOINT",
		"METRICS_ENDPOINT=http://":               "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
		"ENDPOINT=http://gw PROTOCOL=udp":        "OTEL_EXPORTER_OTLP_PROTOCOL",
		"ENDPOINT=http://gw HEADERS=a=1,secret%": "OTEL_EXPORTER_OTLP_HEADERS: entry 2",
	} {
		if _, err := destinationFrom(environment(vars), pipeline.SignalMetrics); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", vars, err)
		}
	}
}

func TestOnlyOurOwnPortsOnThisHostAreOurselves(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"http://localhost:4317": true, "http://[::1]:4318": true, "http://127.0.0.1:4318": true, "http://localhost:9090": false, "http://gw:4317": false,
	} {
		env := environment("ENDPOINT=" + endpoint)
		if d, err := destinationFrom(env, pipeline.SignalMetrics); err != nil || d.isSelf(env) != want {
			t.Errorf("%s: want %v, got error %v", endpoint, want, err)
		}
	}
}
