type: headroom
display_name: Headroom Receiver
description: Reports a host's containers and GPUs, by resource type and partition.

status:
  class: receiver
  stability:
    alpha: [metrics]

resource_attributes:
  container.id:
    description: The runtime's id for the container.
    type: string
    enabled: true
  container.image.name:
    description: The image the container runs.
    type: string
    enabled: true
  container.name:
    description: The runtime's name for the container.
    type: string
    enabled: true
  container.runtime.name:
    description: The system that started the container, such as docker, kubernetes or slurm.
    type: string
    enabled: true
  headroom.container.sandbox:
    description: True on a Kubernetes pod's sandbox (pause) container.
    type: bool
    enabled: true
  headroom.job.account:
    description: The account that the job is charged to.
    type: string
    enabled: true
  headroom.job.array_id:
    description: A Slurm array task's id as users see it, such as 2_7.
    type: string
    enabled: true
  headroom.job.id:
    description: The Slurm job, YARN application or Nomad allocation that the container belongs to.
    type: string
    enabled: true
  headroom.job.name:
    description: The job's name.
    type: string
    enabled: true
  headroom.k8s.qos_class:
    description: The pod's quality of service class.
    type: string
    enabled: true
  headroom.partition:
    description: The partition that the container or GPU counts under.
    type: string
    enabled: true
  headroom.queue:
    description: The queue that the container is charged to.
    type: string
    enabled: true
  headroom.task.name:
    description: The Nomad task's name.
    type: string
    enabled: true
  host.name:
    description: The host's name.
    type: string
    enabled: true
  k8s.container.name:
    description: The container's name in its pod.
    type: string
    enabled: true
  k8s.namespace.name:
    description: The pod's namespace.
    type: string
    enabled: true
  k8s.pod.name:
    description: The pod's name.
    type: string
    enabled: true
  k8s.pod.uid:
    description: The pod's UID.
    type: string
    enabled: true
  process.linux.cgroup:
    description: The container's cgroup path.
    type: string
    enabled: false
  user.id:
    description: The numeric id of the container's owner.
    type: string
    enabled: true
  user.name:
    description: The name of the container's owner.
    type: string
    enabled: true

attributes:
  headroom.allocation.state:
    description: Whether the container's grant of this resource type is known.
    type: string
    requirement_level: required
    enum: [known, unknown]
  headroom.partition:
    description: A YARN node label, a Slurm partition or a node pool.
    type: string
    requirement_level: required
  headroom.pressure.kind:
    description: Whether some of the container's tasks were stalled, or all of them at once.
    type: string
    requirement_level: required
    enum: [some, full]
  headroom.resource.type:
    description: cpu (logical CPUs), memory (bytes), gpu (devices), vcore, or a custom name (count). Pressure also has io.
    type: string
    requirement_level: required
  headroom.source.name:
    description: A source of readings, such as cgroup or gpu.
    type: string
    requirement_level: required
  headroom.source.remedy:
    description: What would bring the source's readings back. Empty while it is ok.
    type: string
    requirement_level: required
  headroom.source.state:
    description: Whether the source works, is not there to be read, or fails.
    type: string
    requirement_level: required
    enum: [ok, unavailable, failing]

metrics:
  container.cpu.time:
    enabled: true
    description: CPU time used.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  container.cpu.usage:
    enabled: true
    description: Busy CPUs since the last scrape.
    unit: "{cpu}"
    stability: alpha
    gauge: {value_type: double}
  container.memory.rss:
    enabled: true
    description: Anonymous memory in use.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  container.memory.usage:
    enabled: true
    description: Memory in use, page cache included.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  container.memory.working_set:
    enabled: true
    description: Memory in use, less inactive page cache.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  headroom.container.allocated:
    enabled: true
    description: What the scheduler granted.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.resource.type]
  headroom.container.cpu.throttled.time:
    enabled: true
    description: Time held back by the container's own CPU quota.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
  headroom.container.cpu.utilization:
    enabled: true
    description: Busy CPUs as a share of the host's.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
  headroom.container.cpu.vcores:
    enabled: true
    description: CPU use in the scheduler's virtual cores.
    unit: "{vcore}"
    stability: alpha
    gauge: {value_type: double}
  headroom.container.limit:
    enabled: true
    description: The tightest of own and ancestors' limits.
    unit: "{resource}"
    stability: alpha
    gauge: {value_type: double}
    attributes: [headroom.resource.type]
  headroom.container.oom_kills:
    enabled: true
    description: Processes killed for lack of memory.
    unit: "{process}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  headroom.container.pressure.time:
    enabled: true
    description: Time stalled waiting for a resource.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.resource.type, headroom.pressure.kind]
  headroom.node.allocatable:
    enabled: true
    description: The part of the host's capacity that is offered to containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.node.allocated:
    enabled: true
    description: The sum of the containers' known grants.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.node.capacity:
    enabled: true
    description: What the host has now.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.node.containers:
    enabled: true
    description: Containers, by whether their grant of a resource type is known.
    unit: "{container}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type, headroom.allocation.state]
  headroom.node.oom_kills:
    enabled: true
    description: Processes killed for lack of memory since boot, in containers or not.
    unit: "{process}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.partition]
  headroom.node.system_used:
    enabled: true
    description: Measured use by everything outside containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.node.used:
    enabled: true
    description: Measured use by containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.node.utilization:
    enabled: true
    description: Use by containers as a share of the host's capacity.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [headroom.partition, headroom.resource.type]
  headroom.source.status:
    enabled: true
    description: 1 for the present state of each source of readings.
    unit: "{source}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.source.name, headroom.source.state, headroom.source.remedy]
