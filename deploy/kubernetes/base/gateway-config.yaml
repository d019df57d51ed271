# Merged over the built-in configuration, this makes a gateway: it reports what
# it is sent, and nothing of its own host.
exporters:
  prometheus_lite:
    # Longer than the 60 s at which an OpenTelemetry SDK sends by default.
    metric_expiration: 75s
service:
  pipelines:
    metrics:
      receivers: [otlp]
