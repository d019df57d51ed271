package capacity

import (
	"errors"
	"slices"
)

type node struct {
	partition      string
	unavailable    bool
	capacity, used amounts
	claims         []*claim
	held           [reserved + 1]totals // of the claims
	room           []room               // for each of capacity, unless the node is unavailable
}

// room is what a node has free of one resource type, among the partition's other nodes.
type room struct {
	rank
	among *ranking
}

// supply is one resource type of one partition.
type supply struct{ partition, resource string }

func (l *ledger) setNode(given Node, flaws tolerance) error {
	partition, partitionErr := partitionName(given.Partition)
	capacity, capacityErr := given.Capacity.amounts()
	used, usedErr := given.Used.amounts()
	apply, err := flaws.weigh(errors.Join(checkID(given.ID), partitionErr), errors.Join(about(capacityErr, "capacity"), about(usedErr, "used")))
	if err = aboutID(err, "node", given.ID); !apply {
		return err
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
	l.post(out, account{column: nodeUsed, partition: n.partition}, n.used)
	l.post(in, account{column: nodeUsed, partition: partition}, used)
	n.used = used
	// Most calls are heartbeats, which change no more.
	if n.partition != partition || n.unavailable != given.Unavailable || !slices.Equal(n.capacity, capacity) {
		l.withdraw(n)
		n.partition, n.unavailable, n.capacity = partition, given.Unavailable, capacity
		l.offer(n)
	}
	return err
}

func (l *ledger) removeNode(id string) {
	n := l.nodes[id]
	if n == nil {
		return
	}
	for len(n.claims) > 0 {
		l.release(n.claims[0].id)
	}
	l.withdraw(n)
	l.post(out, account{column: nodeUsed, partition: n.partition}, n.used)
	delete(l.nodes, id)
}

// offer adds a node's capacity to its partition, and withdraw takes it out again.
func (l *ledger) offer(n *node) {
	l.postCapacity(in, n)
	if n.unavailable {
		return
	}
	n.room = make([]room, len(n.capacity))
	for i, a := range n.capacity {
		of := supply{n.partition, a.resource}
		if l.rooms[of] == nil {
			l.rooms[of] = &ranking{}
		}
		n.room[i] = room{rank{value: n.free(a)}, l.rooms[of]}
		l.rooms[of].add(&n.room[i].rank)
	}
}

func (l *ledger) withdraw(n *node) {
	l.postCapacity(out, n)
	for i := range n.room {
		r := &n.room[i]
		if r.among.remove(&r.rank); r.among.Len() == 0 {
			delete(l.rooms, supply{n.partition, n.capacity[i].resource})
		}
	}
	n.room = nil
}

// postCapacity splits an unavailable node into what is still allocated on it, and the rest.
func (l *ledger) postCapacity(direction int64, n *node) {
	offered := n.capacity
	if n.unavailable {
		offered = slices.Clone(n.capacity)
		lost := slices.Clone(n.capacity)
		for i, a := range n.capacity {
			offered[i].value = min(a.value, n.held[allocated].of(a.resource).value())
			lost[i].value = difference(a.value, offered[i].value)
		}
		l.post(direction, account{column: nodeUnavailable, partition: n.partition}, lost)
	}
	l.post(direction, account{column: nodeCapacity, partition: n.partition}, offered)
}

// hold puts a claim on its node, or takes it off.
func (l *ledger) hold(direction int64, c *claim) {
	n := c.node
	if direction == in {
		c.index, n.claims = len(n.claims), append(n.claims, c)
	} else {
		end := len(n.claims) - 1
		n.claims[c.index], n.claims[end].index = n.claims[end], c.index
		n.claims = slices.Delete(n.claims, end, end+1)
	}
	if n.unavailable {
		l.postCapacity(out, n)
		defer l.postCapacity(in, n)
	}
	n.held[c.column] = n.held[c.column].plus(direction, c.amounts)
	for i := range n.room {
		n.room[i].among.set(&n.room[i].rank, n.free(n.capacity[i]))
	}
}

// free is what of the node's capacity is neither allocated nor reserved.
func (n *node) free(capacity amount) float64 {
	held := n.held[allocated].of(capacity.resource).merge(n.held[reserved].of(capacity.resource))
	return difference(capacity.value, held.value())
}
