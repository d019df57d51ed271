//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package prometheusliteexporter is an OpenTelemetry collector exporter, of type
// "prometheus_lite", that serves Prometheus text with resource attributes as labels.
//
// It gives the same series as the contrib prometheus exporter does, with fewer
// options. That one costs many times more CPU than reading the containers.
package prometheusliteexporter
