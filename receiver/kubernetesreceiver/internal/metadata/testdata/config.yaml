default:
all_set:
  metrics:
    headroom.cluster.allocated:
      enabled: true
    headroom.cluster.capacity:
      enabled: true
    headroom.cluster.largest_free:
      enabled: true
    headroom.cluster.nodes:
      enabled: true
    headroom.cluster.unavailable:
      enabled: true
    headroom.dispatcher.busy.time:
      enabled: true
    headroom.dispatcher.events:
      enabled: true
    headroom.dispatcher.queue.size:
      enabled: true
    headroom.dispatcher.utilization:
      enabled: true
    headroom.queue.allocated:
      enabled: true
    headroom.queue.guaranteed:
      enabled: true
    headroom.queue.limit:
      enabled: true
    headroom.queue.pending:
      enabled: true
    headroom.queue.reserved:
      enabled: true
    headroom.queue.used_capacity:
      enabled: true
    headroom.queue.waiting:
      enabled: true
    headroom.queue.waiting.age:
      enabled: true
    headroom.source.status:
      enabled: true
  resource_attributes:
    headroom.cluster.name:
      enabled: true
    headroom.scheduler.name:
      enabled: true
none_set:
  metrics:
    headroom.cluster.allocated:
      enabled: false
    headroom.cluster.capacity:
      enabled: false
    headroom.cluster.largest_free:
      enabled: false
    headroom.cluster.nodes:
      enabled: false
    headroom.cluster.unavailable:
      enabled: false
    headroom.dispatcher.busy.time:
      enabled: false
    headroom.dispatcher.events:
      enabled: false
    headroom.dispatcher.queue.size:
      enabled: false
    headroom.dispatcher.utilization:
      enabled: false
    headroom.queue.allocated:
      enabled: false
    headroom.queue.guaranteed:
      enabled: false
    headroom.queue.limit:
      enabled: false
    headroom.queue.pending:
      enabled: false
    headroom.queue.reserved:
      enabled: false
    headroom.queue.used_capacity:
      enabled: false
    headroom.queue.waiting:
      enabled: false
    headroom.queue.waiting.age:
      enabled: false
    headroom.source.status:
      enabled: false
  resource_attributes:
    headroom.cluster.name:
      enabled: false
    headroom.scheduler.name:
      enabled: false
filter_set_include:
  resource_attributes:
    headroom.cluster.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
    headroom.scheduler.name:
      enabled: true
      metrics_include:
        - regexp: ".*"
filter_set_exclude:
  resource_attributes:
    headroom.cluster.name:
      enabled: true
      metrics_exclude:
        - strict: "headroom.cluster.name-val"
    headroom.scheduler.name:
      enabled: true
      metrics_exclude:
        - strict: "headroom.scheduler.name-val"
