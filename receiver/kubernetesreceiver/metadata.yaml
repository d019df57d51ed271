type: kubernetes
display_name: Kubernetes Receiver
description: Reports a Kubernetes cluster's node pools and namespaces, Kueue's queues and the scheduler's busy time.

status:
  class: receiver
  stability:
    alpha: [metrics]

resource_attributes:
  headroom.cluster.name:
    description: The `cluster` setting, or else the kubeconfig's name for the cluster.
    type: string
    enabled: true
  headroom.scheduler.name:
    description: The kind of scheduler, which is kubernetes or kueue. Their series are never to be added.
    type: string
    enabled: true

attributes:
  headroom.dispatcher.name:
    description: The scheduling loop, which is scheduler.
    type: string
    requirement_level: required
  headroom.event.type:
    description: What the loop handles, which is cycle.
    type: string
    requirement_level: required
  headroom.node.state:
    description: One of ready, cordoned, not_ready and unknown.
    type: string
    requirement_level: required
  headroom.partition:
    description: The node pool or Kueue's flavor, or * for what is tied to none.
    type: string
    requirement_level: required
  headroom.queue:
    description: The namespace, or Kueue's ClusterQueue.
    type: string
    requirement_level: required
  headroom.resource.type:
    description: One of cpu, memory (bytes), gpu (whole cards), or Kubernetes' name of another resource.
    type: string
    requirement_level: required
  headroom.source.name:
    description: The source of readings, which is kubernetes, kube_scheduler or kueue.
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
    description: The reason in the pod's or workload's condition, such as Unschedulable. Absent until a scheduler has tried it.
    type: string
    requirement_level: conditionally_required

metrics:
  headroom.cluster.allocated:
    enabled: true
    stability: alpha
    description: What the pods that are bound to the pool's nodes request, until they finish.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.cluster.capacity:
    enabled: true
    stability: alpha
    description: The allocatable of the pool's nodes. A node that takes no work adds only what its pods hold.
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
    description: The pool's nodes, by state.
    unit: "{node}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.node.state]
  headroom.cluster.unavailable:
    enabled: true
    stability: alpha
    description: What nodes that are cordoned or not ready cannot offer.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.dispatcher.busy.time:
    enabled: true
    stability: alpha
    description: Wall time spent finding a node for a pod, or pods to preempt.
    unit: s
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.event.type]
  headroom.dispatcher.events:
    enabled: true
    stability: alpha
    description: Attempts to find a node for a pod.
    unit: "{event}"
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name, headroom.event.type]
  headroom.dispatcher.queue.size:
    enabled: true
    stability: alpha
    description: The pods in the scheduler's active queue.
    unit: "{event}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.dispatcher.name]
  headroom.dispatcher.utilization:
    enabled: true
    stability: alpha
    description: The share of the last minute that the scheduler was busy.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.dispatcher.name]
  headroom.queue.allocated:
    enabled: true
    stability: alpha
    description: What a namespace's bound pods request, or what a ClusterQueue's admitted workloads hold.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.guaranteed:
    enabled: true
    stability: alpha
    description: A ClusterQueue's nominal quota.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.limit:
    enabled: true
    stability: alpha
    description: The least of a namespace's quotas on requests, or the most that a ClusterQueue may hold.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.pending:
    enabled: true
    stability: alpha
    description: What the waiting pods or workloads request.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.reserved:
    enabled: true
    stability: alpha
    description: Quota that a ClusterQueue holds for workloads that are not admitted yet.
    unit: "{resource}"
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.resource.type]
  headroom.queue.used_capacity:
    enabled: true
    stability: alpha
    description: The largest share of a nominal quota that a ClusterQueue holds. Above 1, it borrows.
    unit: "1"
    gauge: {value_type: double}
    attributes: [headroom.queue, headroom.partition]
  headroom.queue.waiting:
    enabled: true
    stability: alpha
    description: The pods or workloads that wait, by reason. Gated pods are left out.
    unit: "{request}"
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.queue, headroom.partition, headroom.wait.reason]
  headroom.queue.waiting.age:
    enabled: true
    stability: alpha
    description: For how long the oldest of them has been eligible to start.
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
    kubeconfig: testdata/absent # so that the lifecycle test reaches no cluster
    initial_delay: 1h
