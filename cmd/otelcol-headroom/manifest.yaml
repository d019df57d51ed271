# The distribution's components. `make generate` turns this into components.go.
dist:
  module: github.com/otel-headroom/headroom/cmd/otelcol-headroom
  name: otelcol-headroom
  description: Headroom's OpenTelemetry collector
  output_path: ../../bin/ocb
  cgo_enabled: true

receivers:
  - gomod: github.com/otel-headroom/headroom v0.0.0
    import: github.com/otel-headroom/headroom/receiver/headroomreceiver
    name: headroomreceiver
  - gomod: github.com/otel-headroom/headroom v0.0.0
    import: github.com/otel-headroom/headroom/receiver/yarnreceiver
    name: yarnreceiver
  - gomod: github.com/otel-headroom/headroom v0.0.0
    import: github.com/otel-headroom/headroom/receiver/slurmreceiver
    name: slurmreceiver
  - gomod: github.com/otel-headroom/headroom/receiver/kubernetesreceiver v0.0.0
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
  - gomod: go.opentelemetry.io/collector/receiver/nopreceiver v0.165.0

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/attributesprocessor v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/resourceprocessor v0.165.1

exporters:
  - gomod: github.com/otel-headroom/headroom v0.0.0
    import: github.com/otel-headroom/headroom/exporter/statusexporter
    name: statusexporter
  - gomod: github.com/otel-headroom/headroom v0.0.0
    import: github.com/otel-headroom/headroom/exporter/prometheusliteexporter
    name: prometheusliteexporter
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusremotewriteexporter v0.165.1

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.1
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.1

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

replaces:
  - github.com/otel-headroom/headroom => ../..
  - github.com/otel-headroom/headroom/receiver/kubernetesreceiver => ../../receiver/kubernetesreceiver
