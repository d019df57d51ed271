type: status
display_name: Status Exporter
description: Serves a web page of the latest values that pass through its pipeline.

status:
  class: exporter
  stability:
    alpha: [metrics]

tests:
  config:
    endpoint: localhost:0
