type: status
display_name: Status Exporter
description: Serves a web page of the latest values and endings that pass through its pipelines.

status:
  class: exporter
  stability:
    alpha: [metrics, logs]

tests:
  config:
    endpoint: localhost:0
