# Merged over builtin:kubernetes.
receivers:
  kubernetes:
    # If this is empty, HEADROOM_CLUSTER names the cluster.
    cluster: ${env:CLUSTER_NAME:-}
    partition_labels: ${env:PARTITION_LABELS:-}
    scheduler:
      endpoint: ${env:SCHEDULER_ENDPOINT:-}
      tls:
        insecure_skip_verify: ${env:SCHEDULER_INSECURE_SKIP_VERIFY:-false}
extensions:
  health_check:
    endpoint: 0.0.0.0:13133
service:
  pipelines:
    metrics:
      receivers: [kubernetes]
