# What the collector runs when it is given no --config. Any of its ports may be "off".
receivers:
  headroom:
    root_path: ${env:HEADROOM_ROOT_PATH:-/}
    partition: ${env:HEADROOM_PARTITION:-default}
  otlp:
    protocols:
      grpc:
        endpoint: "${env:HEADROOM_BIND_HOST:-localhost}:${env:HEADROOM_OTLP_GRPC_PORT:-4317}"
      http:
        endpoint: "${env:HEADROOM_BIND_HOST:-localhost}:${env:HEADROOM_OTLP_HTTP_PORT:-4318}"

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: ${env:HEADROOM_MEMORY_LIMIT_MIB:-1024}

exporters:
  prometheus_lite:
    endpoint: "${env:HEADROOM_BIND_HOST:-localhost}:${env:HEADROOM_PROMETHEUS_PORT:-9464}"
  status:
    endpoint: "${env:HEADROOM_BIND_HOST:-localhost}:${env:HEADROOM_STATUS_PORT:-9465}"

extensions:
  health_check:
    endpoint: "${env:HEADROOM_BIND_HOST:-localhost}:${env:HEADROOM_HEALTH_PORT:-13133}"

service:
  extensions: [health_check]
  pipelines:
    metrics:
      receivers: [headroom, otlp]
      processors: [memory_limiter]
      exporters: [prometheus_lite, status]
    # Endings. Left empty, this follows the metrics pipeline, with the components that take logs.
    logs:
  telemetry:
    logs:
      disable_caller: true
      disable_stacktrace: true
      disable_zap_resource: true
    metrics:
      level: none
