# cAdvisor's names, for the series that cadvisor-scrape.yaml has given an id and its other labels.
#
# container_memory_usage_bytes and container_memory_working_set_bytes are Headroom's own names
# too, and so have no rule. No rule reads what another records, so any can be removed.
groups:
  - name: headroom.cadvisor.cpu
    rules:
      - record: container_cpu_usage_seconds_total
        expr: container_cpu_time_seconds_total{id!=""}
        labels: {cpu: total}
      - record: container_cpu_user_seconds_total
        expr: sum without (cpu_mode) (headroom_container_cpu_mode_time_seconds_total{id!="", cpu_mode="user"})
      - record: container_cpu_system_seconds_total
        expr: sum without (cpu_mode) (headroom_container_cpu_mode_time_seconds_total{id!="", cpu_mode="system"})
      - record: container_cpu_cfs_periods_total
        expr: headroom_container_cpu_periods_total{id!=""}
      - record: container_cpu_cfs_throttled_periods_total
        expr: headroom_container_cpu_throttled_periods_total{id!=""}
      # Only a container with a quota of its own has periods.
      - record: container_cpu_cfs_throttled_seconds_total
        expr: headroom_container_cpu_throttled_time_seconds_total{id!=""} and headroom_container_cpu_periods_total
      # The quota is scaled to the usual period, so the quotient of the two is right whatever the real period is.
      - record: container_spec_cpu_quota
        expr: |
          round(100000 * sum without (headroom_resource_type) (headroom_container_limit{id!="", headroom_resource_type="cpu"}))
          and headroom_container_cpu_periods_total
      - record: container_spec_cpu_period
        expr: 100000 * group without () (container_cpu_time_seconds_total{id!=""})
      # As the kubelet works them out from a request. Other runtimes' grants are not shares.
      - record: container_spec_cpu_shares
        expr: |
          clamp_min(floor(1024 * sum without (headroom_resource_type) (
            headroom_container_allocated{id!="", container!="", headroom_resource_type="cpu"})), 2)

  - name: headroom.cadvisor.memory
    rules:
      - record: container_memory_rss
        expr: container_memory_rss_bytes{id!=""}
      - record: container_memory_cache
        expr: headroom_container_memory_cache_bytes{id!=""}
      - record: container_memory_swap
        expr: headroom_container_memory_swap_bytes{id!=""}
      - record: container_memory_max_usage_bytes
        expr: headroom_container_memory_peak_bytes{id!=""}
      - record: container_oom_events_total
        expr: headroom_container_oom_kills_total{id!=""}
      # 0 is no limit. Headroom's limit takes in the ancestors', so two are left out: the pod's, on
      # its sandbox and its remainder, and the one that the kubelet sets for all pods together.
      - record: container_spec_memory_limit_bytes
        expr: |
          sum without (headroom_resource_type) (
            headroom_container_limit{id!="", headroom_resource_type="memory", image!="remainder", headroom_container_sandbox=""}
            unless headroom_container_limit{k8s_pod_uid!="", headroom_resource_type="memory"}
              >= on (cluster, headroom_cluster_name, host_name) group_left ()
              max by (cluster, headroom_cluster_name, host_name) (headroom_node_allocatable{headroom_resource_type="memory"}))
          or 0 * container_memory_rss_bytes{id!=""}

  - name: headroom.cadvisor.network
    rules:
      - record: container_network_receive_bytes_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            container_network_io_bytes_total{id!="", network_io_direction="receive"}, "interface", "", "network_interface_name"))
      - record: container_network_receive_packets_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_packet_count_total{id!="", network_io_direction="receive"}, "interface", "", "network_interface_name"))
      - record: container_network_receive_packets_dropped_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_packet_dropped_total{id!="", network_io_direction="receive"}, "interface", "", "network_interface_name"))
      - record: container_network_receive_errors_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_errors_total{id!="", network_io_direction="receive"}, "interface", "", "network_interface_name"))
      - record: container_network_transmit_bytes_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            container_network_io_bytes_total{id!="", network_io_direction="transmit"}, "interface", "", "network_interface_name"))
      - record: container_network_transmit_packets_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_packet_count_total{id!="", network_io_direction="transmit"}, "interface", "", "network_interface_name"))
      - record: container_network_transmit_packets_dropped_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_packet_dropped_total{id!="", network_io_direction="transmit"}, "interface", "", "network_interface_name"))
      - record: container_network_transmit_errors_total
        expr: |
          sum without (network_io_direction, network_interface_name) (label_join(
            headroom_container_network_errors_total{id!="", network_io_direction="transmit"}, "interface", "", "network_interface_name"))

  - name: headroom.cadvisor.disks
    rules:
      - record: container_fs_reads_bytes_total
        expr: |
          sum without (disk_io_direction, system_device) (label_replace(
            container_disk_io_bytes_total{id!="", disk_io_direction="read"}, "device", "/dev/$1", "system_device", "(.+)"))
      - record: container_fs_reads_total
        expr: |
          sum without (disk_io_direction, system_device) (label_replace(
            headroom_container_disk_operations_total{id!="", disk_io_direction="read"}, "device", "/dev/$1", "system_device", "(.+)"))
      - record: container_fs_writes_bytes_total
        expr: |
          sum without (disk_io_direction, system_device) (label_replace(
            container_disk_io_bytes_total{id!="", disk_io_direction="write"}, "device", "/dev/$1", "system_device", "(.+)"))
      - record: container_fs_writes_total
        expr: |
          sum without (disk_io_direction, system_device) (label_replace(
            headroom_container_disk_operations_total{id!="", disk_io_direction="write"}, "device", "/dev/$1", "system_device", "(.+)"))

  - name: headroom.cadvisor.pressure
    rules:
      - record: container_pressure_cpu_waiting_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="cpu", headroom_pressure_kind="some"})
      - record: container_pressure_cpu_stalled_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="cpu", headroom_pressure_kind="full"})
      - record: container_pressure_memory_waiting_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="memory", headroom_pressure_kind="some"})
      - record: container_pressure_memory_stalled_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="memory", headroom_pressure_kind="full"})
      - record: container_pressure_io_waiting_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="io", headroom_pressure_kind="some"})
      - record: container_pressure_io_stalled_seconds_total
        expr: |
          sum without (headroom_resource_type, headroom_pressure_kind) (
            headroom_container_pressure_time_seconds_total{id!="", headroom_resource_type="io", headroom_pressure_kind="full"})

  - name: headroom.cadvisor.presence
    rules:
      - record: container_processes
        expr: headroom_container_processes{id!=""}
      - record: container_last_seen
        expr: time() * group without () (container_cpu_time_seconds_total{id!=""})

  - name: headroom.cadvisor.hosts
    rules:
      - record: machine_cpu_cores
        expr: |
          max without (headroom_resource_type, headroom_partition, headroom_node_partition) (label_join(label_join(
            headroom_node_capacity{headroom_resource_type="cpu"}, "instance", "", "host_name"), "node", "", "host_name"))
        labels: {job: cadvisor, metrics_path: /metrics/cadvisor}
      - record: machine_memory_bytes
        expr: |
          max without (headroom_resource_type, headroom_partition, headroom_node_partition) (label_join(label_join(
            headroom_node_capacity{headroom_resource_type="memory"}, "instance", "", "host_name"), "node", "", "host_name"))
        labels: {job: cadvisor, metrics_path: /metrics/cadvisor}
      # Dashboards take their lists of clusters and hosts from this. It is 1 or absent, and never 0.
      - record: up
        expr: |
          group without (headroom_resource_type, headroom_partition, headroom_node_partition) (label_join(label_join(
            headroom_node_capacity{headroom_resource_type="cpu"}, "instance", "", "host_name"), "node", "", "host_name"))
        labels: {job: cadvisor, metrics_path: /metrics/cadvisor}
