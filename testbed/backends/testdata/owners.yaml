# One sample a minute. Each counter starts at 0, and stands still before it ends.
rule_files: [../../../deploy/prometheus/rules.yaml]
evaluation_interval: 4m
tests:
  - name: idle time adds up over hosts and restarts, and leaves out what cannot be compared
    interval: 1m
    input_series:
      # alice's collector on b restarts, and then counts more than it had before.
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="a", user_name="alice"}', values: 0 0 600x6}
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="b", user_name="alice"}', values: 0 0 100 100 0 0 300x2}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="a", user_name="alice", headroom_allocation_state="known"}', values: 0 0 200x6}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="b", user_name="alice", headroom_allocation_state="known"}', values: 0 0 20 20 0 0 30x2}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="b", user_name="alice", headroom_allocation_state="unknown"}', values: 0 0 5000x6}
      # Most of bob's grants were on a host that could not measure them.
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="a", user_name="bob"}', values: 0 0 400x6}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="a", user_name="bob", headroom_allocation_state="known"}', values: 0 0 300x6}
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="c", user_name="bob"}', values: 0 0 9000x6}
      - {series: 'headroom_owner_unmeasured_time_seconds_total{host_name="c", user_name="bob"}', values: 0 0 9000x6}
      # carol uses more than she asked for, and nothing of dave's was measured.
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="a", user_name="carol"}', values: 0 0 100x6}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="a", user_name="carol", headroom_allocation_state="known"}', values: 0 0 250x6}
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="c", user_name="dave"}', values: 0 0 700x6}
      - {series: 'headroom_owner_unmeasured_time_seconds_total{host_name="c", user_name="dave"}', values: 0 0 700x6}
      # The owners past a limit stay apart from the containers that have no owner.
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="a", otel_metric_overflow="true"}', values: 0 0 80x6}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="a", otel_metric_overflow="true", headroom_allocation_state="known"}', values: 0 0 40x6}
      - {series: 'headroom_owner_allocated_time_seconds_total{host_name="a"}', values: 0 0 10x6}
      - {series: 'headroom_owner_used_time_seconds_total{host_name="a", headroom_allocation_state="known"}', values: 0x8}
    promql_expr_test:
      - expr: round(owner:headroom_owner_idle_time_seconds:increase1w)
        eval_time: 8m
        exp_samples:
          - {labels: '{user_name="alice"}', value: 750}
          - {labels: '{user_name="bob"}', value: 100}
          - {labels: '{user_name="carol"}', value: 0}
          - {labels: '{otel_metric_overflow="true"}', value: 40}
          - {labels: '{}', value: 10}
      - expr: round(100 * owner:headroom_owner_idle:ratio1w)
        eval_time: 8m
        exp_samples:
          - {labels: '{user_name="alice"}', value: 75}
          - {labels: '{user_name="bob"}', value: 25}
          - {labels: '{user_name="carol"}', value: 0}
          - {labels: '{otel_metric_overflow="true"}', value: 50}
          - {labels: '{}', value: 100}
