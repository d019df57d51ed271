// Package instrumentation holds the SDK for schedulers. Its package dispatcher
// reports whether a scheduler keeps up, and capacity what it has to give out.
// Both link only the OpenTelemetry API, and build on Linux, macOS and Windows.
package instrumentation
