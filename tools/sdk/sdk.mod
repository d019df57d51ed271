// Headroom's SDK alone, as `make sdk` writes it. These are the oldest versions that it is tested on.
module github.com/otel-headroom/headroom

go 1.23

require (
	go.opentelemetry.io/otel v1.32.0
	go.opentelemetry.io/otel/metric v1.32.0
)

require (
	github.com/go-logr/logr v1.4.2 // indirect
	github.com/go-logr/stdr v1.2.2 // indirect
	go.opentelemetry.io/otel/trace v1.32.0 // indirect
)
