// A service from before it adopts the SDK: Go 1.23, OpenTelemetry 1.32 and gRPC 1.68.
package main

import (
	_ "go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	_ "go.opentelemetry.io/otel/sdk/metric"
	_ "google.golang.org/grpc"
)

func main() {}
