# Merged over the built-in configuration: maps merge, and lists replace.
# After a change: systemctl reload otelcol-headroom
receivers:
  headroom:
    collection_interval: 10s
