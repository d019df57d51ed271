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

func forMetrics(vars string) (*destination, error) {
	return destinationFrom(otlpEnvironment{environment(vars), pipeline.SignalMetrics, map[string]string{}})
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
		if d, err := forMetrics(vars); err != nil || d.protocol+" "+d.url.String() != want {
			t.Errorf("%s: got %+v, %v, want %s", vars, d, err, want)
		}
	}
}

func TestWrongVariablesAreNamed(t *testing.T) {
	for vars, name := range map[string]string{
		"ENDPOINT=ftp://gw":                      "OTEL_EXPORTER_OTLP_ENDPOINT",
		"METRICS_ENDPOINT=http://":               "OTEL_EXPORTER_OTLP_METRICS_ENDPOINT",
		"ENDPOINT=http://gw HEADERS=a=1,secret%": "OTEL_EXPORTER_OTLP_HEADERS: entry 2",
	} {
		if _, err := forMetrics(vars); err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v", vars, err)
		}
	}
}

func TestOnlyOurOwnPortsOnThisHostAreOurselves(t *testing.T) {
	for endpoint, want := range map[string]bool{
		"http://localhost:4317": true, "http://[::1]:4318": true, "http://127.0.0.1:4318": true, "http://localhost:9090": false, "http://gw:4317": false,
	} {
		if d, err := forMetrics("ENDPOINT=" + endpoint); err != nil || (d.reaches("localhost:4317") || d.reaches("localhost:4318")) != want {
			t.Errorf("%s: want %v, got error %v", endpoint, want, err)
		}
	}
}

func TestCompressionAndTimeout(t *testing.T) {
	for vars, want := range map[string]string{
		"":                                  "gzip 10s",
		"COMPRESSION=None TIMEOUT=0":        "none 0s",
		"COMPRESSION=brotli TIMEOUT=5s":     "gzip 10s",
		"TIMEOUT=-1":                        "gzip 10s",
		"TIMEOUT=99999999999999999":         "gzip 596h31m23.647s",
		"TIMEOUT=1500 METRICS_TIMEOUT=250":  "gzip 250ms",
		"TIMEOUT=1500 METRICS_TIMEOUT=soon": "gzip 1.5s",
		"COMPRESSION=none LOGS_TIMEOUT=1 METRICS_COMPRESSION=": "none 10s",
	} {
		if d, err := forMetrics("ENDPOINT=http://gw " + vars); err != nil || d.compression+" "+d.timeout.String() != want {
			t.Errorf("%s: got %+v, %v, want %s", vars, d, err, want)
		}
	}
}
