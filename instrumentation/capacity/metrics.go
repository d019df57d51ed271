package capacity

import (
	"context"
	"errors"
	"math"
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
	guaranteed, limit, allocated, reserved, pending metric.Float64Observable
	usedCapacity, absoluteUsedCapacity              metric.Float64Observable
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
	ratio := func(name, unit, description string) metric.Float64Observable {
		return keep(meter.Float64ObservableGauge(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	ins := &instruments{
		cfg: cfg,

		clusterCapacity:  amount(semconv.ClusterCapacityName, semconv.ClusterCapacityUnit, "What the partition's nodes offer."),
		clusterAllocated: amount(semconv.ClusterAllocatedName, semconv.ClusterAllocatedUnit, "What is granted in the partition, without reservations."),
		clusterUsed:      amount(semconv.ClusterUsedName, semconv.ClusterUsedUnit, "Measured use of the partition's nodes."),

		guaranteed: amount(semconv.QueueGuaranteedName, semconv.QueueGuaranteedUnit, "What the queue is guaranteed."),
		limit:      amount(semconv.QueueLimitName, semconv.QueueLimitUnit, "The most the queue may hold."),
		allocated:  amount(semconv.QueueAllocatedName, semconv.QueueAllocatedUnit, "What the queue is granted, without reservations."),
		reserved:   amount(semconv.QueueReservedName, semconv.QueueReservedUnit, "What is set aside for the queue and not yet granted."),
		pending:    amount(semconv.QueuePendingName, semconv.QueuePendingUnit, "What the queue is waiting for."),

		usedCapacity:         ratio(semconv.QueueUsedCapacityName, semconv.QueueUsedCapacityUnit, "Allocated and reserved, as a share of the queue's guarantee."),
		absoluteUsedCapacity: ratio(semconv.QueueAbsoluteUsedCapacityName, semconv.QueueAbsoluteUsedCapacityUnit, "Allocated and reserved, as a share of the partition."),
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return meter.RegisterCallback(func(_ context.Context, o metric.Observer) error {
		// Updates wait only for the copy.
		t.mu.Lock()
		tree, totals := t.ledger.tree, t.ledger.copyTotals()
		t.mu.Unlock()
		partitions := arrange(tree, totals)
		if cfg.likeYARN {
			followYARN(cfg.calculator, partitions)
		}
		ins.observe(o, tree.queues[Root], partitions)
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
		standings []standing
	}
	var byDepth [][]row
	for _, p := range partitions {
		whole := p.walk(root, func(q *queue, standings []standing) {
			depth := strings.Count(q.path, ".")
			for len(byDepth) <= depth {
				byDepth = append(byDepth, nil)
			}
			byDepth[depth] = append(byDepth[depth], row{p, q, standings})
		})
		ins.observeCluster(o, p, whole)
	}
	for _, rows := range byDepth {
		for _, r := range rows {
			ins.observeQueue(o, r.partition, r.queue, r.standings)
		}
	}
}

func (ins *instruments) observeCluster(o metric.Observer, p *partition, whole []standing) {
	for r, resource := range p.resources {
		attrs := with(semconv.PartitionKey.String(p.name), semconv.ResourceTypeKey.String(resource))
		o.ObserveFloat64(ins.clusterCapacity, p.capacity[resource], attrs...)
		o.ObserveFloat64(ins.clusterAllocated, whole[r].held[allocated].value(), attrs...)
		if used, ok := p.used[resource]; ok {
			o.ObserveFloat64(ins.clusterUsed, used, attrs...)
		}
	}
}

func (ins *instruments) observeQueue(o metric.Observer, p *partition, q *queue, standings []standing) {
	inPartition, inQueue := semconv.PartitionKey.String(p.name), semconv.QueueKey.String(q.path)
	for r, s := range standings {
		attrs := with(inPartition, inQueue, semconv.ResourceTypeKey.String(p.resources[r]))
		o.ObserveFloat64(ins.guaranteed, s.guarantee.rounded, attrs...)
		o.ObserveFloat64(ins.limit, s.limit.rounded, attrs...)
		o.ObserveFloat64(ins.allocated, s.held[allocated].value(), attrs...)
		o.ObserveFloat64(ins.reserved, s.held[reserved].value(), attrs...)
		o.ObserveFloat64(ins.pending, s.held[pending].value(), attrs...)
	}

	held, guaranteed, known := p.shares(ins.cfg, standings)
	if !known {
		return
	}
	attrs := with(inPartition, inQueue)
	o.ObserveFloat64(ins.absoluteUsedCapacity, held, attrs...)
	if held == 0 {
		o.ObserveFloat64(ins.usedCapacity, 0, attrs...)
	} else if ratio := held / guaranteed; !math.IsInf(ratio, 0) {
		o.ObserveFloat64(ins.usedCapacity, ratio, attrs...)
	}
}

func with(attrs ...attribute.KeyValue) []metric.ObserveOption {
	return []metric.ObserveOption{metric.WithAttributeSet(attribute.NewSet(attrs...))}
}
