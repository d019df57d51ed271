# scrape.yaml, with cAdvisor's labels on the containers' series. cadvisor-rules.yaml then gives its names.
# kube-prometheus selects the job "kubelet": see docs/migration.md.
global:
  # Keep these equal, and a multiple of the collector's collection_interval of 10s.
  # Otherwise the samples are spaced unevenly, and irate() swings.
  scrape_interval: 20s
  evaluation_interval: 20s
rule_files: [rules.yaml, alerts.yaml, cadvisor-rules.yaml]
scrape_configs:
  - job_name: headroom
    # Keeps each scheduler's own job and instance.
    honor_labels: true
    static_configs:
      # Every host, or the gateway. Both would count each host twice.
      - targets: [localhost:9464]
    # All of a container's series get the same labels, so that they still match one another.
    metric_relabel_configs:
      # Marks the containers' series. "headroom" is the job_name above: a service that
      # sends through the collector has a job of its own, and is left as it is.
      - source_labels: [job, __name__, container_runtime_name, container_id]
        regex: headroom;(?:headroom_)?container_[^;]+;[^;]+;.+
        target_label: __tmp_container
        replacement: "yes"

      - source_labels: [__tmp_container]
        regex: "yes"
        target_label: job
        replacement: cadvisor
      - {source_labels: [__tmp_container], regex: "yes", target_label: metrics_path, replacement: /metrics/cadvisor}
      # The target may be a gateway, which serves many hosts.
      - {source_labels: [__tmp_container, host_name], regex: yes;(.+), target_label: instance}
      - {source_labels: [__tmp_container, host_name], regex: yes;(.+), target_label: node}

      # An empty value removes the label, which service discovery may have set to the collector's own pod.
      - {source_labels: [__tmp_container, k8s_namespace_name], regex: yes;(.*), target_label: namespace}
      - {source_labels: [__tmp_container, k8s_pod_name], regex: yes;(.*), target_label: pod}
      - {source_labels: [__tmp_container, k8s_container_name], regex: yes;(.*), target_label: container}

      # The cgroup's path if process.linux.cgroup is turned on, and otherwise one in the same style.
      - {source_labels: [__tmp_container, container_runtime_name, container_id], regex: "yes;([^;]+);(.+)", target_label: id, replacement: /$1/$2}
      - {source_labels: [__tmp_container, k8s_pod_uid, container_id], regex: "yes;([^;]+);(.+)", target_label: id, replacement: /kubepods/pod$1/$2}
      - {source_labels: [__tmp_container, process_linux_cgroup], regex: yes;(.+), target_label: id}

      # Only a runtime's containers have a name and an image, and not Slurm's jobs or systemd's services.
      # Queries select by image!="", so each has one even if the collector does not know it.
      - {source_labels: [__tmp_container, container_id], regex: "yes;([0-9a-f]{64})", target_label: name}
      - {source_labels: [__tmp_container, k8s_container_name, container_id, container_name], regex: "yes;;[0-9a-f]{64};(.+)", target_label: name}
      - {source_labels: [__tmp_container, container_id], regex: "yes;[0-9a-f]{64}", target_label: image, replacement: unknown}
      - {source_labels: [__tmp_container, headroom_container_sandbox], regex: yes;true, target_label: image, replacement: pause}
      # With no image, a pod's remainder would pass for cAdvisor's series of the whole pod.
      - {source_labels: [__tmp_container, container_runtime_name, container_id], regex: yes;kubernetes;pod.+, target_label: image, replacement: remainder}
      - {source_labels: [__tmp_container, container_image_name], regex: yes;(.+), target_label: image}
      # Puts back the tag that containers.bare_image_name takes off.
      - source_labels: [__tmp_container, container_image_name, container_image_tags]
        regex: 'yes;((?:.*/)?[^/:@]+);\["([^"]+)".*'
        target_label: image
        replacement: $1:$2

      - {action: labeldrop, regex: __tmp_container}
