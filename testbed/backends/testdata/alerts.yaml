# Each test has series that must fire, beside near misses that must not. Samples are a minute apart.
rule_files: [../../../deploy/prometheus/rules.yaml, ../../../deploy/prometheus/alerts.yaml]
group_eval_order: [headroom.rules, headroom.alerts]
tests:
  - input_series:
      - {series: 'headroom_dispatcher_utilization_ratio{job="hot", headroom_dispatcher_name="main"}', values: 0.95x15 0.2x5}
      - {series: 'headroom_dispatcher_cpu_utilization_ratio{job="hot", headroom_dispatcher_name="main"}', values: 0.93x15 0.2x5}
      - {series: 'headroom_dispatcher_cpu_utilization_ratio{job="headroom", headroom_cluster_name="yarn", headroom_dispatcher_name="scheduler"}', values: 1x15}
      - {series: 'headroom_dispatcher_utilization_ratio{job="warm"}', values: 0.89x20}
      - {series: 'headroom_dispatcher_utilization_ratio{job="bursty"}', values: 1x5 0.5 1x5 0.5 1x5}
      - {series: 'headroom_dispatcher_utilization_ratio{job="gone"}', values: 1x7}
    alert_rule_test:
      - {alertname: HeadroomSchedulerSaturated, eval_time: 9m}
      - alertname: HeadroomSchedulerSaturated
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, job: hot, headroom_dispatcher_name: main}
            exp_annotations:
              summary: Dispatcher main of hot is 95% busy.
              description: &saturated Events will queue at the next burst. See which event type takes the busy time.
          - exp_labels: {severity: warning, job: headroom, headroom_cluster_name: yarn, headroom_dispatcher_name: scheduler}
            exp_annotations: {summary: Dispatcher scheduler of yarn is 100% busy., description: *saturated}
      - {alertname: HeadroomSchedulerSaturated, eval_time: 17m}

  - input_series:
      - {series: 'headroom_dispatcher_oldest_event_age_seconds{job="hung", headroom_dispatcher_name="main"}', values: 0x5 60+60x9 0x5}
      - {series: 'headroom_dispatcher_queue_size{job="hung", headroom_dispatcher_name="main"}', values: 0x5 9x9 0x5}
      - {series: 'headroom_dispatcher_events_total{job="hung", headroom_dispatcher_name="main", headroom_event_type="a"}', values: 5x15 6+1x5}
      - {series: 'headroom_dispatcher_queue_size{job="deaf", headroom_dispatcher_name="main"}', values: 7x20}
      - {series: 'headroom_dispatcher_events_total{job="deaf", headroom_dispatcher_name="main", headroom_event_type="a"}', values: 0+1x5 5x9 6+1x5}
      - {series: 'headroom_dispatcher_queue_size{job="behind"}', values: 500x20}
      - {series: 'headroom_dispatcher_events_total{job="behind", headroom_event_type="rare"}', values: 3x20}
      - {series: 'headroom_dispatcher_events_total{job="behind", headroom_event_type="common"}', values: 0+10x20}
      - {series: 'headroom_dispatcher_queue_size{job="idle"}', values: 0x20}
      - {series: 'headroom_dispatcher_events_total{job="idle", headroom_event_type="a"}', values: 3x20}
      - {series: 'headroom_dispatcher_queue_size{job="counts no events"}', values: 5x20}
      - {series: 'headroom_dispatcher_queue_size{job="standby"}', values: 3x20}
      - {series: 'headroom_dispatcher_events_total{job="standby", headroom_event_type="a"}', values: 3x20}
      - {series: 'headroom_dispatcher_worker_time_seconds_total{job="standby"}', values: 90x20}
      - {series: 'headroom_dispatcher_queue_size{job="unborn", headroom_dispatcher_name="main"}', values: 0x5 9x9 0x5}
      - {series: 'headroom_dispatcher_worker_time_seconds_total{job="unborn", headroom_dispatcher_name="main"}', values: 0+60x20}
      - {series: 'headroom_dispatcher_oldest_event_age_seconds{job="slow"}', values: 50x20}
    alert_rule_test:
      - {alertname: HeadroomSchedulerStuck, eval_time: 8m}
      - alertname: HeadroomSchedulerStuck
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical, job: hung, headroom_dispatcher_name: main}
            exp_annotations:
              summary: Dispatcher main of hung is stuck.
              description: &stuck One handler has run for minutes, or events wait and none is handled. Take a thread dump.
          - exp_labels: {severity: critical, job: deaf, headroom_dispatcher_name: main}
            exp_annotations: {summary: Dispatcher main of deaf is stuck., description: *stuck}
          - exp_labels: {severity: critical, job: unborn, headroom_dispatcher_name: main}
            exp_annotations: {summary: Dispatcher main of unborn is stuck., description: *stuck}
      - {alertname: HeadroomSchedulerStuck, eval_time: 17m}

  - input_series:
      - {series: 'headroom_cluster_capacity{job="s", headroom_partition="small", headroom_resource_type="gpu"}', values: 8x25}
      - {series: 'headroom_cluster_allocated{job="s", headroom_partition="small", headroom_resource_type="gpu"}', values: 8x20 4x5}
      - {series: 'headroom_cluster_capacity{job="s", headroom_partition="large", headroom_resource_type="gpu"}', values: 800x25}
      - {series: 'headroom_cluster_allocated{job="s", headroom_partition="large", headroom_resource_type="gpu"}', values: 8x25}
      - {series: 'headroom_cluster_capacity{job="s", headroom_partition="none", headroom_resource_type="gpu"}', values: 0x25}
      - {series: 'headroom_cluster_allocated{job="s", headroom_partition="none", headroom_resource_type="gpu"}', values: 0x25}
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="hosts", headroom_resource_type="cpu"}', values: 10x25}
      - {series: 'headroom_node_allocatable{host_name="b", headroom_partition="hosts", headroom_resource_type="cpu"}', values: 10x25}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="hosts", headroom_resource_type="cpu"}', values: 10x25}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="hosts", headroom_resource_type="cpu"}', values: 9x20 7x5}
    alert_rule_test:
      - {alertname: HeadroomPartitionNearlyFull, eval_time: 14m}
      - alertname: HeadroomPartitionNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: s, headroom_partition: small, headroom_resource_type: gpu}
            exp_annotations:
              summary: Partition small has 100% of its gpu allocated.
              description: &full If used is far below allocated, lower the requests. Otherwise add nodes.
          - exp_labels: {severity: warning, headroom_partition: hosts, headroom_resource_type: cpu}
            exp_annotations: {summary: Partition hosts has 95% of its cpu allocated., description: *full}
      - {alertname: HeadroomPartitionNearlyFull, eval_time: 22m}

  # Jobs of debug fill a host of batch and one of default. The only host of debug is idle.
  - input_series:
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="batch", headroom_node_partition="batch", headroom_resource_type="cpu"}', values: 4x20}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="batch", headroom_node_partition="batch", headroom_resource_type="cpu"}', values: 2x20}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="debug", headroom_node_partition="batch", headroom_resource_type="cpu"}', values: 2x20}
      - {series: 'headroom_node_allocatable{host_name="b", headroom_partition="default", headroom_resource_type="cpu"}', values: 4x20}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="default", headroom_resource_type="cpu"}', values: 0x20}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="debug", headroom_resource_type="cpu"}', values: 4x20}
      - {series: 'headroom_node_allocatable{host_name="c", headroom_partition="debug", headroom_node_partition="debug", headroom_resource_type="cpu"}', values: 4x20}
      - {series: 'headroom_node_allocated{host_name="c", headroom_partition="debug", headroom_node_partition="debug", headroom_resource_type="cpu"}', values: 0x20}
    alert_rule_test:
      - alertname: HeadroomPartitionNearlyFull
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, headroom_partition: batch, headroom_resource_type: cpu}
            exp_annotations: {summary: Partition batch has 100% of its cpu allocated., description: *full}
          - exp_labels: {severity: warning, headroom_partition: default, headroom_resource_type: cpu}
            exp_annotations: {summary: Partition default has 100% of its cpu allocated., description: *full}

  - input_series:
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_resource_type="gpu"}', values: 0.2x45}
      - {series: 'headroom_container_allocated{host_name="a", container_id="unopened", headroom_resource_type="gpu"}', values: 2x35}
      - {series: 'headroom_container_allocated{host_name="a", container_id="1", k8s_pod_name="parked", headroom_resource_type="gpu"}', values: 1x45}
      - {series: 'headroom_container_gpu_memory_usage_bytes{host_name="a", container_id="1", k8s_pod_name="parked", hw_id="0"}', values: 1e9x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="a", container_id="1", k8s_pod_name="parked", hw_id="0"}', values: 0x35 0.8x9}
      - {series: 'headroom_container_allocated{host_name="a", container_id="one of two busy", headroom_resource_type="gpu"}', values: 2x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="a", container_id="one of two busy", hw_id="1"}', values: 0x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="a", container_id="one of two busy", hw_id="2"}', values: 0.05x45}
      - {series: 'headroom_container_allocated{host_name="a", container_id="now and then", headroom_resource_type="gpu"}', values: 1x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="a", container_id="now and then", hw_id="3"}', values: 0x19 0.9 0x24}
      - {series: 'headroom_container_allocated{host_name="a", container_id="unmeasured", headroom_resource_type="gpu"}', values: 1x45}
      - {series: 'headroom_container_gpu_memory_usage_bytes{host_name="a", container_id="unmeasured", hw_id="4"}', values: 1e9x45}
      - {series: 'headroom_container_allocated{host_name="a", container_id="ended", headroom_resource_type="gpu"}', values: 1x28}
      - {series: 'headroom_container_allocated{host_name="a", container_id="no gpu", headroom_resource_type="gpu"}', values: 0x45}
      - {series: 'headroom_container_allocated{host_name="a", container_id="no gpu", headroom_resource_type="cpu"}', values: 4x45}
      - {series: 'headroom_container_allocated{host_name="driver failing", container_id="2", headroom_resource_type="gpu"}', values: 1x45}
      - {series: 'headroom_container_allocated{host_name="a", container_id="idle partition", headroom_resource_type="gpu"}', values: 0.125x45}
      - {series: 'headroom_container_gpu_memory_usage_bytes{host_name="a", container_id="idle partition", hw_id="6/1", hw_parent="6"}', values: 1000x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="a", container_id="idle partition", hw_id="6"}', values: 0x35 0.8x9}
      - {series: 'headroom_container_allocated{host_name="a", container_id="partition of a shared card", headroom_resource_type="gpu"}', values: 0.125x45}
      - {series: 'headroom_container_gpu_memory_usage_bytes{host_name="a", container_id="partition of a shared card", hw_id="7/1", hw_parent="7"}', values: 1000x45}
      - {series: 'headroom_container_gpu_utilization_ratio{host_name="same id elsewhere", container_id="unopened", hw_id="5"}', values: 1x45}
    alert_rule_test:
      - {alertname: HeadroomGPUAllocatedButIdle, eval_time: 29m}
      - alertname: HeadroomGPUAllocatedButIdle
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, container_id: unopened, headroom_resource_type: gpu}
            exp_annotations:
              summary: Container unopened on a leaves 2 GPU(s) idle.
              description: &idle It has used under 1% of every GPU for half an hour. Ask its owner to release them.
          - exp_labels: {severity: warning, host_name: a, container_id: "1", k8s_pod_name: parked, headroom_resource_type: gpu}
            exp_annotations: {summary: Container parked on a leaves 1 GPU(s) idle., description: *idle}
          - exp_labels: {severity: warning, host_name: a, container_id: idle partition, headroom_resource_type: gpu}
            exp_annotations: {summary: Container idle partition on a leaves 0.125 GPU(s) idle., description: *idle}
      - {alertname: HeadroomGPUAllocatedButIdle, eval_time: 38m}

  - input_series:
      - {series: 'hw_status{host_name="a", hw_id="GPU-0", hw_type="gpu", hw_state="failed"}', values: 0x4 1x4 0x4}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="failed"}', values: 0x14}
      - {series: 'hw_status{host_name="a", hw_id="GPU-1", hw_type="gpu", hw_state="degraded"}', values: 1x14}
      - {series: 'hw_status{host_name="a", hw_id="fan0", hw_type="fan", hw_state="failed"}', values: 1x14}
    alert_rule_test:
      - {alertname: HeadroomGPUFailed, eval_time: 5m}
      - alertname: HeadroomGPUFailed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, host_name: a, hw_id: GPU-0, hw_type: gpu, hw_state: failed}
            exp_annotations: {summary: GPU-0 on a has failed., description: "Drain the host, then look for an Xid or an amdgpu error in its kernel log."}
      - {alertname: HeadroomGPUFailed, eval_time: 10m}

  - input_series:
      - {series: 'headroom_container_cpu_throttled_time_seconds_total{host_name="a", container_id="1", container_name="tight"}', values: 0+45x20 900x9}
      - {series: 'container_cpu_time_seconds_total{host_name="a", container_id="1", container_name="tight"}', values: 0+15x30}
      - {series: 'headroom_container_cpu_throttled_time_seconds_total{container_id="wide"}', values: 0+120x30}
      - {series: 'container_cpu_time_seconds_total{container_id="wide"}', values: 0+1920x30}
      - {series: 'headroom_container_cpu_throttled_time_seconds_total{container_id="nearly asleep"}', values: 0+0.1x30}
      - {series: 'container_cpu_time_seconds_total{container_id="nearly asleep"}', values: 0+0.1x30}
      - {series: 'headroom_container_cpu_throttled_time_seconds_total{container_id="long ago"}', values: 9000x30}
      - {series: 'container_cpu_time_seconds_total{container_id="long ago"}', values: 10x30}
    alert_rule_test:
      - {alertname: HeadroomContainerThrottled, eval_time: 15m}
      - alertname: HeadroomContainerThrottled
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, container_id: "1", container_name: tight}
            exp_annotations:
              summary: Container tight on a is throttled for 75% of the time it wants to run.
              description: Raise its CPU limit, or lower its number of threads.
      - {alertname: HeadroomContainerThrottled, eval_time: 26m}

  - input_series:
      - {series: 'headroom_node_oom_kills_total{host_name="a"}', values: 0x4 1x20}
      - {series: 'headroom_node_oom_kills_total{host_name="long ago"}', values: 40x25}
      - {series: 'headroom_node_oom_kills_total{host_name="rebooted"}', values: 40x4 0x20}
    alert_rule_test:
      - {alertname: HeadroomOOMKills, eval_time: 4m}
      - alertname: HeadroomOOMKills
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a}
            exp_annotations:
              summary: Processes on a were killed for lack of memory.
              description: headroom_container_oom_kills_total names the containers that survived, and the kernel log names all.
      - {alertname: HeadroomOOMKills, eval_time: 16m}

  - input_series:
      - {series: 'headroom_source_status{host_name="a", headroom_source_name="docker", headroom_source_state="failing", headroom_source_remedy="start it"}', values: 1x12 stale}
      - {series: 'headroom_source_status{host_name="a", headroom_source_name="gpu", headroom_source_state="unavailable"}', values: 1x15}
      - {series: 'headroom_source_status{headroom_cluster_name="east", headroom_source_name="yarn", headroom_source_state="failing", headroom_source_remedy="ask"}', values: 1x12 stale}
    alert_rule_test:
      - {alertname: HeadroomSourceFailing, eval_time: 9m}
      - alertname: HeadroomSourceFailing
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, host_name: a, headroom_source_name: docker, headroom_source_state: failing, headroom_source_remedy: start it}
            exp_annotations: {summary: Source docker on a is failing., description: "Remedy: start it."}
          - exp_labels: {severity: warning, headroom_cluster_name: east, headroom_source_name: yarn, headroom_source_state: failing, headroom_source_remedy: ask}
            exp_annotations: {summary: Source yarn on east is failing., description: "Remedy: ask."}
      - {alertname: HeadroomSourceFailing, eval_time: 14m}

  # In the partition p, 6 CPUs and no GPU are free, with 4 CPUs on one node. It is no node's home. In home, 3 CPUs are free.
  - input_series:
      - {series: 'headroom_partition_capacity{headroom_partition="p", headroom_resource_type="cpu"}', values: 32x40}
      - {series: 'headroom_partition_capacity{headroom_partition="p", headroom_resource_type="gpu"}', values: 8x40}
      - {series: 'headroom_partition_unavailable{headroom_partition="p", headroom_resource_type="cpu"}', values: 8x40}
      - {series: 'headroom_partition_unavailable{headroom_partition="p", headroom_resource_type="gpu"}', values: 4x40}
      - {series: 'headroom_partition_allocated{headroom_partition="p", headroom_resource_type="cpu"}', values: 18x40}
      - {series: 'headroom_partition_allocated{headroom_partition="p", headroom_resource_type="gpu"}', values: 4x40}
      - {series: 'headroom_partition_largest_free{headroom_partition="p", headroom_resource_type="cpu"}', values: 4x40}
      - {series: 'headroom_partition_largest_free{headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_cluster_capacity{headroom_partition="home", headroom_resource_type="cpu"}', values: 8x40}
      - {series: 'headroom_cluster_allocated{headroom_partition="home", headroom_resource_type="cpu"}', values: 5x40}
      - {series: 'headroom_queue_pending{headroom_queue="all fits", headroom_partition="p", headroom_resource_type="cpu"}', values: 6x40}
      - {series: 'headroom_queue_pending{headroom_queue="all fits", headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="all fits", headroom_partition="p", headroom_wait_reason="Resources"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="all fits", headroom_partition="p"}', values: 600+60x20}
      - {series: 'headroom_queue_pending{headroom_queue="one fits", headroom_partition="p", headroom_resource_type="cpu"}', values: 40x40}
      - {series: 'headroom_queue_pending{headroom_queue="one fits", headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="one fits", headroom_partition="p", headroom_wait_reason="Priority"}', values: 10x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="one fits", headroom_partition="p"}', values: 600+60x20}
      - {series: 'headroom_queue_pending{headroom_queue="at home", headroom_partition="home", headroom_resource_type="cpu"}', values: 3x40}
      - {series: 'headroom_queue_waiting{headroom_queue="at home", headroom_partition="home"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="at home", headroom_partition="home"}', values: 600+60x20}
      - {series: 'headroom_queue_pending{headroom_queue="too large", headroom_partition="p", headroom_resource_type="cpu"}', values: 7x40}
      - {series: 'headroom_queue_pending{headroom_queue="too large", headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="too large", headroom_partition="p", headroom_wait_reason="Resources"}', values: 1x40}
      - {series: 'headroom_queue_waiting{headroom_queue="too large", headroom_partition="p", headroom_wait_reason="JobHeldUser"}', values: 9x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="too large", headroom_partition="p"}', values: 600+60x40}
      - {series: 'headroom_queue_pending{headroom_queue="needs a gpu", headroom_partition="p", headroom_resource_type="cpu"}', values: 1x40}
      - {series: 'headroom_queue_pending{headroom_queue="needs a gpu", headroom_partition="p", headroom_resource_type="gpu"}', values: 1x40}
      - {series: 'headroom_queue_waiting{headroom_queue="needs a gpu", headroom_partition="p", headroom_wait_reason="Resources"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="needs a gpu", headroom_partition="p"}', values: 600+60x40}
      - {series: 'headroom_queue_pending{headroom_queue="limited", headroom_partition="p", headroom_resource_type="cpu"}', values: 1x40}
      - {series: 'headroom_queue_pending{headroom_queue="limited", headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="limited", headroom_partition="p", headroom_wait_reason="QOSMaxJobsPerUserLimit"}', values: 1x40}
      - {series: 'headroom_queue_waiting{headroom_queue="limited", headroom_partition="p", headroom_wait_reason="Resources"}', values: 0x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="limited", headroom_partition="p"}', values: 600+60x40}
      - {series: 'headroom_queue_pending{headroom_queue="small ones limited", headroom_partition="p", headroom_resource_type="cpu"}', values: 132x40}
      - {series: 'headroom_queue_waiting{headroom_queue="small ones limited", headroom_partition="p", headroom_wait_reason="QOSMaxJobsPerUserLimit"}', values: 100x40}
      - {series: 'headroom_queue_waiting{headroom_queue="small ones limited", headroom_partition="p", headroom_wait_reason="Resources"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="small ones limited", headroom_partition="p"}', values: 600+60x40}
      - {series: 'headroom_queue_pending{headroom_queue="not for room", headroom_partition="p", headroom_resource_type="cpu"}', values: 2x40}
      - {series: 'headroom_queue_waiting{headroom_queue="not for room", headroom_partition="p", headroom_wait_reason="PartitionTimeLimit"}', values: 1x40}
      - {series: 'headroom_queue_waiting{headroom_queue="not for room", headroom_partition="p", headroom_wait_reason="Licenses"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="not for room", headroom_partition="p"}', values: 600+60x40}
      - {series: 'headroom_queue_pending{headroom_queue="moves along", headroom_partition="p", headroom_resource_type="cpu"}', values: 1x40}
      - {series: 'headroom_queue_pending{headroom_queue="moves along", headroom_partition="p", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="moves along", headroom_partition="p", headroom_wait_reason="Priority"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="moves along", headroom_partition="p"}', values: 800x40}
      - {series: 'headroom_queue_pending{headroom_queue="anywhere", headroom_partition="*", headroom_resource_type="cpu"}', values: 1x40}
      - {series: 'headroom_queue_pending{headroom_queue="anywhere", headroom_partition="*", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_queue_waiting{headroom_queue="anywhere", headroom_partition="*", headroom_wait_reason="Resources"}', values: 1x40}
      - {series: 'headroom_queue_waiting_age_seconds{headroom_queue="anywhere", headroom_partition="*"}', values: 600+60x40}
    alert_rule_test:
      - {alertname: HeadroomWorkWaitsWhileFree, eval_time: 15m}
      - alertname: HeadroomWorkWaitsWhileFree
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, headroom_partition: p, headroom_queue: all fits}
            exp_annotations:
              summary: Work of all fits has waited for 30m 0s in partition p, which has room for it.
              description: &waits See the reasons in headroom_queue_waiting, and whether any one node has enough free.
          - exp_labels: {severity: warning, headroom_partition: p, headroom_queue: one fits}
            exp_annotations: {summary: "Work of one fits has waited for 30m 0s in partition p, which has room for it.", description: *waits}
          - exp_labels: {severity: warning, headroom_partition: home, headroom_queue: at home}
            exp_annotations: {summary: "Work of at home has waited for 30m 0s in partition home, which has room for it.", description: *waits}
      - {alertname: HeadroomWorkWaitsWhileFree, eval_time: 23m}

  - input_series:
      - {series: 'headroom_cluster_capacity{headroom_partition="gpu", headroom_resource_type="cpu"}', values: 95x40}
      - {series: 'headroom_cluster_unavailable{headroom_partition="gpu", headroom_resource_type="cpu"}', values: 5x40}
      - {series: 'headroom_cluster_capacity{headroom_partition="gpu", headroom_resource_type="gpu"}', values: 6x35 8x5}
      - {series: 'headroom_cluster_unavailable{headroom_partition="gpu", headroom_resource_type="gpu"}', values: 2x35 0x5}
      - {series: 'headroom_cluster_capacity{headroom_partition="all down", headroom_resource_type="cpu"}', values: 0x35 8x5}
      - {series: 'headroom_cluster_unavailable{headroom_partition="all down", headroom_resource_type="cpu"}', values: 8x35 0x5}
      - {series: 'headroom_cluster_capacity{headroom_partition="one of many", headroom_resource_type="cpu"}', values: 91x40}
      - {series: 'headroom_cluster_unavailable{headroom_partition="one of many", headroom_resource_type="cpu"}', values: 9x40}
      - {series: 'headroom_cluster_capacity{headroom_partition="one of many", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_cluster_unavailable{headroom_partition="one of many", headroom_resource_type="gpu"}', values: 0x40}
      - {series: 'headroom_cluster_capacity{headroom_partition="rebooted", headroom_resource_type="cpu"}', values: 4x20 8x20}
      - {series: 'headroom_cluster_unavailable{headroom_partition="rebooted", headroom_resource_type="cpu"}', values: 4x20 0x20}
    alert_rule_test:
      - {alertname: HeadroomCapacityUnavailable, eval_time: 29m}
      - alertname: HeadroomCapacityUnavailable
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning, headroom_partition: gpu}
            exp_annotations:
              summary: Partition gpu has lost 25% of a resource type to drained or down nodes.
              description: &lost headroom_cluster_nodes has their states. Repair and resume them, or remove them from the cluster.
          - exp_labels: {severity: warning, headroom_partition: all down}
            exp_annotations: {summary: Partition all down has lost 100% of a resource type to drained or down nodes., description: *lost}
      - {alertname: HeadroomCapacityUnavailable, eval_time: 37m}

  # The clusters whose names start with old do not say why cycles end.
  - input_series:
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="stopped", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0+2x45}
      - {series: 'headroom_dispatcher_cycle_exits_total{headroom_cluster_name="stopped", headroom_dispatcher_name="backfill", headroom_exit_reason="end_of_job_queue"}', values: 7x35 8+1x9}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="stopped", headroom_dispatcher_name="backfill"}', values: 900x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="stopped", headroom_dispatcher_name="backfill"}', values: 2000x45}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="at times", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0+2x45}
      - {series: 'headroom_dispatcher_cycle_exits_total{headroom_cluster_name="at times", headroom_dispatcher_name="backfill", headroom_exit_reason="end_of_job_queue"}', values: 0x8 1x8 2x8 3x8 4x9}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="at times", headroom_dispatcher_name="backfill"}', values: 900x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="at times", headroom_dispatcher_name="backfill"}', values: 500x45}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="nothing waits", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 9x45}
      - {series: 'headroom_dispatcher_cycle_exits_total{headroom_cluster_name="nothing waits", headroom_dispatcher_name="backfill", headroom_exit_reason="end_of_job_queue"}', values: 0x45}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="nothing waits", headroom_dispatcher_name="backfill"}', values: 900x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="nothing waits", headroom_dispatcher_name="backfill"}', values: 500x45}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="old stopped", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0+2x45}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="old stopped", headroom_dispatcher_name="backfill"}', values: 900x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="old stopped", headroom_dispatcher_name="backfill"}', values: 500x35 900x9}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="old whole", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0+2x45}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="old whole", headroom_dispatcher_name="backfill"}', values: 14x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="old whole", headroom_dispatcher_name="backfill"}', values: 51x45}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="old limited", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0+2x45}
      - {series: 'headroom_dispatcher_cycle_queued{headroom_cluster_name="old limited", headroom_dispatcher_name="backfill"}', values: 900x45}
      - {series: 'headroom_dispatcher_cycle_depth{headroom_cluster_name="old limited", headroom_dispatcher_name="backfill"}', values: 500x45}
      - {series: 'headroom_queue_waiting{headroom_cluster_name="old limited", headroom_queue="a", headroom_partition="p", headroom_wait_reason="AssocGrpCpuLimit"}', values: 400x45}
      - {series: 'headroom_queue_waiting{headroom_cluster_name="old stopped", headroom_queue="a", headroom_partition="p", headroom_wait_reason="AssocGrpCpuLimit"}', values: 3x45}
    alert_rule_test:
      - {alertname: HeadroomBackfillIncomplete, eval_time: 29m}
      - alertname: HeadroomBackfillIncomplete
        eval_time: 33m
        exp_alerts:
          - exp_labels: {severity: warning, headroom_cluster_name: stopped, headroom_dispatcher_name: backfill}
            exp_annotations:
              summary: Backfill on stopped does not reach the end of its queue.
              description: &backfill Jobs far down the queue are never tried. headroom_dispatcher_cycle_exits_total names the setting that stops it.
          - exp_labels: {severity: warning, headroom_cluster_name: old stopped, headroom_dispatcher_name: backfill}
            exp_annotations: {summary: Backfill on old stopped does not reach the end of its queue., description: *backfill}
      - {alertname: HeadroomBackfillIncomplete, eval_time: 38m}

  # A cycle of slow ends every 15 minutes.
  - input_series:
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="slow", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0x14 1x14 2x14 3x14}
      - {series: 'headroom_dispatcher_cycle_exits_total{headroom_cluster_name="slow", headroom_dispatcher_name="backfill", headroom_exit_reason="end_of_job_queue"}', values: 0x59}
      - {series: 'headroom_dispatcher_events_total{headroom_cluster_name="once", headroom_dispatcher_name="backfill", headroom_event_type="cycle"}', values: 0x14 1x44}
      - {series: 'headroom_dispatcher_cycle_exits_total{headroom_cluster_name="once", headroom_dispatcher_name="backfill", headroom_exit_reason="end_of_job_queue"}', values: 0x59}
    alert_rule_test:
      - alertname: HeadroomBackfillIncomplete
        eval_time: 47m
        exp_alerts:
          - exp_labels: {severity: warning, headroom_cluster_name: slow, headroom_dispatcher_name: backfill}
            exp_annotations: {summary: Backfill on slow does not reach the end of its queue., description: *backfill}

  - input_series:
      - series: 'headroom_collector_export_status{instance="down", headroom_collector_component="otlp_http", headroom_export_signal="metrics", headroom_export_state="failing", headroom_export_remedy="a"}'
        values: 1x2 stale
      - series: 'headroom_collector_export_status{instance="down", headroom_collector_component="otlp_http", headroom_export_signal="metrics", headroom_export_state="failing", headroom_export_remedy="b"}'
        values: _x3 1x5 stale
      - {series: 'headroom_collector_export_status{instance="blip", headroom_export_state="failing"}', values: 1x2 stale}
      - {series: 'headroom_collector_export_status{instance="no logs", headroom_export_state="unavailable"}', values: 1x10}
    alert_rule_test:
      - {alertname: HeadroomExportFailing, eval_time: 4m}
      - alertname: HeadroomExportFailing
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, instance: down, headroom_collector_component: otlp_http, headroom_export_signal: metrics, headroom_export_state: failing}
            exp_annotations:
              summary: The collector at down cannot export metrics by otlp_http.
              description: Its status page has the remedy, and so has the label headroom_export_remedy of headroom_collector_export_status.
      - {alertname: HeadroomExportFailing, eval_time: 10m}

  - input_series:
      - {series: 'headroom_collector_dropped_total{instance="once", headroom_drop_reason="refused"}', values: _x3 900x8 stale _x7 900x10}
      - {series: 'headroom_collector_dropped_total{instance="full", headroom_collector_component="status", headroom_drop_reason="containers"}', values: 5+5x12 65x15}
      - {series: 'headroom_collector_dropped_total{instance="blip", headroom_drop_reason="too_large"}', values: 5x25}
      - {series: 'headroom_collector_dropped_total{instance="large", headroom_drop_reason="oversize"}', values: _x24 1x2}
    alert_rule_test:
      - {alertname: HeadroomSumsIncomplete, eval_time: 2m}
      - alertname: HeadroomSumsIncomplete
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: once, headroom_drop_reason: refused}
            exp_annotations:
              summary: The collector at once has left out hosts' figures (refused), so its sums are too low.
              description: Its status page says why. If it is short of memory or CPU, give it more, or have the hosts send only sums.
      - {alertname: HeadroomSumsIncomplete, eval_time: 9m}
      - {alertname: HeadroomSumsIncomplete, eval_time: 22m}
      - alertname: HeadroomSumsIncomplete
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical, instance: large, headroom_drop_reason: oversize}
            exp_annotations:
              summary: The collector at large has left out hosts' figures (oversize), so its sums are too low.
              description: Its status page says why. If it is short of memory or CPU, give it more, or have the hosts send only sums.
      - {alertname: HeadroomSeriesDropped, eval_time: 9m}
      - alertname: HeadroomSeriesDropped
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, instance: full, headroom_collector_component: status, headroom_drop_reason: containers}
            exp_annotations: {summary: status at full keeps dropping data (containers)., description: Its log and its status page say why.}
      - {alertname: HeadroomSeriesDropped, eval_time: 20m}
