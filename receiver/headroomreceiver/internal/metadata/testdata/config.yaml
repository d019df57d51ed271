default:
all_set:
  metrics:
    container.cpu.time:
      enabled: true
    container.cpu.usage:
      enabled: true
    container.disk.io:
      enabled: true
    container.memory.rss:
      enabled: true
    container.memory.usage:
      enabled: true
    container.memory.working_set:
      enabled: true
    container.network.io:
      enabled: true
    headroom.container.allocated:
      enabled: true
    headroom.container.cpu.mode.time:
      enabled: true
    headroom.container.cpu.periods:
      enabled: true
    headroom.container.cpu.throttled.periods:
      enabled: true
    headroom.container.cpu.throttled.time:
      enabled: true
    headroom.container.cpu.utilization:
      enabled: true
    headroom.container.cpu.vcores:
      enabled: true
    headroom.container.disk.operations:
      enabled: true
    headroom.container.gpu.memory.usage:
      enabled: true
    headroom.container.gpu.utilization:
      enabled: true
    headroom.container.limit:
      enabled: true
    headroom.container.memory.cache:
      enabled: true
    headroom.container.memory.peak:
      enabled: true
    headroom.container.memory.swap:
      enabled: true
    headroom.container.network.errors:
      enabled: true
    headroom.container.network.packet.count:
      enabled: true
    headroom.container.network.packet.dropped:
      enabled: true
    headroom.container.oom_kills:
      enabled: true
    headroom.container.pressure.time:
      enabled: true
    headroom.container.processes:
      enabled: true
    headroom.gpu.clock.frequency:
      enabled: true
    headroom.gpu.info:
      enabled: true
    headroom.gpu.memory.bandwidth.utilization:
      enabled: true
    headroom.gpu.memory.busy:
      enabled: true
    headroom.gpu.memory.reserved:
      enabled: true
    headroom.gpu.nvlink.io:
      enabled: true
    headroom.gpu.pcie.replays:
      enabled: true
    headroom.gpu.power.limit:
      enabled: true
    headroom.gpu.remapped_rows:
      enabled: true
    headroom.gpu.sm.occupancy:
      enabled: true
    headroom.gpu.sm.utilization:
      enabled: true
    headroom.gpu.tensor.utilization:
      enabled: true
    headroom.gpu.throttled.time:
      enabled: true
    headroom.gpu.xids:
      enabled: true
    headroom.node.allocatable:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.allocated:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.capacity:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.containers:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type","headroom.allocation.state"]
    headroom.node.oom_kills:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition"]
    headroom.node.system_used:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.used:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.utilization:
      enabled: true
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.owner.allocated.time:
      enabled: true
    headroom.owner.unmeasured.time:
      enabled: true
    headroom.owner.used.time:
      enabled: true
    headroom.source.status:
      enabled: true
    hw.energy:
      enabled: true
    hw.errors:
      enabled: true
    hw.gpu.io:
      enabled: true
    hw.gpu.memory.limit:
      enabled: true
    hw.gpu.memory.usage:
      enabled: true
    hw.gpu.memory.utilization:
      enabled: true
    hw.gpu.utilization:
      enabled: true
    hw.power:
      enabled: true
    hw.status:
      enabled: true
    hw.temperature:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    container.image.name:
      enabled: true
    container.image.tags:
      enabled: true
    container.name:
      enabled: true
    container.runtime.name:
      enabled: true
    headroom.cluster.name:
      enabled: true
    headroom.container.sandbox:
      enabled: true
    headroom.job.account:
      enabled: true
    headroom.job.array_id:
      enabled: true
    headroom.job.id:
      enabled: true
    headroom.job.name:
      enabled: true
    headroom.k8s.qos_class:
      enabled: true
    headroom.partition:
      enabled: true
    headroom.queue:
      enabled: true
    headroom.task.name:
      enabled: true
    host.name:
      enabled: true
    k8s.container.name:
      enabled: true
    k8s.namespace.name:
      enabled: true
    k8s.pod.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    process.linux.cgroup:
      enabled: true
    user.id:
      enabled: true
    user.name:
      enabled: true
