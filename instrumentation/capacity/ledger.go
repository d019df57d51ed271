package capacity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ledger is the live set of nodes and claims, and running totals of both. The
// totals change only as a member enters or leaves the set, so they cannot drift
// from it. A method that fails changes nothing.
type ledger struct {
	tree   *tree
	nodes  map[string]*node
	claims map[string]*claim
	totals map[account][]total // sorted by resource; none without terms
}

type total struct {
	resource string
	sum
}

// account is what totals are kept by. Its queue is the claims' own, not their
// ancestors, and is empty for what nodes add.
type account struct {
	column           column
	queue, partition string
}

type column uint8

const (
	allocated column = iota
	reserved
	pending
	nodeCapacity
	nodeUsed

	claimColumns = pending + 1
)

type node struct {
	partition      string
	capacity, used amounts
	claims         []*claim
}

// claim is an allocation, a reservation or a request.
type claim struct {
	id string
	account
	node    *node // nil for a request
	index   int   // in node.claims
	amounts amounts
}

func newLedger(t *tree) *ledger {
	return &ledger{tree: t, nodes: map[string]*node{}, claims: map[string]*claim{}, totals: map[account][]total{}}
}

func (l *ledger) post(direction int64, to account, list amounts) {
	totals := l.totals[to]
	for _, a := range list {
		i, found := slices.BinarySearchFunc(totals, a.resource, func(t total, resource string) int { return strings.Compare(t.resource, resource) })
		if !found {
			totals = slices.Insert(totals, i, total{resource: a.resource})
		}
		if totals[i].sum = totals[i].plus(direction, a.value); totals[i].terms == 0 {
			totals = slices.Delete(totals, i, i+1)
		}
	}
	if len(totals) > 0 {
		l.totals[to] = totals
	} else {
		delete(l.totals, to)
	}
}

// copyTotals takes time in proportion to the queues, not the nodes or claims.
func (l *ledger) copyTotals() map[account][]total {
	totals := maps.Clone(l.totals)
	for key, list := range totals {
		totals[key] = slices.Clone(list)
	}
	return totals
}

func (l *ledger) postNode(direction int64, n *node) {
	l.post(direction, account{column: nodeCapacity, partition: n.partition}, n.capacity)
	l.post(direction, account{column: nodeUsed, partition: n.partition}, n.used)
}

func (l *ledger) setNode(given Node) error {
	partition, partitionErr := partitionName(given.Partition)
	capacity, capacityErr := given.Capacity.amounts()
	used, usedErr := given.Used.amounts()
	if err := errors.Join(checkID(given.ID), partitionErr, about(capacityErr, "capacity"), about(usedErr, "used")); err != nil {
		return aboutID(err, "node", given.ID)
	}

	n := l.nodes[given.ID]
	if n == nil {
		n = &node{}
		l.nodes[given.ID] = n
	}
	if n.partition != partition {
		for _, c := range n.claims {
			l.post(out, c.account, c.amounts)
			c.partition = partition
			l.post(in, c.account, c.amounts)
		}
	}
	l.postNode(out, n)
	n.partition, n.capacity, n.used = partition, capacity, used
	l.postNode(in, n)
	return nil
}

func (l *ledger) removeNode(id string) {
	n := l.nodes[id]
	if n == nil {
		return
	}
	for len(n.claims) > 0 {
		l.release(n.claims[0].id)
	}
	l.postNode(out, n)
	delete(l.nodes, id)
}

func (l *ledger) allocate(a Allocation) error {
	c := &claim{id: a.ID, account: account{column: allocated, queue: a.Queue}, node: l.nodes[a.Node]}
	if a.Reserved {
		c.column = reserved
	}
	var err error
	if c.node == nil {
		err = fmt.Errorf("%w %q", ErrUnknownNode, a.Node)
	} else {
		c.partition = c.node.partition
	}
	return aboutID(l.put(c, a.Resources, err), "allocation", a.ID)
}

func (l *ledger) request(r Request) error {
	partition, err := partitionName(r.Partition)
	c := &claim{id: r.ID, account: account{pending, r.Queue, partition}}
	return aboutID(l.put(c, r.Resources, err), "request", r.ID)
}

// put stores c in place of any claim with its id, unless it is invalid or the
// caller found its place to be.
func (l *ledger) put(c *claim, r Resources, placeErr error) error {
	var queueErr, amountsErr error
	if l.tree.queues[c.queue] == nil {
		// A removed queue may drain: what is in it can still change.
		if old := l.claims[c.id]; old == nil || old.queue != c.queue {
			queueErr = fmt.Errorf("%w %q", ErrUnknownQueue, c.queue)
		}
	}
	c.amounts, amountsErr = r.amounts()
	if err := errors.Join(checkID(c.id), queueErr, placeErr, amountsErr); err != nil {
		return err
	}

	l.release(c.id)
	l.claims[c.id] = c
	if c.node != nil {
		c.index, c.node.claims = len(c.node.claims), append(c.node.claims, c)
	}
	l.post(in, c.account, c.amounts)
	return nil
}

func (l *ledger) release(id string) {
	c := l.claims[id]
	if c == nil {
		return
	}
	l.post(out, c.account, c.amounts)
	if n := c.node; n != nil {
		end := len(n.claims) - 1
		n.claims[c.index], n.claims[end].index = n.claims[end], c.index
		n.claims = slices.Delete(n.claims, end, end+1)
	}
	delete(l.claims, id)
}

func checkID(id string) error {
	if id == "" {
		return errNoID
	}
	return nil
}

// load builds a ledger from nothing. It stops at the first bad node or claim.
func load(s State) (*ledger, error) {
	t, err := newTree(s.Queues)
	if err != nil {
		return nil, err
	}
	l := newLedger(t)
	for _, n := range s.Nodes {
		if l.nodes[n.ID] != nil {
			return nil, aboutID(errTwice, "node", n.ID)
		}
		if err := l.setNode(n); err != nil {
			return nil, err
		}
	}
	for _, a := range s.Allocations {
		if l.claims[a.ID] != nil {
			return nil, aboutID(errTwice, "allocation", a.ID)
		}
		if err := l.allocate(a); err != nil {
			return nil, err
		}
	}
	for _, r := range s.Requests {
		if l.claims[r.ID] != nil {
			return nil, aboutID(errTwice, "request", r.ID)
		}
		if err := l.request(r); err != nil {
			return nil, err
		}
	}
	return l, nil
}
