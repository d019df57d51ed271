package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
)

func newMeterProvider(ctx context.Context) (*sdkmetric.MeterProvider, error) {
	exporter, err := newExporter(ctx)
	if err != nil {
		return nil, err
	}
	res, err := resource.New(ctx, resource.WithAttributes(
		attribute.String("service.name", "example-scheduler"), attribute.String("service.instance.id", rand.Text()[:8]),
	), resource.WithFromEnv())
	if err != nil {
		return nil, err
	}
	var options []sdkmetric.PeriodicReaderOption
	if os.Getenv("OTEL_METRIC_EXPORT_INTERVAL") == "" {
		options = append(options, sdkmetric.WithInterval(5*time.Second))
	}
	return sdkmetric.NewMeterProvider(sdkmetric.WithResource(res), sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter, options...))), nil
}

// newExporter covers two things the exporters leave to their caller: the choice
// of protocol, and that a collector on localhost has no TLS.
func newExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	plain := otlpSetting("ENDPOINT") == "" && otlpSetting("INSECURE") == "" && otlpSetting("CERTIFICATE") == ""
	switch protocol := otlpSetting("PROTOCOL"); protocol {
	case "", "http/protobuf":
		if plain {
			return otlpmetrichttp.New(ctx, otlpmetrichttp.WithInsecure())
		}
		return otlpmetrichttp.New(ctx)
	case "grpc":
		if plain {
			return otlpmetricgrpc.New(ctx, otlpmetricgrpc.WithInsecure())
		}
		return otlpmetricgrpc.New(ctx)
	default:
		return nil, fmt.Errorf("OTLP protocol is %q, want http/protobuf or grpc", protocol)
	}
}

func otlpSetting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_METRICS_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}
