# Sums by partition. To keep clusters apart in one Prometheus, give each
# cluster's hosts a headroom_cluster_name label.
#
# OTLP cannot say that a series has ended, so Prometheus would count a host that
# is gone for five more minutes. The timestamp() tests cut that to 90 seconds.
groups:
  - name: headroom.rules
    rules:
      - record: partition:headroom_node_capacity:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            headroom_node_capacity and timestamp(headroom_node_capacity) > time() - 90)
      - record: partition:headroom_node_allocatable:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            headroom_node_allocatable and timestamp(headroom_node_allocatable) > time() - 90)
      - record: partition:headroom_node_allocated:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            headroom_node_allocated and timestamp(headroom_node_allocated) > time() - 90)
      - record: partition:headroom_node_used:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            headroom_node_used and timestamp(headroom_node_used) > time() - 90)
      - record: partition:headroom_node_system_used:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            headroom_node_system_used and timestamp(headroom_node_system_used) > time() - 90)
      - record: partition:headroom_node_containers:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, headroom_allocation_state) (
            headroom_node_containers and timestamp(headroom_node_containers) > time() - 90)
      - record: partition:headroom_nodes:count
        expr: |
          count by (headroom_cluster_name, headroom_partition) (
            timestamp(headroom_node_capacity{headroom_resource_type="cpu"}) > time() - 90)

      # A lower bound while any container's grant is unknown.
      - record: partition:headroom_node_allocated:ratio
        expr: clamp_max(partition:headroom_node_allocated:sum / (partition:headroom_node_allocatable:sum > 0), 1)
      # A host whose use is not wholly measured counts on neither side.
      - record: partition:headroom_node_used:ratio
        expr: |
          clamp_max(
            sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
              headroom_node_used and timestamp(headroom_node_utilization_ratio) > time() - 90)
            /
            sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
              headroom_node_capacity > 0 and timestamp(headroom_node_utilization_ratio) > time() - 90),
            1)

      # A scheduler's figures are sums already. These keep all their labels, so
      # that neither two schedulers nor two replicas of one are added up.
      - record: scheduler:headroom_cluster_allocated:ratio
        expr: |
          clamp_max(headroom_cluster_allocated / (headroom_cluster_capacity > 0), 1)
          and timestamp(headroom_cluster_allocated) > time() - 90
      # Wall-clock busy share, or CPU share from a scheduler that has only that, such as YARN.
      - record: dispatcher:headroom_dispatcher_busy:ratio
        expr: |
          (headroom_dispatcher_utilization_ratio and timestamp(headroom_dispatcher_utilization_ratio) > time() - 90)
          or
          (headroom_dispatcher_cpu_utilization_ratio and timestamp(headroom_dispatcher_cpu_utilization_ratio) > time() - 90)
