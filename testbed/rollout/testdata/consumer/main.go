// A program in a module of its own that uses both of the SDK's packages.
package main

import (
	"context"
	"log"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

func main() {
	ctx := context.Background()
	exporter, err := otlpmetrichttp.New(ctx)
	check(err)
	provider := metric.NewMeterProvider(metric.WithReader(metric.NewPeriodicReader(exporter)),
		metric.WithResource(resource.NewSchemaless(attribute.String("service.name", "app"))))
	otel.SetMeterProvider(provider)

	monitor, err := dispatcher.New("app")
	check(err)
	for range 3 {
		monitor.Begin("tick").End()
	}
	tracker, err := capacity.New()
	check(err)
	check(tracker.SetNode(capacity.Node{ID: "n1", Capacity: capacity.Resources{capacity.CPU: 8}}))
	check(provider.Shutdown(ctx))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
