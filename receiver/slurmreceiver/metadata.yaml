type: slurm
display_name: Slurm Receiver
description: Reports a Slurm cluster's partitions, accounts and schedulers, through Slurm's client commands.

status:
  class: receiver
  stability:
    alpha: [metrics]

resource_attributes:
  headroom.cluster.name:
    description: The `cluster` setting, or else Slurm's ClusterName.
    type: string
    enabled: true
  headroom.scheduler.name:
    description: The kind of scheduler, which is slurm.
    type: string
    enabled: true

attributes:
  headroom.dispatcher.name:
    description: The main or the backfill scheduler, or rpc for the handlers of remote calls.
    type: string
    requirement_level: required
  headroom.event.type:
    description: Slurm's name for the kind of call, or cycle for a scheduler.
    type: string
    requirement_level: required
  headroom.exit.reason:
    description: Why a cycle ended, such as end_of_job_queue or bf_max_job_test.
    type: string
    requirement_level: required
  headroom.node.state:
    description: The node's state in lower case, such as idle, mixed or drained.
    type: string
    requirement_level: required
  headroom.partition:
    description: The partition, or * for waiting jobs that name several.
    type: string
    requirement_level: required
  headroom.queue:
    description: The account, or (none).
    type: string
    requirement_level: required
  headroom.resource.type:
    description: One of cpu, memory (bytes), gpu, or another generic resource's name (count).
    type: string
    requirement_level: required
  headroom.source.name:
    description: The source of readings, which is slurm.
    type: string
    requirement_level: required
  headroom.source.remedy:
    description: What would bring the source's readings back. Empty while it is ok.
    type: string
    requirement_level: required
  headroom.source.state:
    description: Whether the source works, hides some figures, or fails.
    type: string
    requirement_level: required
    enum: [ok, unavailable, failing]
  headroom.wait.reason:
    description: Slurm's reason, such as Resources or Priority. Absent until a scheduler has looked at the job.
    type: string
    requirement_level: conditionally_required

metrics:
  headroom.cluster.allocated:
    enabled: true
    stability: alpha
    description: What is granted on the nodes whose home is the partition.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.cluster.capacity:
    enabled: true
    stability: alpha
    description: What the partition's nodes offer.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.cluster.largest_free:
    enabled: true
    stability: alpha
    description: The most that is free on any one node that takes work.
    unit: "{resource}"
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.cluster.nodes:
    enabled: true
    stability: alpha
    description: The partition's nodes, by state.
    unit: "{node}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.node.state]
  headroom.cluster.unavailable:
    enabled: true
    stability: alpha
    description: What drained and down nodes cannot offer.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.dispatcher.busy.time:
    enabled: true
    stability: alpha
    description: Wall time spent handling events.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.event.type]
  headroom.dispatcher.cycle.depth:
    enabled: true
    stability: alpha
    description: The jobs that the last cycle looked at, each task of an array apart.
    unit: "{job}"
    gauge: {value_type: int}
    attributes: [headroom.dispatcher.name]
  headroom.dispatcher.cycle.exits:
    enabled: true
    stability: alpha
    description: Cycles, by why they ended.
    unit: "{cycle}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.exit.reason]
  headroom.dispatcher.cycle.queued:
    enabled: true
    stability: alpha
    description: The length of the queue that the last cycle started with.
    unit: "{job}"
    gauge: {value_type: int}
    attributes: [headroom.dispatcher.name]
  headroom.dispatcher.events:
    enabled: true
    stability: alpha
    description: Events handled.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.event.type]
  headroom.dispatcher.utilization:
    enabled: true
    stability: alpha
    description: The share of the last minute that the scheduler was busy. After a long cycle, it covers ten times that cycle, up to an hour.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.dispatcher.name]
  headroom.partition.allocated:
    enabled: true
    stability: alpha
    description: What is granted on all the partition's nodes. Partitions overlap, so it is not to be summed.
    unit: "{resource}"
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.partition.capacity:
    enabled: true
    stability: alpha
    description: The size of all the partition's nodes, drained and down ones included. It is not to be summed.
    unit: "{resource}"
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.partition.largest_free:
    enabled: true
    stability: alpha
    description: The most that is free on any of the partition's nodes that takes work.
    unit: "{resource}"
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.partition.unavailable:
    enabled: true
    stability: alpha
    description: The part of the whole partition that drained and down nodes cannot offer. It is not to be summed.
    unit: "{resource}"
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.queue.allocated:
    enabled: true
    stability: alpha
    description: What the queue is granted, without reservations.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.pending:
    enabled: true
    stability: alpha
    description: What the queue is waiting for.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.waiting:
    enabled: true
    stability: alpha
    description: The jobs that wait, by reason.
    unit: "{request}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.wait.reason]
  headroom.queue.waiting.age:
    enabled: true
    stability: alpha
    description: For how long the oldest waiting job has been eligible to start.
    unit: s
    gauge: {value_type: double}
    attributes: [headroom.queue, headroom.partition]
  headroom.source.status:
    enabled: true
    stability: alpha
    description: 1 for the present state of each source of readings.
    unit: "{source}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.source.name, headroom.source.state, headroom.source.remedy]

tests:
  config:
    initial_delay: 1h # so that the lifecycle test runs no command
