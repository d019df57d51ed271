# Sums by partition. To keep clusters apart in one Prometheus, set HEADROOM_CLUSTER
# on each cluster's hosts, which gives them the label headroom_cluster_name.
#
# OTLP cannot say that a series has ended, so Prometheus would count a host that
# is gone for five more minutes. The timestamp() tests cut that to 90 seconds.
#
# A host that is upgraded to send headroom_node_partition has two of each series
# for that long. "max without (headroom_node_partition)" counts it once.
groups:
  - name: headroom.rules
    rules:
      # Allocated, used and containers are by the job's partition here, and the rest by the host's.
      - record: partition:headroom_node_capacity:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            max without (headroom_node_partition) (headroom_node_capacity and timestamp(headroom_node_capacity) > time() - 90))
      - record: partition:headroom_node_allocatable:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            max without (headroom_node_partition) (headroom_node_allocatable and timestamp(headroom_node_allocatable) > time() - 90))
      - record: partition:headroom_node_allocated:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            max without (headroom_node_partition) (headroom_node_allocated and timestamp(headroom_node_allocated) > time() - 90))
      - record: partition:headroom_node_used:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            max without (headroom_node_partition) (headroom_node_used and timestamp(headroom_node_used) > time() - 90))
      - record: partition:headroom_node_system_used:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
            max without (headroom_node_partition) (headroom_node_system_used and timestamp(headroom_node_system_used) > time() - 90))
      - record: partition:headroom_node_containers:sum
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, headroom_allocation_state) (
            max without (headroom_node_partition) (headroom_node_containers and timestamp(headroom_node_containers) > time() - 90))
      - record: partition:headroom_nodes:count
        expr: |
          count by (headroom_cluster_name, headroom_partition) (
            max without (headroom_node_partition) (timestamp(headroom_node_capacity{headroom_resource_type="cpu"}) > time() - 90))

      # A host's own partition is the one that has its capacity, so hosts that send no
      # headroom_node_partition have one too. A match with two would fail the rules below.
      - record: host:headroom_node_home:info
        expr: |
          group without (headroom_resource_type) ({__name__=~"headroom_node_capacity|headroom_node_allocatable"})
          and ignoring (headroom_partition) count without (headroom_partition) (
            group without (headroom_resource_type) ({__name__=~"headroom_node_capacity|headroom_node_allocatable"})) == 1

      # All of a host's jobs, under its own partition. Where that is not known, they stay under theirs.
      - record: host:headroom_node_containers:sum
        expr: |
          max without (headroom_node_partition) (
            sum without (headroom_partition) (headroom_node_containers and timestamp(headroom_node_containers) > time() - 90)
              * ignoring (headroom_partition, headroom_resource_type, headroom_allocation_state) group_left (headroom_partition) host:headroom_node_home:info
            or ignoring (headroom_partition) (headroom_node_containers and timestamp(headroom_node_containers) > time() - 90))
      - record: host:headroom_node_used:sum
        expr: |
          max without (headroom_node_partition) (
            sum without (headroom_partition) (headroom_node_used and timestamp(headroom_node_used) > time() - 90)
              * ignoring (headroom_partition, headroom_resource_type) group_left (headroom_partition) host:headroom_node_home:info
            or ignoring (headroom_partition) (headroom_node_used and timestamp(headroom_node_used) > time() - 90))
      # Absent if it is 0 and some grants are unknown, as the host's own figure for one partition is.
      - record: host:headroom_node_allocated:sum
        expr: |
          max without (headroom_node_partition) (
            sum without (headroom_partition) (headroom_node_allocated and timestamp(headroom_node_allocated) > time() - 90)
              * ignoring (headroom_partition, headroom_resource_type) group_left (headroom_partition) host:headroom_node_home:info
            or ignoring (headroom_partition) (headroom_node_allocated and timestamp(headroom_node_allocated) > time() - 90))
          unless ignoring (headroom_allocation_state) (
            host:headroom_node_containers:sum{headroom_allocation_state="unknown"} > 0
            unless ignoring (headroom_partition, headroom_node_partition, headroom_allocation_state)
              (headroom_node_allocated > 0 and timestamp(headroom_node_allocated) > time() - 90))
      # A lower bound while any container's grant is unknown.
      - record: host:headroom_node_allocated:ratio
        expr: |
          clamp_max(
            host:headroom_node_allocated:sum
            / max without (headroom_node_partition) (headroom_node_allocatable > 0 and timestamp(headroom_node_allocatable) > time() - 90),
            1)
      # Absent unless use is wholly measured: in the host's own partition, and in each of its jobs'.
      - record: host:headroom_node_used:ratio
        expr: |
          clamp_max(
            host:headroom_node_used:sum
            / max without (headroom_node_partition) (headroom_node_capacity > 0 and timestamp(headroom_node_utilization_ratio) > time() - 90),
            1)
          unless ignoring (headroom_partition, headroom_node_partition, headroom_allocation_state) (
            timestamp(headroom_node_containers) > time() - 90
            unless ignoring (headroom_node_partition, headroom_allocation_state) timestamp(headroom_node_utilization_ratio) > time() - 90)

      # By the hosts' own partition, which makes these comparable with capacity.
      - record: home_partition:headroom_node_allocated:sum
        expr: sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (host:headroom_node_allocated:sum)
      - record: home_partition:headroom_node_used:sum
        expr: sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (host:headroom_node_used:sum)
      - record: home_partition:headroom_node_containers:sum
        expr: sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, headroom_allocation_state) (host:headroom_node_containers:sum)

      # A lower bound while any container's grant is unknown.
      - record: partition:headroom_node_allocated:ratio
        expr: clamp_max(home_partition:headroom_node_allocated:sum / (partition:headroom_node_allocatable:sum > 0), 1)
      # A host whose use is not wholly measured counts on neither side.
      - record: partition:headroom_node_used:ratio
        expr: |
          clamp_max(
            sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
              host:headroom_node_used:sum and host:headroom_node_used:ratio)
            /
            sum by (headroom_cluster_name, headroom_partition, headroom_resource_type) (
              max without (headroom_node_partition) (headroom_node_capacity and timestamp(headroom_node_capacity) > time() - 90)
              and host:headroom_node_used:ratio),
            1)

      # A scheduler's figures are sums already. These keep all their labels, so
      # that neither two schedulers nor two replicas of one are added up.
      - record: scheduler:headroom_cluster_allocated:ratio
        expr: |
          clamp_max(headroom_cluster_allocated / (headroom_cluster_capacity > 0), 1)
          and timestamp(headroom_cluster_allocated) > time() - 90
      - record: scheduler:headroom_cluster_unavailable:ratio
        expr: |
          headroom_cluster_unavailable / (headroom_cluster_capacity + headroom_cluster_unavailable > 0)
          and timestamp(headroom_cluster_unavailable) > time() - 90
      # What a job in a partition could get. Where partitions overlap this is each whole one's, and is not to be summed.
      - record: scheduler:headroom_partition_free:amount
        expr: |
          clamp_min(
            (headroom_partition_capacity - headroom_partition_unavailable - headroom_partition_allocated and timestamp(headroom_partition_capacity) > time() - 90)
            or (headroom_cluster_capacity - headroom_cluster_allocated and timestamp(headroom_cluster_capacity) > time() - 90),
            0)
      # The mean request of a queue's waiting jobs. Those with these reasons are not in headroom_queue_pending.
      - record: queue:headroom_queue_pending:mean
        expr: |
          (headroom_queue_pending > 0 and timestamp(headroom_queue_pending) > time() - 90)
          / ignoring (headroom_resource_type) group_left ()
          sum without (headroom_wait_reason) (headroom_queue_waiting{headroom_wait_reason!~"JobHeld.*|Dependency.*|BeginTime|JobArrayTaskLimit"} > 0)
      # Wall-clock busy share, or CPU share from a scheduler that has only that, such as YARN.
      - record: dispatcher:headroom_dispatcher_busy:ratio
        expr: |
          (headroom_dispatcher_utilization_ratio and timestamp(headroom_dispatcher_utilization_ratio) > time() - 90)
          or
          (headroom_dispatcher_cpu_utilization_ratio and timestamp(headroom_dispatcher_cpu_utilization_ratio) > time() - 90)
      # A count of drops appears with the first, which increase() alone would miss. A series that is back after a gap is not new.
      - record: collector:headroom_collector_dropped:increase5m
        expr: |
          (headroom_collector_dropped_total unless last_over_time(headroom_collector_dropped_total[1h] offset 5m))
          or increase(headroom_collector_dropped_total[5m])

  # Who holds what they do not use, in CPU seconds, byte seconds or GPU seconds. These read a week of
  # samples, so they run seldom. An interval of 5m or more would leave gaps in their results.
  - name: headroom.owners
    interval: 4m
    rules:
      - record: owner:headroom_owner_allocated_time_seconds:increase1w
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, user_name, headroom_job_account, k8s_namespace_name, headroom_queue, otel_metric_overflow) (
            increase(headroom_owner_allocated_time_seconds_total[1w]))
      # Only the use of grants that are known, which makes it comparable with them.
      - record: owner:headroom_owner_used_time_seconds:increase1w
        expr: |
          sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, user_name, headroom_job_account, k8s_namespace_name, headroom_queue, otel_metric_overflow) (
            increase(headroom_owner_used_time_seconds_total{headroom_allocation_state="known"}[1w]))
      # The part of the grants whose use was measured.
      - record: owner:headroom_owner_measured_time_seconds:increase1w
        expr: |
          clamp_min(owner:headroom_owner_allocated_time_seconds:increase1w
            - sum by (headroom_cluster_name, headroom_partition, headroom_resource_type, user_name, headroom_job_account, k8s_namespace_name, headroom_queue, otel_metric_overflow) (
              increase(headroom_owner_unmeasured_time_seconds_total[1w])), 0)
          or owner:headroom_owner_allocated_time_seconds:increase1w
      - record: owner:headroom_owner_idle_time_seconds:increase1w
        expr: clamp_min(owner:headroom_owner_measured_time_seconds:increase1w - owner:headroom_owner_used_time_seconds:increase1w, 0)
      - record: owner:headroom_owner_idle:ratio1w
        expr: owner:headroom_owner_idle_time_seconds:increase1w / (owner:headroom_owner_measured_time_seconds:increase1w > 0)
