// Command minimal is the least that puts a scheduler on the status page. It runs until it is interrupted.
package main

import (
	"context"
	"log"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/metric"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

func main() {
	exporter, err := otlpmetrichttp.New(context.Background(), otlpmetrichttp.WithInsecure())
	if err != nil {
		log.Fatal(err)
	}
	reader := metric.NewPeriodicReader(exporter, metric.WithInterval(5*time.Second))
	m, err := dispatcher.New("scheduler", dispatcher.WithMeterProvider(metric.NewMeterProvider(metric.WithReader(reader))))
	if err != nil {
		log.Fatal(err)
	}
	for range time.Tick(100 * time.Millisecond) {
		work := m.Begin("tick")
		time.Sleep(25 * time.Millisecond) // your handler
		work.End()
	}
}
