# Hosts of 4 CPUs whose jobs name other partitions than their own.
rule_files: [../../../deploy/prometheus/rules.yaml]
evaluation_interval: 30s
tests:
  - name: jobs fill their host's partition, whether or not one names it, and not the partition of other hosts
    input_series:
      - {series: 'headroom_node_capacity{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 0.5x2}
      - {series: 'headroom_node_containers{host_name="a", headroom_partition="batch", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="a", headroom_partition="debug", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_capacity{host_name="b", headroom_partition="default", headroom_node_partition="default"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="b", headroom_partition="default", headroom_node_partition="default"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_used{host_name="b", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_utilization_ratio{host_name="b", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_containers{host_name="b", headroom_partition="default", headroom_node_partition="default", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="batch", headroom_node_partition="default"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="b", headroom_partition="batch", headroom_node_partition="default"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="b", headroom_partition="batch", headroom_node_partition="default"}', values: 0.5x2}
      - {series: 'headroom_node_containers{host_name="b", headroom_partition="batch", headroom_node_partition="default", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="b", headroom_partition="debug", headroom_node_partition="default"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="b", headroom_partition="debug", headroom_node_partition="default"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="b", headroom_partition="debug", headroom_node_partition="default"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="b", headroom_partition="debug", headroom_node_partition="default", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_capacity{host_name="c", headroom_partition="debug", headroom_node_partition="debug"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="c", headroom_partition="debug", headroom_node_partition="debug"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="c", headroom_partition="debug", headroom_node_partition="debug"}', values: 1x2}
      - {series: 'headroom_node_used{host_name="c", headroom_partition="debug", headroom_node_partition="debug"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="c", headroom_partition="debug", headroom_node_partition="debug"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="c", headroom_partition="debug", headroom_node_partition="debug", headroom_allocation_state="unknown"}', values: 0x2}
    promql_expr_test:
      - expr: host:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{host_name="a", headroom_partition="batch"}', value: 1}
          - {labels: '{host_name="b", headroom_partition="default"}', value: 1}
          - {labels: '{host_name="c", headroom_partition="debug"}', value: 0.25}
      - expr: host:headroom_node_used:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{host_name="a", headroom_partition="batch"}', value: 0.75}
          - {labels: '{host_name="b", headroom_partition="default"}', value: 0.75}
          - {labels: '{host_name="c", headroom_partition="debug"}', value: 0.25}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 1}
          - {labels: '{headroom_partition="default"}', value: 1}
          - {labels: '{headroom_partition="debug"}', value: 0.25}
      - expr: partition:headroom_node_used:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.75}
          - {labels: '{headroom_partition="default"}', value: 0.75}
          - {labels: '{headroom_partition="debug"}', value: 0.25}
      - expr: home_partition:headroom_node_allocated:sum + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 4}
          - {labels: '{headroom_partition="default"}', value: 4}
          - {labels: '{headroom_partition="debug"}', value: 1}
      - expr: home_partition:headroom_node_used:sum + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 3}
          - {labels: '{headroom_partition="default"}', value: 3}
          - {labels: '{headroom_partition="debug"}', value: 1}
      - expr: partition:headroom_node_allocated:sum + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 4}
          - {labels: '{headroom_partition="default"}', value: 0}
          - {labels: '{headroom_partition="debug"}', value: 5}
      - expr: partition:headroom_node_used:sum + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 4}
          - {labels: '{headroom_partition="default"}', value: 0}
          - {labels: '{headroom_partition="debug"}', value: 3}

  - name: a host that sends no headroom_node_partition counts like one that does
    input_series:
      - {series: 'headroom_node_capacity{host_name="without", headroom_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="without", headroom_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="without", headroom_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="without", headroom_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="without", headroom_partition="batch"}', values: 0.5x2}
      - {series: 'headroom_node_containers{host_name="without", headroom_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="without", headroom_partition="debug"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="without", headroom_partition="debug"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="without", headroom_partition="debug"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="without", headroom_partition="debug", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_capacity{host_name="with", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="with", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="with", headroom_partition="batch", headroom_node_partition="batch"}', values: 0x2}
      - {series: 'headroom_node_used{host_name="with", headroom_partition="batch", headroom_node_partition="batch"}', values: 0x2}
      - {series: 'headroom_node_utilization_ratio{host_name="with", headroom_partition="batch", headroom_node_partition="batch"}', values: 0x2}
      - {series: 'headroom_node_containers{host_name="with", headroom_partition="batch", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="with", headroom_partition="debug", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="with", headroom_partition="debug", headroom_node_partition="batch"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="with", headroom_partition="debug", headroom_node_partition="batch"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="with", headroom_partition="debug", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
    promql_expr_test:
      - expr: host:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{host_name="without", headroom_partition="batch"}', value: 1}
          - {labels: '{host_name="with", headroom_partition="batch"}', value: 0.5}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.75}
      - expr: partition:headroom_node_used:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.5}

  - name: unknown grants count against the host's partition, and unmeasured jobs take their host out of the used share
    input_series:
      - {series: 'headroom_node_capacity{host_name="some", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="some", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="some", headroom_partition="batch", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_used{host_name="some", headroom_partition="batch", headroom_node_partition="batch"}', values: 2x2}
      - {series: 'headroom_node_utilization_ratio{host_name="some", headroom_partition="batch", headroom_node_partition="batch"}', values: 0.5x2}
      - {series: 'headroom_node_containers{host_name="some", headroom_partition="batch", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_containers{host_name="some", headroom_partition="debug", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 2x2}
      - {series: 'headroom_node_capacity{host_name="known", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="known", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="known", headroom_partition="batch", headroom_node_partition="batch"}', values: 1x2}
      - {series: 'headroom_node_used{host_name="known", headroom_partition="batch", headroom_node_partition="batch"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="known", headroom_partition="batch", headroom_node_partition="batch"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="known", headroom_partition="batch", headroom_node_partition="batch", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_capacity{host_name="none", headroom_partition="default", headroom_node_partition="default"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="none", headroom_partition="default", headroom_node_partition="default"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="none", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_used{host_name="none", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_utilization_ratio{host_name="none", headroom_partition="default", headroom_node_partition="default"}', values: 0x2}
      - {series: 'headroom_node_containers{host_name="none", headroom_partition="default", headroom_node_partition="default", headroom_allocation_state="unknown"}', values: 0x2}
      - {series: 'headroom_node_used{host_name="none", headroom_partition="debug", headroom_node_partition="default"}', values: 1x2}
      - {series: 'headroom_node_utilization_ratio{host_name="none", headroom_partition="debug", headroom_node_partition="default"}', values: 0.25x2}
      - {series: 'headroom_node_containers{host_name="none", headroom_partition="debug", headroom_node_partition="default", headroom_allocation_state="unknown"}', values: 3x2}
    promql_expr_test:
      - expr: sum without (headroom_allocation_state) (home_partition:headroom_node_containers:sum)
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 2}
          - {labels: '{headroom_partition="default"}', value: 3}
      - expr: sum without (headroom_allocation_state) (partition:headroom_node_containers:sum)
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0}
          - {labels: '{headroom_partition="default"}', value: 0}
          - {labels: '{headroom_partition="debug"}', value: 5}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.375}
      - expr: host:headroom_node_used:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{host_name="known", headroom_partition="batch"}', value: 0.25}
          - {labels: '{host_name="none", headroom_partition="default"}', value: 0.25}
      - expr: partition:headroom_node_used:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.25}
          - {labels: '{headroom_partition="default"}', value: 0.25}

  - name: a host that starts to send headroom_node_partition counts once
    input_series:
      - {series: 'headroom_node_capacity{host_name="a", headroom_partition="batch"}', values: 4x1}
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="batch"}', values: 4x1}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="batch"}', values: 1x1}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="batch"}', values: 1x1}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="batch"}', values: 0.25x1}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="debug"}', values: 1x1}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="debug"}', values: 1x1}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="debug"}', values: 0.25x1}
      - {series: 'headroom_node_capacity{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: _ _ 4x1}
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: _ _ 4x1}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: _ _ 1x1}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: _ _ 1x1}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: _ _ 0.25x1}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: _ _ 1x1}
      - {series: 'headroom_node_used{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: _ _ 1x1}
      - {series: 'headroom_node_utilization_ratio{host_name="a", headroom_partition="debug", headroom_node_partition="batch"}', values: _ _ 0.25x1}
    promql_expr_test:
      - expr: partition:headroom_node_capacity:sum + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 4}
      - expr: partition:headroom_node_allocated:sum + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 1}
          - {labels: '{headroom_partition="debug"}', value: 1}
      - expr: home_partition:headroom_node_allocated:sum + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 2}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.5}
      - expr: partition:headroom_node_used:ratio + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.5}

  - name: a host that changes partition is in both for 90 s, with its own share in each
    input_series:
      - {series: 'headroom_node_capacity{host_name="with", headroom_partition="old", headroom_node_partition="old"}', values: 4x1}
      - {series: 'headroom_node_allocatable{host_name="with", headroom_partition="old", headroom_node_partition="old"}', values: 4x1}
      - {series: 'headroom_node_allocated{host_name="with", headroom_partition="old", headroom_node_partition="old"}', values: 1x1}
      - {series: 'headroom_node_capacity{host_name="with", headroom_partition="new", headroom_node_partition="new"}', values: _ _ 4x3}
      - {series: 'headroom_node_allocatable{host_name="with", headroom_partition="new", headroom_node_partition="new"}', values: _ _ 4x3}
      - {series: 'headroom_node_allocated{host_name="with", headroom_partition="new", headroom_node_partition="new"}', values: _ _ 1x3}
      - {series: 'headroom_node_capacity{host_name="without", headroom_partition="old"}', values: 4x1}
      - {series: 'headroom_node_allocatable{host_name="without", headroom_partition="old"}', values: 4x1}
      - {series: 'headroom_node_allocated{host_name="without", headroom_partition="old"}', values: 1x1}
      - {series: 'headroom_node_capacity{host_name="without", headroom_partition="new"}', values: _ _ 4x3}
      - {series: 'headroom_node_allocatable{host_name="without", headroom_partition="new"}', values: _ _ 4x3}
      - {series: 'headroom_node_allocated{host_name="without", headroom_partition="new"}', values: _ _ 1x3}
    promql_expr_test:
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m30s
        exp_samples:
          - {labels: '{headroom_partition="old"}', value: 0.25}
          - {labels: '{headroom_partition="new"}', value: 0.25}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 3m
        exp_samples:
          - {labels: '{headroom_partition="new"}', value: 0.25}

  - name: a host that offers nothing has no share, and its grants count in its partition's
    input_series:
      - {series: 'headroom_node_allocatable{host_name="drained", headroom_partition="batch", headroom_node_partition="batch"}', values: 0x2}
      - {series: 'headroom_node_allocated{host_name="drained", headroom_partition="debug", headroom_node_partition="batch"}', values: 1x2}
      - {series: 'headroom_node_capacity{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocatable{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 4x2}
      - {series: 'headroom_node_allocated{host_name="a", headroom_partition="batch", headroom_node_partition="batch"}', values: 1x2}
    promql_expr_test:
      - expr: host:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{host_name="a", headroom_partition="batch"}', value: 0.25}
      - expr: partition:headroom_node_allocated:ratio + 0
        eval_time: 1m
        exp_samples:
          - {labels: '{headroom_partition="batch"}', value: 0.5}
