global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [rules.yaml, alerts.yaml]
scrape_configs:
  - job_name: headroom
    # Keeps each scheduler's own job and instance.
    honor_labels: true
    static_configs:
      # Every host, or the gateway. Both would count each host twice.
      - targets: [localhost:9464]
