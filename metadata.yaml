type: headroom
display_name: Headroom Receiver
description: Reports a host's containers and GPUs, by resource type and partition.

status:
  class: receiver
  stability:
    alpha: [metrics, logs]

resource_attributes:
  container.id:
    description: The runtime's id for the container.
    type: string
    enabled: true
  container.image.name:
    description: The image the container runs, with its tag unless containers.bare_image_name is set.
    type: string
    enabled: true
  container.image.tags:
    description: The tag that the image was named by, if any.
    type: slice
    enabled: true
  container.name:
    description: The runtime's name for the container.
    type: string
    enabled: true
  container.runtime.name:
    description: The system that started the container, such as docker, kubernetes or slurm.
    type: string
    enabled: true
  headroom.cluster.name:
    description: The `cluster` setting, if there is one.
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
  cpu.mode:
    description: Whether the time was spent in the program or in the kernel.
    type: string
    requirement_level: required
    enum: [user, system]
  disk.io.direction:
    description: The direction.
    type: string
    requirement_level: required
    enum: [read, write]
  error.type:
    description: Whether the error was corrected. AMD calls an uncorrectable error deferred while nothing has read the data.
    type: string
    requirement_level: required
    enum: [corrected, uncorrected, deferred]
  headroom.allocation.state:
    description: Whether the container's grant of this resource type is known.
    type: string
    requirement_level: required
    enum: [known, unknown]
  headroom.gpu.clock.domain:
    description: The clock.
    type: string
    requirement_level: required
    enum: [sm, memory]
  headroom.gpu.compute_partition:
    description: The compute partition mode of an AMD card that has one, such as SPX or CPX.
    type: string
    requirement_level: conditionally_required
  headroom.gpu.index:
    description: The card's number among its vendor's, as nvidia-smi shows it, or for AMD in the order of the bus.
    type: int
    requirement_level: required
  headroom.gpu.mig.profile:
    description: A MIG instance's profile, such as 1g.10gb.
    type: string
    requirement_level: conditionally_required
  headroom.gpu.minor:
    description: The N of an NVIDIA card's /dev/nvidiaN.
    type: int
    requirement_level: conditionally_required
  headroom.gpu.pci.address:
    description: The card's PCI address, such as 0000:3b:00.0.
    type: string
    requirement_level: conditionally_required
  headroom.gpu.throttle.reason:
    description: What held the clocks down.
    type: string
    requirement_level: required
    enum: [power_cap, sync_boost, sw_thermal, hw_thermal, power_brake]
  headroom.gpu.xid:
    description: The Xid's code.
    type: int
    requirement_level: required
  headroom.job.account:
    description: The account that the owner's jobs are charged to.
    type: string
    requirement_level: conditionally_required
  headroom.node.partition:
    description: The host's own partition. It differs from headroom.partition for a job that runs under another.
    type: string
    requirement_level: recommended
  headroom.partition:
    description: A YARN node label, a Slurm partition or a node pool.
    type: string
    requirement_level: required
  headroom.pressure.kind:
    description: Whether some of the container's tasks were stalled, or all of them at once.
    type: string
    requirement_level: required
    enum: [some, full]
  headroom.queue:
    description: The queue that the owner's containers are charged to.
    type: string
    requirement_level: conditionally_required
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
  hw.driver_version:
    description: The driver's version.
    type: string
    requirement_level: conditionally_required
  hw.firmware_version:
    description: The card's VBIOS version.
    type: string
    requirement_level: conditionally_required
  hw.gpu.task:
    description: The engine.
    type: string
    requirement_level: required
    enum: [general, encoder, decoder]
  hw.id:
    description: The UUID of an NVIDIA card or MIG instance. An AMD card's unique id or else its PCI address, with /N for a compute partition.
    type: string
    requirement_level: required
  hw.model:
    description: The card's product name.
    type: string
    requirement_level: conditionally_required
  hw.parent:
    description: The hw.id of the card that a MIG instance or compute partition is part of.
    type: string
    requirement_level: conditionally_required
  hw.sensor_location:
    description: Where the temperature is measured.
    type: string
    requirement_level: required
    enum: [gpu, memory]
  hw.serial_number:
    description: The card's serial number.
    type: string
    requirement_level: conditionally_required
  hw.state:
    description: A state that the device is in (1), or is not (0).
    type: string
    requirement_level: required
    enum: [ok, degraded, failed]
  hw.type:
    description: The kind of hardware.
    type: string
    requirement_level: required
    enum: [gpu]
  hw.vendor:
    description: The card's maker, NVIDIA or AMD.
    type: string
    requirement_level: conditionally_required
  k8s.namespace.name:
    description: The namespace of the owner's pods.
    type: string
    requirement_level: conditionally_required
  network.interface.name:
    description: The interface, as it is named inside the network namespace.
    type: string
    requirement_level: required
  network.io.direction:
    description: The direction, seen from the container or the GPU.
    type: string
    requirement_level: required
    enum: [receive, transmit]
  otel.metric.overflow:
    description: True on the series that stands for all owners past owners.limit.
    type: bool
    requirement_level: conditionally_required
  system.device:
    description: The kernel's name for a block device, such as sda or dm-0.
    type: string
    requirement_level: required
  user.name:
    description: The owner's user.
    type: string
    requirement_level: conditionally_required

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
  container.disk.io:
    enabled: true
    description: Bytes read and written.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [system.device, disk.io.direction]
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
  container.network.io:
    enabled: true
    description: Bytes received and sent.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [network.interface.name, network.io.direction]
  headroom.container.allocated:
    enabled: true
    description: What the scheduler granted.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.resource.type]
  headroom.container.cpu.mode.time:
    enabled: true
    description: CPU time used, by mode.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [cpu.mode]
  headroom.container.cpu.periods:
    enabled: true
    description: Periods of its CPU quota in which it ran.
    unit: "{period}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
  headroom.container.cpu.throttled.periods:
    enabled: true
    description: Periods in which it used up its CPU quota.
    unit: "{period}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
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
  headroom.container.disk.operations:
    enabled: true
    description: Reads and writes.
    unit: "{operation}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [system.device, disk.io.direction]
  headroom.container.gpu.memory.usage:
    enabled: true
    description: GPU memory that the container's processes hold.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.container.gpu.utilization:
    enabled: true
    description: The container's part of the device's utilization since the last scrape.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.container.limit:
    enabled: true
    description: The tightest of own and ancestors' limits.
    unit: "{resource}"
    stability: alpha
    gauge: {value_type: double}
    attributes: [headroom.resource.type]
  headroom.container.memory.cache:
    enabled: true
    description: Page cache, tmpfs included.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  headroom.container.memory.peak:
    enabled: true
    description: The most memory it has used.
    unit: "By"
    stability: alpha
    gauge: {value_type: int}
  headroom.container.memory.swap:
    enabled: true
    description: Swap in use.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  headroom.container.network.errors:
    enabled: true
    description: Packets with errors.
    unit: "{error}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [network.interface.name, network.io.direction]
  headroom.container.network.packet.count:
    enabled: true
    description: Packets received and sent.
    unit: "{packet}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [network.interface.name, network.io.direction]
  headroom.container.network.packet.dropped:
    enabled: true
    description: Packets dropped.
    unit: "{packet}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [network.interface.name, network.io.direction]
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
  headroom.container.processes:
    enabled: true
    description: Processes, not threads.
    unit: "{process}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
  headroom.gpu.clock.frequency:
    enabled: true
    description: Present clock frequency.
    unit: "Hz"
    stability: alpha
    gauge: {value_type: int}
    attributes: [hw.id, headroom.gpu.clock.domain, hw.vendor, hw.model]
  headroom.gpu.info:
    enabled: true
    description: 1 for each card, MIG instance and compute partition, with all that identifies it.
    unit: "{device}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.vendor, headroom.gpu.index, hw.model, headroom.gpu.compute_partition, hw.parent, headroom.gpu.mig.profile, hw.serial_number, hw.driver_version, hw.firmware_version, headroom.gpu.minor, headroom.gpu.pci.address]
  headroom.gpu.memory.bandwidth.utilization:
    enabled: true
    description: Share of peak memory bandwidth used since the last scrape. Hopper and later.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.gpu.memory.busy:
    enabled: false
    description: Share of the time since the last scrape in which memory was read or written.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model]
  headroom.gpu.memory.reserved:
    enabled: false
    description: Memory that the driver keeps for itself.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.gpu.nvlink.io:
    enabled: false
    description: Payload carried by all NVLinks since the collector attached.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, network.io.direction, hw.vendor, hw.model]
  headroom.gpu.pcie.replays:
    enabled: false
    description: PCIe packets that were sent again.
    unit: "{replay}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.vendor, hw.model]
  headroom.gpu.power.limit:
    enabled: true
    description: The power limit in force.
    unit: "W"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model]
  headroom.gpu.remapped_rows:
    enabled: true
    description: Memory rows replaced in the card's life. Ampere and later.
    unit: "{row}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, error.type, hw.vendor, hw.model]
  headroom.gpu.sm.occupancy:
    enabled: true
    description: Resident warps as a share of the most that fit, since the last scrape. Hopper and later.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.gpu.sm.utilization:
    enabled: true
    description: Share of streaming multiprocessors that were active since the last scrape. Hopper and later.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.gpu.tensor.utilization:
    enabled: true
    description: Share of the time since the last scrape in which tensor cores were active. Hopper and later.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  headroom.gpu.throttled.time:
    enabled: true
    description: Time with lowered clocks. Reasons can overlap.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, headroom.gpu.throttle.reason, hw.vendor, hw.model]
  headroom.gpu.xids:
    enabled: true
    description: Xid errors since the collector started.
    unit: "{error}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, headroom.gpu.xid, hw.vendor, hw.model]
  headroom.node.allocatable:
    enabled: true
    description: The part of the host's capacity that is offered to containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.node.allocated:
    enabled: true
    description: The sum of the containers' known grants.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.node.capacity:
    enabled: true
    description: What the host has now.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.node.containers:
    enabled: true
    description: Containers, by whether their grant of a resource type is known.
    unit: "{container}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type, headroom.allocation.state]
  headroom.node.oom_kills:
    enabled: true
    description: Processes killed for lack of memory since boot, in containers or not.
    unit: "{process}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition]
  headroom.node.system_used:
    enabled: true
    description: Measured use by everything outside containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.node.used:
    enabled: true
    description: Measured use by containers.
    unit: "{resource}"
    stability: alpha
    sum: {value_type: double, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.node.utilization:
    enabled: true
    description: Use by containers as a share of the host's capacity.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [headroom.node.partition, headroom.partition, headroom.resource.type]
  headroom.owner.allocated.time:
    enabled: true
    description: An owner's grants, times the seconds for which they were held.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type, user.name, headroom.job.account, k8s.namespace.name, headroom.queue, otel.metric.overflow]
  headroom.owner.unmeasured.time:
    enabled: true
    description: The part of an owner's allocated time for which use could not be measured, and which so is not known to be idle.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type, user.name, headroom.job.account, k8s.namespace.name, headroom.queue, otel.metric.overflow]
  headroom.owner.used.time:
    enabled: true
    description: An owner's measured use, times seconds.
    unit: "s"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [headroom.partition, headroom.resource.type, headroom.allocation.state, user.name, headroom.job.account, k8s.namespace.name, headroom.queue, otel.metric.overflow]
  headroom.source.status:
    enabled: true
    description: 1 for the present state of each source of readings.
    unit: "{source}"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [headroom.source.name, headroom.source.state, headroom.source.remedy]
  hw.energy:
    enabled: true
    description: Energy used since the driver was loaded.
    unit: "J"
    stability: alpha
    sum: {value_type: double, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type, hw.vendor, hw.model]
  hw.errors:
    enabled: true
    description: ECC errors since the driver was loaded.
    unit: "{error}"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type, error.type, hw.vendor, hw.model]
  hw.gpu.io:
    enabled: false
    description: Data carried by PCIe since the collector attached. Polls the driver twenty times a second.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: true, aggregation_temporality: cumulative}
    attributes: [hw.id, network.io.direction, hw.vendor, hw.model]
  hw.gpu.memory.limit:
    enabled: true
    description: The device's memory.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  hw.gpu.memory.usage:
    enabled: true
    description: Memory in use.
    unit: "By"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  hw.gpu.memory.utilization:
    enabled: false
    description: Memory in use as a share of the device's.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  hw.gpu.utilization:
    enabled: true
    description: Share of the time since the last scrape in which the engine was busy.
    unit: "1"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.gpu.task, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  hw.power:
    enabled: true
    description: Present power draw.
    unit: "W"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.type, hw.vendor, hw.model]
  hw.status:
    enabled: true
    description: 1 for the device's present state, and 0 for the others.
    unit: "1"
    stability: alpha
    sum: {value_type: int, monotonic: false, aggregation_temporality: cumulative}
    attributes: [hw.id, hw.type, hw.state, hw.vendor, hw.model, hw.parent, headroom.gpu.mig.profile]
  hw.temperature:
    enabled: true
    description: Present temperature.
    unit: "Cel"
    stability: alpha
    gauge: {value_type: double}
    attributes: [hw.id, hw.sensor_location, hw.vendor, hw.model]
