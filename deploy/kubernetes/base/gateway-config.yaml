# Merged over the built-in configuration, this makes a gateway: it reports what
# it is sent, and nothing of its own host.
exporters:
  prometheus_lite:
    # Longer than the 60 s at which an OpenTelemetry SDK sends by default.
    metric_expiration: 75s
    # With thousands of hosts' containers, /metrics can take longer than the usual 30 s.
    write_timeout: 5m
  status:
    # Enough for 10,000 hosts with their GPUs and owners. Containers give way to those.
    max_series: 1500000
service:
  pipelines:
    metrics:
      receivers: [otlp]