reaggregate_set:
  metrics:
    container.cpu.time:
      enabled: true
    container.cpu.usage:
      enabled: true
    container.disk.io:
      enabled: true
    container.memory.rss:
      enabled: true
    container.memory.usage:
      enabled: true
    container.memory.working_set:
      enabled: true
    container.network.io:
      enabled: true
    headroom.container.allocated:
      enabled: true
    headroom.container.cpu.mode.time:
      enabled: true
    headroom.container.cpu.periods:
      enabled: true
    headroom.container.cpu.throttled.periods:
      enabled: true
    headroom.container.cpu.throttled.time:
      enabled: true
    headroom.container.cpu.utilization:
      enabled: true
    headroom.container.cpu.vcores:
      enabled: true
    headroom.container.disk.operations:
      enabled: true
    headroom.container.gpu.memory.usage:
      enabled: true
    headroom.container.gpu.utilization:
      enabled: true
    headroom.container.limit:
      enabled: true
    headroom.container.memory.cache:
      enabled: true
    headroom.container.memory.peak:
      enabled: true
    headroom.container.memory.swap:
      enabled: true
    headroom.container.network.errors:
      enabled: true
    headroom.container.network.packet.count:
      enabled: true
    headroom.container.network.packet.dropped:
      enabled: true
    headroom.container.oom_kills:
      enabled: true
    headroom.container.pressure.time:
      enabled: true
    headroom.container.processes:
      enabled: true
    headroom.gpu.clock.frequency:
      enabled: true
    headroom.gpu.info:
      enabled: true
    headroom.gpu.memory.bandwidth.utilization:
      enabled: true
    headroom.gpu.memory.busy:
      enabled: true
    headroom.gpu.memory.reserved:
      enabled: true
    headroom.gpu.nvlink.io:
      enabled: true
    headroom.gpu.pcie.replays:
      enabled: true
    headroom.gpu.power.limit:
      enabled: true
    headroom.gpu.remapped_rows:
      enabled: true
    headroom.gpu.sm.occupancy:
      enabled: true
    headroom.gpu.sm.utilization:
      enabled: true
    headroom.gpu.tensor.utilization:
      enabled: true
    headroom.gpu.throttled.time:
      enabled: true
    headroom.gpu.xids:
      enabled: true
    headroom.node.allocatable:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.node.allocated:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.node.capacity:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.node.containers:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type","headroom.allocation.state"]
    headroom.node.oom_kills:
      enabled: true
      attributes: ["headroom.partition"]
    headroom.node.system_used:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.node.used:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.node.utilization:
      enabled: true
      attributes: ["headroom.partition","headroom.resource.type"]
    headroom.owner.allocated.time:
      enabled: true
    headroom.owner.unmeasured.time:
      enabled: true
    headroom.owner.used.time:
      enabled: true
    headroom.source.status:
      enabled: true
    hw.energy:
      enabled: true
    hw.errors:
      enabled: true
    hw.gpu.io:
      enabled: true
    hw.gpu.memory.limit:
      enabled: true
    hw.gpu.memory.usage:
      enabled: true
    hw.gpu.memory.utilization:
      enabled: true
    hw.gpu.utilization:
      enabled: true
    hw.power:
      enabled: true
    hw.status:
      enabled: true
    hw.temperature:
      enabled: true
  resource_attributes:
    container.id:
      enabled: true
    container.image.name:
      enabled: true
    container.image.tags:
      enabled: true
    container.name:
      enabled: true
    container.runtime.name:
      enabled: true
    headroom.cluster.name:
      enabled: true
    headroom.container.sandbox:
      enabled: true
    headroom.job.account:
      enabled: true
    headroom.job.array_id:
      enabled: true
    headroom.job.id:
      enabled: true
    headroom.job.name:
      enabled: true
    headroom.k8s.qos_class:
      enabled: true
    headroom.partition:
      enabled: true
    headroom.queue:
      enabled: true
    headroom.task.name:
      enabled: true
    host.name:
      enabled: true
    k8s.container.name:
      enabled: true
    k8s.namespace.name:
      enabled: true
    k8s.pod.name:
      enabled: true
    k8s.pod.uid:
      enabled: true
    process.linux.cgroup:
      enabled: true
    user.id:
      enabled: true
    user.name:
      enabled: true
