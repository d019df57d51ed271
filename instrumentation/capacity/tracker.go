package capacity

import (
	"sync"

	"go.opentelemetry.io/otel/metric"
)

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
	// Partition is where the resources are wanted. Empty means "default".
	Partition string
	Resources Resources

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
// Tracker does nothing. A call that returns an error has changed nothing.
type Tracker struct {
	registration metric.Registration

	mu     sync.Mutex
	ledger *ledger // the pointer is set once
}

// New returns a Tracker with no nodes and only the [Root] queue. It reports
// until it is closed. Use one Tracker for each MeterProvider.
func New(options ...Option) (*Tracker, error) {
	cfg, err := newConfig(options)
	if err != nil {
		return nil, about(err, "capacity")
	}
	t := &Tracker{ledger: newLedger(emptyTree())}
	if t.registration, err = register(t, cfg); err != nil {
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
	return t.update(func(l *ledger) error { return l.setNode(n) })
}

// RemoveNode forgets a node and releases its allocations. An unknown id is ignored.
func (t *Tracker) RemoveNode(id string) {
	_ = t.update(func(l *ledger) error { l.removeNode(id); return nil })
}

// Request records a request, in place of any request or allocation with its ID.
func (t *Tracker) Request(r Request) error {
	return t.update(func(l *ledger) error { return l.request(r) })
}

// Allocate records an allocation, in place of any request or allocation with
// its ID. So one ID can go from pending to reserved to allocated.
func (t *Tracker) Allocate(a Allocation) error {
	return t.update(func(l *ledger) error { return l.allocate(a) })
}

// Release forgets a request or an allocation. An unknown id is ignored.
func (t *Tracker) Release(id string) {
	_ = t.update(func(l *ledger) error { l.release(id); return nil })
}

// Replace makes s all that the Tracker knows, in one step. It suits a scheduler
// that would rather copy its own state now and then than report each change.
// It takes time in proportion to s, during which collections go on.
//
// A scheduler that keeps only totals can give one Node for each partition, and
// one Allocation for each queue on it.
func (t *Tracker) Replace(s State) error {
	loaded, err := load(s)
	return t.update(func(l *ledger) error {
		if err == nil {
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
