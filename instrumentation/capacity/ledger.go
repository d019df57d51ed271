package capacity

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// ledger is the live set of nodes and claims, and running totals of both. The
// totals change only as a member enters or leaves the set, so they cannot drift
// from it. A strict method that fails changes nothing.
type ledger struct {
	epoch   time.Time // the same in all of a Tracker's ledgers
	tree    *tree
	nodes   map[string]*node
	claims  map[string]*claim
	totals  map[account]totals // none is empty, here and below
	rooms   map[supply]*ranking
	lines   map[account]*line
	reasons map[string]int64 // the requests that give each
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
	nodeUnavailable
	nodeUsed

	claimColumns = pending + 1
)

// claim is an allocation, a reservation or a request.
type claim struct {
	id string
	account
	node    *node // nil for a request
	index   int   // in node.claims
	wait    *wait // nil for an allocation
	amounts amounts
}

func newLedger(epoch time.Time, t *tree) *ledger {
	return &ledger{
		epoch: epoch, tree: t, nodes: map[string]*node{}, claims: map[string]*claim{},
		totals: map[account]totals{}, rooms: map[supply]*ranking{}, lines: map[account]*line{}, reasons: map[string]int64{},
	}
}

func (l *ledger) post(direction int64, to account, list amounts) {
	if totals := l.totals[to].plus(direction, list); len(totals) > 0 {
		l.totals[to] = totals
	} else {
		delete(l.totals, to)
	}
}

// figures is all that a collection needs of a ledger.
type figures struct {
	tree        *tree
	totals      map[account]totals
	largestFree map[supply]float64
	lines       map[account]waiting
}

// figures takes time in proportion to the queues, not the nodes or claims.
func (l *ledger) figures() figures {
	f := figures{tree: l.tree, totals: maps.Clone(l.totals), largestFree: map[supply]float64{}, lines: l.copyLines()}
	for key, list := range f.totals {
		f.totals[key] = slices.Clone(list)
	}
	for of, rooms := range l.rooms {
		f.largestFree[of] = rooms.highest()
	}
	return f
}

func (l *ledger) allocate(a Allocation, flaws tolerance) error {
	c := &claim{id: a.ID, account: account{column: allocated, queue: a.Queue}, node: l.nodes[a.Node]}
	if a.Reserved {
		c.column = reserved
		if old := l.claims[a.ID]; old != nil {
			c.wait = old.wait
		}
	}
	var err error
	if c.node == nil {
		err = fmt.Errorf("%w %q", ErrUnknownNode, a.Node)
	} else {
		c.partition = c.node.partition
	}
	return aboutID(l.put(c, a.Resources, err, flaws), "allocation", a.ID)
}

func (l *ledger) request(r Request, flaws tolerance) error {
	partition, err := partitionName(r.Partition)
	c := &claim{id: r.ID, account: account{pending, r.Queue, partition}, wait: l.newWait(r, l.claims[r.ID])}
	return aboutID(l.put(c, r.Resources, err, flaws), "request", r.ID)
}

// put stores c in place of any claim with its id, unless it is invalid or the
// caller found its place to be.
func (l *ledger) put(c *claim, r Resources, placeErr error, flaws tolerance) error {
	var amountsErr error
	c.amounts, amountsErr = r.amounts()
	apply, err := flaws.weigh(errors.Join(checkID(c.id), placeErr), errors.Join(l.checkQueue(c), amountsErr))
	if !apply {
		return err
	}

	l.release(c.id)
	l.claims[c.id] = c
	l.post(in, c.account, c.amounts)
	if c.node != nil {
		l.hold(in, c)
	} else {
		l.joinLine(c)
	}
	return err
}

func (l *ledger) checkQueue(c *claim) error {
	if l.tree.queues[c.queue] != nil {
		return nil
	}
	if c.queue == "" {
		return fmt.Errorf("%w %q: the queue's path is empty; without queues, give %q", ErrUnknownQueue, c.queue, Root)
	}
	// A removed queue may drain: what is in it can still change.
	if old := l.claims[c.id]; old != nil && old.queue == c.queue {
		return nil
	}
	return fmt.Errorf("%w %q", ErrUnknownQueue, c.queue)
}

func (l *ledger) release(id string) {
	c := l.claims[id]
	if c == nil {
		return
	}
	l.post(out, c.account, c.amounts)
	if c.node != nil {
		l.hold(out, c)
	} else {
		l.leaveLine(c)
	}
	delete(l.claims, id)
}

func checkID(id string) error {
	if id == "" {
		return errNoID
	}
	return nil
}
