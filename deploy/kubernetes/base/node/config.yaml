# Merged over the built-in configuration.
receivers:
  headroom:
    root_path: /hostfs
    host_name: ${env:NODE_NAME}
    containers:
      sums_only: ${env:SUMS_ONLY:-false}
    kubernetes:
      # The node's pool is the host's partition, unless HEADROOM_PARTITION names another than default.
      node_name: ${env:NODE_NAME}
      partition_labels: ${env:PARTITION_LABELS:-}
      kubelet:
        endpoint: ${env:KUBELET_ENDPOINT}
        token_file: /var/run/secrets/kubernetes.io/serviceaccount/token
        tls:
          ca_file: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
          insecure_skip_verify: ${env:KUBELET_INSECURE_SKIP_VERIFY:-false}
extensions:
  health_check:
    endpoint: 0.0.0.0:13133
service:
  pipelines:
    metrics:
      receivers: [headroom]
