package capacity

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/semconv"
)

// ScopeName is the instrumentation scope of this package's metrics.
const ScopeName = "github.com/otel-headroom/headroom/instrumentation/capacity"

type instruments struct {
	cfg config

	clusterCapacity, clusterAllocated, clusterUsed  metric.Float64Observable
	clusterUnavailable, clusterLargestFree          metric.Float64Observable
	guaranteed, limit, allocated, reserved, pending metric.Float64Observable
	usedCapacity, absoluteUsedCapacity, waitingAge  metric.Float64Observable
	waiting                                         metric.Int64Observable
}

func register(t *Tracker, cfg config) (metric.Registration, error) {
	meter := cfg.provider.Meter(ScopeName)
	var all []metric.Observable
	var errs []error
	keep := func(o metric.Float64Observable, err error) metric.Float64Observable {
		all, errs = append(all, o), append(errs, err)
		return o
	}
	amount := func(name, unit, description string) metric.Float64Observable {
		return keep(meter.Float64ObservableUpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	gauge := func(name, unit, description string) metric.Float64Observable {
		return keep(meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	waiting, err := meter.Int64ObservableUpDownCounter(semconv.QueueWaitingName,
		metric.WithUnit(semconv.QueueWaitingUnit), metric.WithDescription("Requests that wait in the queue."))
	all, errs = append(all, waiting), append(errs, err)
	ins := &instruments{
		cfg: cfg,

		clusterCapacity:  amount(semconv.ClusterCapacityName, semconv.ClusterCapacityUnit, "What the partition's nodes offer."),
		clusterAllocated: amount(semconv.ClusterAllocatedName, semconv.ClusterAllocatedUnit, "What is granted in the partition, without reservations."),
		clusterUsed:      amount(semconv.ClusterUsedName, semconv.ClusterUsedUnit, "Measured use of the partition's nodes."),

		clusterUnavailable: amount(semconv.ClusterUnavailableName, semconv.ClusterUnavailableUnit, "What the nodes that take no new work cannot offer."),
		clusterLargestFree: gauge(semconv.ClusterLargestFreeName, semconv.ClusterLargestFreeUnit, "The most that is free on any one node that takes work."),

		waiting:    waiting,
		waitingAge: gauge(semconv.QueueWaitingAgeName, semconv.QueueWaitingAgeUnit, "How long the queue's oldest request has waited."),

		guaranteed: amount(semconv.QueueGuaranteedName, semconv.QueueGuaranteedUnit, "What the queue is guaranteed."),
		limit:      amount(semconv.QueueLimitName, semconv.QueueLimitUnit, "The most the queue may hold."),
		allocated:  amount(semconv.QueueAllocatedName, semconv.QueueAllocatedUnit, "What the queue is granted, without reservations."),
		reserved:   amount(semconv.QueueReservedName, semconv.QueueReservedUnit, "What is set aside for the queue and not yet granted."),
		pending:    amount(semconv.QueuePendingName, semconv.QueuePendingUnit, "What the queue is waiting for."),

		usedCapacity:         gauge(semconv.QueueUsedCapacityName, semconv.QueueUsedCapacityUnit, "Allocated and reserved, as a share of the queue's guarantee."),
		absoluteUsedCapacity: gauge(semconv.QueueAbsoluteUsedCapacityName, semconv.QueueAbsoluteUsedCapacityUnit, "Allocated and reserved, as a share of the partition."),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		t.claim.Check()
		// Updates wait only for the copy.
		t.mu.Lock()
		f := t.ledger.figures()
		t.mu.Unlock()
		partitions := arrange(f)
		if cfg.likeYARN {
			followYARN(cfg.calculator, partitions)
		}
		ins.observe(o, f.tree.queues[Root], partitions)
		return nil
	}, all...)
}

// observe reports the shallowest queues first, in the same order each time. A
// MeterProvider with a cardinality limit keeps the series it sees first, so the
// top of the tree stays right, and no series comes and goes by chance.
func (ins *instruments) observe(o metric.Observer, root *queue, partitions []*partition) {
	type row struct {
		partition *partition
		queue     *queue
		position  position
	}
	var byDepth [][]row
	for _, p := range partitions {
		whole := p.walk(root, func(q *queue, at position) {
			depth := strings.Count(q.path, ".")
			for len(byDepth) <= depth {
				byDepth = append(byDepth, nil)
			}
			byDepth[depth] = append(byDepth[depth], row{p, q, at})
		})
		if !p.demandOnly {
			ins.observeCluster(o, p, whole)
		}
	}
	for _, rows := range byDepth {
		for _, r := range rows {
			ins.observeQueue(o, r.partition, r.queue, r.position)
		}
	}
}

func (ins *instruments) observeCluster(o metric.Observer, p *partition, whole []standing) {
	for r, resource := range p.resources {
		attrs := ins.with(semconv.PartitionKey.String(p.name), semconv.ResourceTypeKey.String(resource))
		o.ObserveFloat64(ins.clusterCapacity, p.capacity[resource], attrs...)
		o.ObserveFloat64(ins.clusterAllocated, whole[r].held[allocated].value(), attrs...)
		o.ObserveFloat64(ins.clusterUnavailable, p.unavailable[resource], attrs...)
		o.ObserveFloat64(ins.clusterLargestFree, p.largestFree[resource], attrs...)
		if used, ok := p.used[resource]; ok {
			o.ObserveFloat64(ins.clusterUsed, used, attrs...)
		}
	}
}

func (ins *instruments) observeQueue(o metric.Observer, p *partition, q *queue, at position) {
	inPartition, inQueue := semconv.PartitionKey.String(p.name), semconv.QueueKey.String(q.path)
	for r, s := range at.standings {
		attrs := ins.with(inPartition, inQueue, semconv.ResourceTypeKey.String(p.resources[r]))
		o.ObserveFloat64(ins.pending, s.held[pending].value(), attrs...)
		if p.demandOnly {
			continue
		}
		o.ObserveFloat64(ins.allocated, s.held[allocated].value(), attrs...)
		o.ObserveFloat64(ins.reserved, s.held[reserved].value(), attrs...)
		if !at.doubtful {
			o.ObserveFloat64(ins.guaranteed, s.guarantee.rounded, attrs...)
			o.ObserveFloat64(ins.limit, s.limit.rounded, attrs...)
		}
	}

	attrs, byReason := ins.with(inPartition, inQueue), at.waiting.byReason
	o.ObserveInt64(ins.waiting, byReason[""], attrs...)
	if len(byReason) > 0 {
		o.ObserveFloat64(ins.waitingAge, at.waiting.oldest, attrs...)
		for _, reason := range slices.Sorted(maps.Keys(byReason)) {
			if reason != "" {
				o.ObserveInt64(ins.waiting, byReason[reason], ins.with(inPartition, inQueue, semconv.WaitReasonKey.String(reason))...)
			}
		}
	}

	held, guaranteed, known := p.shares(ins.cfg, at.standings)
	if !known || p.demandOnly {
		return
	}
	o.ObserveFloat64(ins.absoluteUsedCapacity, held, attrs...)
	if held == 0 {
		o.ObserveFloat64(ins.usedCapacity, 0, attrs...)
	} else if ratio := held / guaranteed; !math.IsInf(ratio, 0) && !at.doubtful {
		o.ObserveFloat64(ins.usedCapacity, ratio, attrs...)
	}
}

func (ins *instruments) with(attrs ...attribute.KeyValue) []metric.ObserveOption {
	if ins.cfg.cluster != "" {
		attrs = append(attrs, semconv.ClusterNameKey.String(ins.cfg.cluster))
	}
	return []metric.ObserveOption{metric.WithAttributeSet(attribute.NewSet(attrs...))}
}
