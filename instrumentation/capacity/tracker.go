package capacity

import (
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/otel/metric"

	"github.com/otel-headroom/headroom/instrumentation/internal/series"
	"github.com/otel-headroom/headroom/semconv"
)

// AnyPartition is the partition of a [Request] that is tied to no one partition.
// It has only the series of what waits, and no capacity or quotas.
const AnyPartition = semconv.AnyPartition

// Node is a machine that the scheduler places work on.
type Node struct {
	ID string
	// Partition is the node's label or pool. Empty means "default".
	Partition string
	// Capacity is what the node offers.
	Capacity Resources
	// Used is the node's measured load, if known. A type that is left out is
	// unknown, not zero.
	Used Resources
	// Unavailable marks a node that takes no new work: drained, cordoned or down.
	// Only what is still allocated on it counts as capacity. The rest is unavailable.
	Unavailable bool

	_ struct{} // so that fields can be added
}

// Allocation is resources that a queue holds on a node. It counts under the
// node's partition, whichever partition was requested.
type Allocation struct {
	// ID is unique among allocations and requests.
	ID string
	// Queue is a queue's path, and Node a node's ID.
	Queue, Node string
	Resources   Resources
	// Reserved marks resources that are set aside until enough are free.
	Reserved bool

	_ struct{} // so that fields can be added
}

// Request is resources that a queue is waiting for.
type Request struct {
	// ID is unique among allocations and requests.
	ID string
	// Queue is a queue's path.
	Queue string
	// Partition is where the resources are wanted. Empty means "default", which
	// is not [AnyPartition].
	Partition string
	Resources Resources
	// Since is when the request became eligible to start. If it is zero, that is
	// when the Tracker first had a request with this ID. Repeating the request,
	// or reserving for it, does not start the wait again.
	Since time.Time
	// Reason is why the request waits, if that is known: a word such as "quota".
	// Beyond 32 reasons at one time it counts as "_OTHER", as does one that is
	// over 256 bytes or not UTF-8.
	Reason string

	_ struct{} // so that fields can be added
}

// State is all that a Tracker knows.
type State struct {
	Queues      []Queue
	Nodes       []Node
	Allocations []Allocation
	Requests    []Request

	_ struct{} // so that fields can be added
}

// Tracker reports one cluster. It is safe for concurrent use. A nil or zero
// Tracker does nothing. A call that returns an error has changed nothing,
// except for [Tracker.ReplaceValid].
type Tracker struct {
	registration metric.Registration
	claim        *series.Claim
	epoch        time.Time

	mu     sync.Mutex
	ledger *ledger // the pointer is set once
}

// New returns a Tracker with no nodes and only the [Root] queue. It reports
// until it is closed. Tell the Trackers of one MeterProvider apart with
// [WithCluster]. Otherwise their series merge, which is reported to
// OpenTelemetry's error handler.
func New(options ...Option) (*Tracker, error) {
	cfg, err := newConfig(options)
	if err != nil {
		return nil, about(err, "capacity")
	}
	t := &Tracker{epoch: time.Now()}
	t.ledger = newLedger(t.epoch, emptyTree())
	t.claim = series.NewClaim(cfg.provider, ScopeName, cfg.cluster,
		fmt.Errorf("capacity: two Trackers of one MeterProvider have the cluster name %q, so their series are merged: tell them apart with WithCluster", cfg.cluster))
	if t.registration, err = register(t, cfg); err != nil {
		t.claim.Release()
		return nil, about(err, "capacity: register metrics")
	}
	return t, nil
}

// Close ends the Tracker's series. Later calls are harmless.
func (t *Tracker) Close() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	registration := t.registration
	t.registration = nil
	t.mu.Unlock()
	if registration == nil {
		return nil
	}
	t.claim.Release()
	return about(registration.Unregister(), "capacity: unregister metrics")
}

// SetQueues replaces the queue tree. Queues may come in any order.
//
// The series of a queue that is left out end. Its allocations and requests go
// on counting for the cluster and its remaining ancestors until released.
func (t *Tracker) SetQueues(queues ...Queue) error {
	tree, err := newTree(queues)
	return t.update(func(l *ledger) error {
		if err == nil {
			l.tree = tree
		}
		return err
	})
}

// SetNode adds a node, or replaces what is known of it. If its partition has
// changed, its allocations move with it.
func (t *Tracker) SetNode(n Node) error {
	return t.update(func(l *ledger) error { return l.setNode(n, strict) })
}

// RemoveNode forgets a node and releases its allocations. An unknown id is ignored.
func (t *Tracker) RemoveNode(id string) {
	_ = t.update(func(l *ledger) error { l.removeNode(id); return nil })
}

// Request records a request, in place of any request or allocation with its ID.
func (t *Tracker) Request(r Request) error {
	return t.update(func(l *ledger) error { return l.request(r, strict) })
}

// Allocate records an allocation, in place of any request or allocation with
// its ID. So one ID can go from pending to reserved to allocated.
func (t *Tracker) Allocate(a Allocation) error {
	return t.update(func(l *ledger) error { return l.allocate(a, strict) })
}

// Release forgets a request or an allocation. An unknown id is ignored.
func (t *Tracker) Release(id string) {
	_ = t.update(func(l *ledger) error { l.release(id); return nil })
}

// Replace makes s all that the Tracker knows, in one step. It suits a scheduler
// that would rather copy its own state now and then than report each change.
// It takes time in proportion to s, during most of which collections go on.
// One flaw in s leaves every figure as it was: see [Tracker.ReplaceValid].
//
// A scheduler that keeps only totals can give one Node for each partition, and
// one Allocation for each queue on it. The largest free amount is then that of
// the whole partition.
func (t *Tracker) Replace(s State) error { return t.replace(s, strict) }

// ReplaceValid is [Tracker.Replace], except that it applies all of s that is
// valid, and returns an error that names the rest:
//
//   - An allocation or request in an unknown queue counts for the nearest
//     ancestor that is known, or else for the root. The cluster's sums stay whole.
//   - An allocation on an unknown node is left out, since its partition is not known.
//   - An invalid amount is left out, and the other amounts beside it count.
//   - Whatever has no ID, or one that came earlier in s, is left out.
//   - A queue with a bad path or no parent is left out, with those below it.
//   - A queue whose quota is invalid has no guarantee, limit or used capacity.
//     Nor have those below it, and the siblings whose guarantees depend on it
//     or on a queue that was left out.
//
// The error names up to 100 nodes, 100 allocations and 100 requests, and counts the others.
func (t *Tracker) ReplaceValid(s State) error { return t.replace(s, salvage) }

func (t *Tracker) replace(s State, flaws tolerance) error {
	if t == nil {
		return nil
	}
	loaded, err := load(t.epoch, s, flaws)
	return t.update(func(l *ledger) error {
		if loaded != nil {
			loaded.keepWaits(l, s)
			*l = *loaded
		}
		return err
	})
}

func (t *Tracker) update(change func(*ledger) error) error {
	if t == nil || t.ledger == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return about(change(t.ledger), "capacity")
}
