type: yarn
display_name: YARN Receiver
description: Reports a Hadoop YARN cluster's partitions, queues and scheduler, from its active ResourceManager.

status:
  class: receiver
  stability:
    alpha: [metrics]

resource_attributes:
  headroom.cluster.name:
    description: The `cluster` setting, or else the endpoints' addresses.
    type: string
    enabled: true
  headroom.scheduler.name:
    description: The kind of scheduler, which is yarn.
    type: string
    enabled: true

attributes:
  headroom.dispatcher.name:
    description: The event loop, scheduler or resourcemanager.
    type: string
    requirement_level: required
  headroom.event.type:
    description: YARN's name for the kind of event.
    type: string
    requirement_level: required
  headroom.node.state:
    description: The node's state in lower case, such as running, unhealthy or lost.
    type: string
    requirement_level: required
  headroom.partition:
    description: The node label. The default partition is named default.
    type: string
    requirement_level: required
  headroom.queue:
    description: The queue's full path.
    type: string
    requirement_level: required
  headroom.resource.type:
    description: One of memory (bytes), vcore, gpu (devices), or a custom type's name (count).
    type: string
    requirement_level: required
  headroom.source.name:
    description: The source of readings, which is yarn.
    type: string
    requirement_level: required
  headroom.source.remedy:
    description: What would bring the source's readings back. Empty while it is ok.
    type: string
    requirement_level: required
  headroom.source.state:
    description: Whether the source works or fails.
    type: string
    requirement_level: required
    enum: [ok, failing]

metrics:
  headroom.cluster.allocated:
    enabled: true
    stability: alpha
    description: What is granted in the partition, without reservations.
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
    description: The most that is free on any one running node.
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
    description: The size of the nodes that the scheduler has dropped.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.cluster.used:
    enabled: true
    stability: alpha
    description: Measured use by the containers in the partition.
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
  headroom.dispatcher.cpu.utilization:
    enabled: true
    stability: alpha
    description: The dispatcher thread's mean CPU use over the last minute.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.dispatcher.name]
  headroom.dispatcher.cpu.utilization.max:
    enabled: true
    stability: alpha
    description: The highest sample of the dispatcher thread's CPU use in the last minute.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.dispatcher.name]
  headroom.dispatcher.events:
    enabled: true
    stability: alpha
    description: Events handled.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.event.type]
  headroom.dispatcher.queue.size:
    enabled: true
    stability: alpha
    description: Events waiting to be handled.
    unit: "{event}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name]
  headroom.queue.absolute_used_capacity:
    enabled: true
    stability: alpha
    description: Allocated and reserved, as a share of the partition.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.queue, headroom.partition]
  headroom.queue.allocated:
    enabled: true
    stability: alpha
    description: What the queue is granted, without reservations.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.guaranteed:
    enabled: true
    stability: alpha
    description: What the queue is guaranteed.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.limit:
    enabled: true
    stability: alpha
    description: The most the queue may hold.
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
  headroom.queue.reserved:
    enabled: true
    stability: alpha
    description: What is set aside for the queue and not yet granted.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.used_capacity:
    enabled: true
    stability: alpha
    description: Allocated and reserved, as a share of the queue's guarantee.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.queue, headroom.partition]
  headroom.source.status:
    enabled: true
    description: 1 for the present state of each source of readings.
    unit: "{source}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.source.name, headroom.source.state, headroom.source.remedy]

tests:
  config:
    endpoints: [http://localhost:8088]
    initial_delay: 1h # so that the lifecycle test connects to nothing
