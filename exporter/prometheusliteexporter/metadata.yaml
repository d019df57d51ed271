type: prometheus_lite
display_name: Prometheus Lite Exporter
description: Serves Prometheus text, with resource attributes as labels.

status:
  class: exporter
  stability:
    alpha: [metrics]

tests:
  config:
    endpoint: localhost:0
