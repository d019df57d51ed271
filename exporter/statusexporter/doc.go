//go:generate go tool -modfile=../../tools/go.mod mdatagen metadata.yaml

// Package statusexporter is an OpenTelemetry collector exporter, of type
// "status", that serves a web page of the latest Headroom metrics and endings
// to pass through its pipelines.
package statusexporter
