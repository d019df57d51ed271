// Command minimal measures one event and one node, and exports them over OTLP.
package main

import (
	"context"
	"crypto/rand"
	"errors"
	"log"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithInsecure())
	if err != nil {
		return err
	}
	provider := sdkmetric.NewMeterProvider(
		sdkmetric.WithResource(resource.NewSchemaless(
			attribute.String("service.name", "my-scheduler"), attribute.String("service.instance.id", rand.Text()),
		)),
		sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, sdkmetric.WithInterval(10*time.Second))),
		sdkmetric.WithCardinalityLimit(100_000),
	)

	m, err := dispatcher.New("scheduler", dispatcher.WithMeterProvider(provider))
	if err != nil {
		return err
	}
	defer m.Close()
	tracker, err := capacity.New(capacity.WithMeterProvider(provider))
	if err != nil {
		return err
	}
	defer tracker.Close()

	work := m.Begin("node_added")
	err = tracker.SetNode(capacity.Node{ID: "n1", Capacity: capacity.Resources{capacity.GPU: 8}})
	work.End()

	// Shutdown exports once more. It comes before Close, which ends the series.
	return errors.Join(err, provider.Shutdown(ctx))
}