none_set:
  metrics:
    container.cpu.time:
      enabled: false
    container.cpu.usage:
      enabled: false
    container.disk.io:
      enabled: false
    container.memory.rss:
      enabled: false
    container.memory.usage:
      enabled: false
    container.memory.working_set:
      enabled: false
    container.network.io:
      enabled: false
    headroom.container.allocated:
      enabled: false
    headroom.container.cpu.mode.time:
      enabled: false
    headroom.container.cpu.periods:
      enabled: false
    headroom.container.cpu.throttled.periods:
      enabled: false
    headroom.container.cpu.throttled.time:
      enabled: false
    headroom.container.cpu.utilization:
      enabled: false
    headroom.container.cpu.vcores:
      enabled: false
    headroom.container.disk.operations:
      enabled: false
    headroom.container.gpu.memory.usage:
      enabled: false
    headroom.container.gpu.utilization:
      enabled: false
    headroom.container.limit:
      enabled: false
    headroom.container.memory.cache:
      enabled: false
    headroom.container.memory.peak:
      enabled: false
    headroom.container.memory.swap:
      enabled: false
    headroom.container.network.errors:
      enabled: false
    headroom.container.network.packet.count:
      enabled: false
    headroom.container.network.packet.dropped:
      enabled: false
    headroom.container.oom_kills:
      enabled: false
    headroom.container.pressure.time:
      enabled: false
    headroom.container.processes:
      enabled: false
    headroom.gpu.clock.frequency:
      enabled: false
    headroom.gpu.info:
      enabled: false
    headroom.gpu.memory.bandwidth.utilization:
      enabled: false
    headroom.gpu.memory.busy:
      enabled: false
    headroom.gpu.memory.reserved:
      enabled: false
    headroom.gpu.nvlink.io:
      enabled: false
    headroom.gpu.pcie.replays:
      enabled: false
    headroom.gpu.power.limit:
      enabled: false
    headroom.gpu.remapped_rows:
      enabled: false
    headroom.gpu.sm.occupancy:
      enabled: false
    headroom.gpu.sm.utilization:
      enabled: false
    headroom.gpu.tensor.utilization:
      enabled: false
    headroom.gpu.throttled.time:
      enabled: false
    headroom.gpu.xids:
      enabled: false
    headroom.node.allocatable:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.allocated:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.capacity:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.containers:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type","headroom.allocation.state"]
    headroom.node.oom_kills:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition"]
    headroom.node.system_used:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.used:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.node.utilization:
      enabled: false
      attributes: ["headroom.node.partition","headroom.partition","headroom.resource.type"]
    headroom.owner.allocated.time:
      enabled: false
    headroom.owner.unmeasured.time:
      enabled: false
    headroom.owner.used.time:
      enabled: false
    headroom.source.status:
      enabled: false
    hw.energy:
      enabled: false
    hw.errors:
      enabled: false
    hw.gpu.io:
      enabled: false
    hw.gpu.memory.limit:
      enabled: false
    hw.gpu.memory.usage:
      enabled: false
    hw.gpu.memory.utilization:
      enabled: false
    hw.gpu.utilization:
      enabled: false
    hw.power:
      enabled: false
    hw.status:
      enabled: false
    hw.temperature:
      enabled: false
  resource_attributes:
    container.id:
      enabled: false
    container.image.name:
      enabled: false
    container.image.tags:
      enabled: false
    container.name:
      enabled: false
    container.runtime.name:
      enabled: false
    headroom.cluster.name:
      enabled: false
    headroom.container.sandbox:
      enabled: false
    headroom.job.account:
      enabled: false
    headroom.job.array_id:
      enabled: false
    headroom.job.id:
      enabled: false
    headroom.job.name:
      enabled: false
    headroom.k8s.qos_class:
      enabled: false
    headroom.partition:
      enabled: false
    headroom.queue:
      enabled: false
    headroom.task.name:
      enabled: false
    host.name:
      enabled: false
    k8s.container.name:
      enabled: false
    k8s.namespace.name:
      enabled: false
    k8s.pod.name:
      enabled: false
    k8s.pod.uid:
      enabled: false
    process.linux.cgroup:
      enabled: false
    user.id:
      enabled: false
    user.name:
      enabled: false
