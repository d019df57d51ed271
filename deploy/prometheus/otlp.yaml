# For Prometheus 3, started with --web.enable-otlp-receiver.
global:
  evaluation_interval: 15s
rule_files: [rules.yaml, alerts.yaml]
otlp:
  # Without these labels, all hosts and containers would merge into one series.
  promote_all_resource_attributes: true
  ignore_resource_attributes: [service.name, service.namespace, service.instance.id, telemetry.sdk.language, telemetry.sdk.name, telemetry.sdk.version]
storage:
  tsdb:
    # Batches that are sent again after an outage arrive out of order.
    out_of_order_time_window: 30m
# A collector cannot say over OTLP that its export fails. List each, as host:9464, for the alerts on that.
scrape_configs:
  - job_name: headroom-itself
    metrics_path: /metrics/collector
    static_configs:
      - targets: []
