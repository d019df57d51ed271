# These need rules.yaml.
groups:
  - name: headroom.alerts
    rules:
      - alert: HeadroomSchedulerSaturated
        expr: dispatcher:headroom_dispatcher_busy:ratio > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Dispatcher {{ $labels.headroom_dispatcher_name }} of {{ or $labels.headroom_cluster_name $labels.job }}
            is {{ $value | humanizePercentage }} busy.
          description: Events will queue at the next burst. See which event type takes the busy time.

      - alert: HeadroomSchedulerStuck
        expr: |
          headroom_dispatcher_oldest_event_age_seconds > 60
          or (
            min_over_time(headroom_dispatcher_queue_size[5m]) > 0
            # The SDK has worker time before its first event. YARN has none, and counts no events before 3.4.
            and (rate(headroom_dispatcher_worker_time_seconds_total[5m]) or sum without (headroom_event_type) (headroom_dispatcher_events_total))
            unless sum without (headroom_event_type) (rate(headroom_dispatcher_events_total[5m])) > 0
            # A standby has no workers.
            unless rate(headroom_dispatcher_worker_time_seconds_total[5m]) < 0.5
          )
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Dispatcher {{ $labels.headroom_dispatcher_name }} of {{ or $labels.headroom_cluster_name $labels.job }} is stuck.
          description: One handler has run for minutes, or events wait and none is handled. Take a thread dump.

      - alert: HeadroomPartitionNearlyFull
        expr: scheduler:headroom_cluster_allocated:ratio > 0.9 or partition:headroom_node_allocated:ratio > 0.9
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Partition {{ $labels.headroom_partition }} has {{ $value | humanizePercentage }}
            of its {{ $labels.headroom_resource_type }} allocated.
          description: If used is far below allocated, lower the requests. Otherwise add nodes.

      # Enough is free if, in every resource type, the queue's whole demand fits in the partition or,
      # in every type, its mean request fits on a node. A job that a limit holds back is meant to wait,
      # and a mean that includes one says nothing of the others.
      - alert: HeadroomWorkWaitsWhileFree
        expr: |
          (headroom_queue_waiting_age_seconds > 900 and timestamp(headroom_queue_waiting_age_seconds) > time() - 90)
          and ignoring (headroom_wait_reason)
            headroom_queue_waiting{headroom_wait_reason!~"JobHeld.*|Dependency.*|BeginTime|JobArrayTaskLimit|(Assoc|QOS|Max).*|Partition.*Limit|Licenses"} > 0
          and ignoring (headroom_resource_type) queue:headroom_queue_pending:mean
          unless ignoring (headroom_resource_type) (
            (headroom_queue_pending > 0
              unless headroom_queue_pending <= ignoring (headroom_queue) group_left () scheduler:headroom_partition_free:amount)
            and ignoring (headroom_resource_type, headroom_wait_reason)
            (headroom_queue_waiting{headroom_wait_reason=~"(Assoc|QOS|Max).*|Partition.*Limit|Licenses"} > 0
              or queue:headroom_queue_pending:mean
              unless queue:headroom_queue_pending:mean <= ignoring (headroom_queue) group_left () (headroom_partition_largest_free or headroom_cluster_largest_free))
          )
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            Work of {{ $labels.headroom_queue }} has waited for {{ $value | humanizeDuration }}
            in partition {{ $labels.headroom_partition }}, which has room for it.
          description: See the reasons in headroom_queue_waiting, and whether any one node has enough free.

      - alert: HeadroomCapacityUnavailable
        expr: max without (headroom_resource_type) (scheduler:headroom_cluster_unavailable:ratio) > 0.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.headroom_partition }} has lost {{ $value | humanizePercentage }} of a resource type to drained or down nodes.
          description: headroom_cluster_nodes has their states. Repair and resume them, or remove them from the cluster.

      # Slurm before 23.11 does not say why a cycle ended. A cycle that looked at fewer jobs than were
      # queued stands in, unless limits explain the difference: backfill skips those jobs uncounted.
      - alert: HeadroomBackfillIncomplete
        expr: |
          sum without (headroom_event_type) (increase(headroom_dispatcher_events_total{headroom_dispatcher_name="backfill"}[25m])) > 0
          and ignoring (headroom_exit_reason) (
            increase(headroom_dispatcher_cycle_exits_total{headroom_exit_reason="end_of_job_queue"}[25m]) == 0
            or (
              headroom_dispatcher_cycle_queued > headroom_dispatcher_cycle_depth
              unless ignoring (headroom_exit_reason) headroom_dispatcher_cycle_exits_total
              unless headroom_dispatcher_cycle_queued - headroom_dispatcher_cycle_depth <= ignoring (headroom_dispatcher_name) group_left ()
                sum without (headroom_queue, headroom_partition, headroom_wait_reason) (headroom_queue_waiting{headroom_wait_reason=~"(Assoc|QOS|Max).*"})
            )
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Backfill on {{ $labels.headroom_cluster_name }} does not reach the end of its queue.
          description: Jobs far down the queue are never tried. headroom_dispatcher_cycle_exits_total names the setting that stops it.

      # A container that never opened its GPU has no utilization series. Nor has
      # one whose use cannot be measured, which the last two clauses rule out.
      # Use of an AMD compute partition is measured on its card.
      - alert: HeadroomGPUAllocatedButIdle
        expr: |
          (
            last_over_time(headroom_container_allocated{headroom_resource_type="gpu"}[90s]) > 0
            unless on (headroom_cluster_name, host_name, container_id) max_over_time(headroom_container_gpu_utilization_ratio[5m]) >= 0.01
            unless on (headroom_cluster_name, host_name, container_id) (
              headroom_container_gpu_memory_usage_bytes unless headroom_container_gpu_utilization_ratio
              unless on (headroom_cluster_name, host_name, container_id, hw_parent) label_replace(headroom_container_gpu_utilization_ratio, "hw_parent", "$1", "hw_id", "(.+)")
            )
          )
          and on (headroom_cluster_name, host_name) headroom_node_utilization_ratio{headroom_resource_type="gpu"}
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Container {{ or $labels.k8s_pod_name $labels.container_name $labels.container_id }} on {{ $labels.host_name }}
            leaves {{ $value }} GPU(s) idle.
          description: It has used under 1% of every GPU for half an hour. Ask its owner to release them.

      - alert: HeadroomGPUFailed
        expr: hw_status{hw_type="gpu", hw_state="failed"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.hw_id }} on {{ $labels.host_name }} has failed."
          description: Drain the host, then look for an Xid or an amdgpu error in its kernel log.

      # The share of the CPU time that a container wanted and did not get.
      - alert: HeadroomContainerThrottled
        expr: |
          (rate(headroom_container_cpu_throttled_time_seconds_total[5m]) > 0.01)
          / (rate(headroom_container_cpu_throttled_time_seconds_total[5m]) + rate(container_cpu_time_seconds_total[5m]))
          > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Container {{ or $labels.k8s_pod_name $labels.container_name $labels.container_id }} on {{ $labels.host_name }}
            is throttled for {{ $value | humanizePercentage }} of the time it wants to run.
          description: Raise its CPU limit, or lower its number of threads.

      # The host's counter, because a container's own usually ends with the kill.
      - alert: HeadroomOOMKills
        expr: increase(headroom_node_oom_kills_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: Processes on {{ $labels.host_name }} were killed for lack of memory.
          description: headroom_container_oom_kills_total names the containers that survived, and the kernel log names all.

      # A failing source leaves its series out, which silences the alerts above.
      - alert: HeadroomSourceFailing
        expr: headroom_source_status{headroom_source_state="failing"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Source {{ $labels.headroom_source_name }} on {{ or $labels.host_name $labels.headroom_cluster_name }} is failing.
          description: "Remedy: {{ $labels.headroom_source_remedy }}."

      # The collector's own series are only at its /metrics.
      - alert: HeadroomExportFailing
        expr: max without (headroom_export_remedy) (headroom_collector_export_status{headroom_export_state="failing"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The collector at {{ $labels.instance }} cannot export {{ $labels.headroom_export_signal }} by {{ $labels.headroom_collector_component }}.
          description: Its status page has the remedy, and so has the label headroom_export_remedy of headroom_collector_export_status.

      - alert: HeadroomSumsIncomplete
        expr: collector:headroom_collector_dropped:increase5m{headroom_drop_reason=~"refused|busy|oversize|sums|bad_value"} > 0
        labels: {severity: critical}
        annotations:
          summary: The collector at {{ $labels.instance }} has left out hosts' figures ({{ $labels.headroom_drop_reason }}), so its sums are too low.
          description: Its status page says why. If it is short of memory or CPU, give it more, or have the hosts send only sums.

      - alert: HeadroomSeriesDropped
        expr: collector:headroom_collector_dropped:increase5m{headroom_drop_reason!~"refused|busy|oversize|sums|bad_value"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.headroom_collector_component }} at {{ $labels.instance }} keeps dropping data ({{ $labels.headroom_drop_reason }})."
          description: Its log and its status page say why.
