rule_files: [../../../deploy/prometheus/rules.yaml]
evaluation_interval: 30s
tests:
  - name: a host that stops sending leaves the sums after 90 s, and one whose series go stale at once
    interval: 30s
    input_series:
      - {series: 'headroom_node_capacity{host_name="stays", headroom_partition="p", headroom_resource_type="cpu"}', values: 1x20}
      - {series: 'headroom_node_capacity{host_name="silent", headroom_partition="p", headroom_resource_type="cpu"}', values: 2x4}
      - {series: 'headroom_node_capacity{host_name="stale", headroom_partition="p", headroom_resource_type="cpu"}', values: 4x4 stale}
    promql_expr_test:
      - {expr: 'sum(partition:headroom_node_capacity:sum)', eval_time: 2m, exp_samples: [{value: 7}]}
      - {expr: 'sum(partition:headroom_node_capacity:sum)', eval_time: 3m, exp_samples: [{value: 3}]}
      - {expr: 'sum(partition:headroom_node_capacity:sum)', eval_time: 3m30s, exp_samples: [{value: 1}]}
      - {expr: 'sum(partition:headroom_nodes:count)', eval_time: 2m, exp_samples: [{value: 3}]}
      - {expr: 'sum(partition:headroom_nodes:count)', eval_time: 3m30s, exp_samples: [{value: 1}]}

  - name: clusters and partitions stay apart, shares stop at 1, and a share of nothing is absent
    input_series:
      - {series: 'headroom_node_allocatable{headroom_cluster_name="east", headroom_partition="p", headroom_resource_type="cpu"}', values: 8x2}
      - {series: 'headroom_node_allocated{headroom_cluster_name="east", headroom_partition="p", headroom_resource_type="cpu"}', values: 2x2}
      - {series: 'headroom_node_allocatable{headroom_cluster_name="west", headroom_partition="p", headroom_resource_type="cpu"}', values: 8x2}
      - {series: 'headroom_node_allocated{headroom_cluster_name="west", headroom_partition="p", headroom_resource_type="cpu"}', values: 12x2}
      - {series: 'headroom_node_allocatable{headroom_cluster_name="west", headroom_partition="q", headroom_resource_type="cpu"}', values: 0x2}
      - {series: 'headroom_node_allocated{headroom_cluster_name="west", headroom_partition="q", headroom_resource_type="cpu"}', values: 0x2}
      - {series: 'headroom_node_allocatable{headroom_cluster_name="west", headroom_partition="unknown", headroom_resource_type="cpu"}', values: 8x2}
    promql_expr_test:
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_cluster_name="east", headroom_partition="p", headroom_resource_type="cpu"}', value: 0.25}
          - {labels: '{headroom_cluster_name="west", headroom_partition="p", headroom_resource_type="cpu"}', value: 1}

  - name: the used share is weighted by capacity, and leaves out a host that is measured in part or not at all
    input_series:
      - {series: 'headroom_node_capacity{host_name="small", headroom_resource_type="gpu"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="small", headroom_resource_type="gpu"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="small", headroom_resource_type="gpu"}', values: 1x2}
      - {series: 'headroom_node_capacity{host_name="large", headroom_resource_type="gpu"}', values: 6x2}
      - {series: 'headroom_node_used{host_name="large", headroom_resource_type="gpu"}', values: 0x2}
      - {series: 'headroom_node_utilization_ratio{host_name="large", headroom_resource_type="gpu"}', values: 0x2}
      - {series: 'headroom_node_capacity{host_name="partly", headroom_resource_type="gpu"}', values: 8x2}
      - {series: 'headroom_node_used{host_name="partly", headroom_resource_type="gpu"}', values: 1x2}
      - {series: 'headroom_node_capacity{host_name="unmeasured", headroom_resource_type="gpu"}', values: 8x2}
    promql_expr_test:
      - {expr: 'sum(partition:headroom_node_used:ratio)', eval_time: 1m, exp_samples: [{value: 0.25}]}

  - name: a host that runs jobs of two partitions has its capacity in one
    input_series:
      - {series: 'headroom_node_capacity{host_name="n", headroom_partition="home"}', values: 8x2}
      - {series: 'headroom_node_used{host_name="n", headroom_partition="home"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="n", headroom_partition="home"}', values: 0.25x2}
      - {series: 'headroom_node_used{host_name="n", headroom_partition="guest"}', values: 4x2}
      - {series: 'headroom_node_utilization_ratio{host_name="n", headroom_partition="guest"}', values: 0.5x2}
    promql_expr_test:
      - {expr: 'partition:headroom_node_used:ratio + 0', eval_time: 1m, exp_samples: [{labels: '{headroom_partition="home"}', value: 0.75}]}
      - expr: partition:headroom_node_used:sum + 0
        eval_time: 1m
        exp_samples: [{labels: '{headroom_partition="home"}', value: 2}, {labels: '{headroom_partition="guest"}', value: 4}]

  - name: busy is wall time where there is any, and ends with its scheduler
    input_series:
      - {series: 'headroom_dispatcher_utilization_ratio{job="sdk"}', values: 0.75x2}
      - {series: 'headroom_dispatcher_cpu_utilization_ratio{job="sdk"}', values: 0.25x2}
      - {series: 'headroom_dispatcher_cpu_utilization_ratio{headroom_cluster_name="yarn"}', values: 0.5x2}
      - {series: 'headroom_cluster_capacity{job="sdk", instance="1"}', values: 8x2}
      - {series: 'headroom_cluster_allocated{job="sdk", instance="1"}', values: 2x2}
      - {series: 'headroom_cluster_capacity{job="sdk", instance="2"}', values: 0x2}
      - {series: 'headroom_cluster_allocated{job="sdk", instance="2"}', values: 2x2}
    promql_expr_test:
      - expr: dispatcher:headroom_dispatcher_busy:ratio + 0
        eval_time: 1m
        exp_samples: [{labels: '{job="sdk"}', value: 0.75}, {labels: '{headroom_cluster_name="yarn"}', value: 0.5}]
      - {expr: 'scheduler:headroom_cluster_allocated:ratio + 0', eval_time: 1m, exp_samples: [{labels: '{job="sdk", instance="1"}', value: 0.25}]}
      - {expr: 'dispatcher:headroom_dispatcher_busy:ratio or scheduler:headroom_cluster_allocated:ratio', eval_time: 4m, exp_samples: []}