filter_set_include:
  resource_attributes:
    container.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    container.image.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    container.image.tags:
      enabled: true
      metrics_include:
        - regexp: ".*"
    container.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    container.runtime.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.cluster.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.container.sandbox:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.job.account:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.job.array_id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.job.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.job.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.k8s.qos_class:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.partition:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.queue:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.task.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    host.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    k8s.container.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    k8s.namespace.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    k8s.pod.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    k8s.pod.uid:
      enabled: true
      metrics_include:
        - regexp: ".*"
    process.linux.cgroup:
      enabled: true
      metrics_include:
        - regexp: ".*"
    user.id:
      enabled: true
      metrics_include:
        - regexp: ".*"
    user.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
filter_set_exclude:
  resource_attributes:
    container.id:
      enabled: true
      metrics_exclude:
        - strict: "container.id-val"
    container.image.name:
      enabled: true
      metrics_exclude:
        - strict: "container.image.name-val"
    container.image.tags:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
    container.name:
      enabled: true
      metrics_exclude:
        - strict: "container.name-val"
    container.runtime.name:
      enabled: true
      metrics_exclude:
        - strict: "container.runtime.name-val"
    headroom.cluster.name:
      enabled: true
      metrics_exclude:
        - strict: "headroom.cluster.name-val"
    headroom.container.sandbox:
      enabled: true
      metrics_exclude:
        - regexp: ".*"
    headroom.job.account:
      enabled: true
      metrics_exclude:
        - strict: "headroom.job.account-val"
    headroom.job.array_id:
      enabled: true
      metrics_exclude:
        - strict: "headroom.job.array_id-val"
    headroom.job.id:
      enabled: true
      metrics_exclude:
        - strict: "headroom.job.id-val"
    headroom.job.name:
      enabled: true
      metrics_exclude:
        - strict: "headroom.job.name-val"
    headroom.k8s.qos_class:
      enabled: true
      metrics_exclude:
        - strict: "headroom.k8s.qos_class-val"
    headroom.partition:
      enabled: true
      metrics_exclude:
        - strict: "headroom.partition-val"
    headroom.queue:
      enabled: true
      metrics_exclude:
        - strict: "headroom.queue-val"
    headroom.task.name:
      enabled: true
      metrics_exclude:
        - strict: "headroom.task.name-val"
    host.name:
      enabled: true
      metrics_exclude:
        - strict: "host.name-val"
    k8s.container.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.container.name-val"
    k8s.namespace.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.namespace.name-val"
    k8s.pod.name:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.name-val"
    k8s.pod.uid:
      enabled: true
      metrics_exclude:
        - strict: "k8s.pod.uid-val"
    process.linux.cgroup:
      enabled: true
      metrics_exclude:
        - strict: "process.linux.cgroup-val"
    user.id:
      enabled: true
      metrics_exclude:
        - strict: "user.id-val"
    user.name:
      enabled: true
      metrics_exclude:
        - strict: "user.name-val"
