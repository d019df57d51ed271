module github.com/otel-headroom/headroom

go 1.26.0

require go.opentelemetry.io/otel v1.48.0

require github.com/cespare/xxhash/v2 v2.3.0 // indirect
