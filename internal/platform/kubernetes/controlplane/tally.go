package controlplane

import (
	"math"
	"unique"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
	"github.com/otel-headroom/headroom/semconv"
)

// tally adds up nodes, and then pods and quotas, for one picture.
type tally struct {
	nodes map[name]*load
	pools map[string]*pool
	// anywhere is the partition *. Its units are those of the whole cluster.
	anywhere *pool
	// selected holds the pool of the nodes that have a label, which is anywhere if they are in several.
	selected map[selector]*pool
	// offered holds the resource types that some node has.
	offered map[string]bool
	quotas  map[string]podspec.Amounts // by namespace

	nodesUnknown bool
}

// pool is a partition. It may have no nodes, and only pods that wait for some.
type pool struct {
	name  string
	nodes []*load
	units units
	rows  map[name]*row // by namespace
}

// sum is some pods' requests. The two that most pods have are kept out of the map, for speed.
type sum struct {
	cpu, memory float64
	other       map[string]float64
}

func (s *sum) add(p pod, u units) {
	s.cpu, s.memory = s.cpu+p.cpu, s.memory+p.memory
	if p.podDetails == nil {
		return
	}
	for _, a := range p.other {
		if s.other == nil {
			s.other = map[string]float64{}
		}
		u.addTo(s.other, a.resource.Value(), a.value)
	}
}

// resources uses s up.
func (s *sum) resources() cluster.Resources {
	if s.other == nil {
		s.other = cluster.Resources{}
	}
	s.other[cpu], s.other[memory] = s.cpu, s.memory
	return s.other
}

// load is a node and what is bound to it.
type load struct {
	*node
	units units // the node's, here for speed
	in    *pool
	held  sum
	pods  float64
}

// row is a namespace in a pool.
type row struct {
	allocated sum
	demand    *podDemand // nil if no pod waits
}

type podDemand struct {
	sum
	waiters
}

func newTally() *tally {
	t := &tally{
		nodes: map[name]*load{}, pools: map[string]*pool{}, selected: map[selector]*pool{},
		offered: map[string]bool{}, quotas: map[string]podspec.Amounts{},
	}
	t.anywhere = t.pool(semconv.AnyPartition)
	return t
}

func (t *tally) pool(called string) *pool {
	if t.pools[called] == nil {
		t.pools[called] = &pool{name: called, units: units{}, rows: map[name]*row{}}
	}
	return t.pools[called]
}

func (p *pool) row(namespace name) *row {
	r := p.rows[namespace]
	if r == nil {
		r = &row{}
		p.rows[namespace] = r
	}
	return r
}

func (t *tally) addNode(n *node) {
	l := &load{node: n, units: n.units, in: t.pool(n.pool)}
	t.nodes[n.name], l.in.nodes = l, append(l.in.nodes, l)
	l.in.units.include(n.units)
	t.anywhere.units.include(n.units)
	for kind := range n.offers {
		t.offered[kind] = true
	}
	for _, s := range n.selectedBy {
		if before, ok := t.selected[s]; ok && before != l.in {
			t.selected[s] = t.anywhere
		} else {
			t.selected[s] = l.in
		}
	}
}

// withoutNodes stands for all calls of addNode, if the nodes cannot be seen.
func (t *tally) withoutNodes() { t.nodesUnknown, t.anywhere.units = true, unknownUnits() }

func (t *tally) addPod(p pod) {
	switch l := t.nodes[p.node]; {
	case l != nil:
		l.pods++
		l.held.add(p, l.units)
		l.in.row(p.namespace).allocated.add(p, l.units)
	case !p.bound() && !p.gated:
		in := t.poolFor(p.selects)
		r := in.row(p.namespace)
		if r.demand == nil {
			r.demand = &podDemand{}
		}
		if t.nodesUnknown {
			in.units = t.anywhere.units
		}
		r.demand.sum.add(p, in.units)
		r.demand.waiters.add(p.reason, p.eligible)
	}
}

// poolFor returns the one pool that all of the selectors lead to, or else anywhere.
func (t *tally) poolFor(selectors []selector) *pool {
	only := t.anywhere
	for i, s := range selectors {
		in := t.selected[s]
		switch {
		case s.key == nodeNameField:
			if in = t.anywhere; t.nodes[unique.Make(s.value)] != nil {
				in = t.nodes[unique.Make(s.value)].in
			}
		case in == nil: // an autoscaler may add its first node
			in = t.pool(s.value)
		}
		if i > 0 && in != only {
			return t.anywhere
		}
		only = in
	}
	return only
}

func (t *tally) addQuota(q quota) {
	if t.quotas[q.namespace] == nil {
		t.quotas[q.namespace] = podspec.Amounts{}
	}
	for resource, limit := range q.limits {
		lower(t.quotas[q.namespace], resource, limit)
	}
}

// partitions returns the pools that have nodes. Unless the pods are known, so is nothing that depends on them.
func (t *tally) partitions(podsKnown bool) map[string]*cluster.Partition {
	types := []string{cpu, memory}
	if t.offered[gpu] {
		types = append(types, gpu)
	}
	partitions, scratch := map[string]*cluster.Partition{}, cluster.Resources{}
	for _, p := range t.pools {
		if len(p.nodes) == 0 {
			continue
		}
		sums := cluster.NewPartition(types, []string{ready, cordoned, notReady, silent})
		for _, l := range p.nodes {
			sums.Add(l.reading(podsKnown, scratch))
		}
		for kind := range sums.Capacity {
			sums.Allocated[kind] += 0
		}
		if !podsKnown {
			sums.Allocated, sums.LargestFree = nil, nil
		}
		t.tidy(sums.Capacity, sums.Allocated, sums.Unavailable, sums.LargestFree)
		partitions[p.name] = sums
	}
	return partitions
}

// reading may put the node's allocated in scratch.
func (l *load) reading(podsKnown bool, scratch cluster.Resources) cluster.Node {
	if clear(scratch); l.held.other == nil {
		l.held.other = scratch
	}
	n := cluster.Node{State: l.state, Total: l.offers, Allocated: l.held.resources()}
	if !podsKnown {
		for kind := range n.Total {
			n.Allocated[kind] = math.NaN()
		}
	}
	if l.state != ready {
		n.Standing = cluster.Closed
	} else if l.pods >= l.slots {
		n.Standing = cluster.Full
	}
	return n
}

// queues returns each namespace in each pool where it has pods, and under * if it has a quota.
func (t *tally) queues(podsKnown bool) []cluster.Queue {
	for namespace := range t.quotas {
		t.anywhere.row(unique.Make(namespace))
	}
	count := 0
	for _, p := range t.pools {
		count += len(p.rows)
	}
	queues := make([]cluster.Queue, 0, count)
	for _, p := range t.pools {
		for namespace, r := range p.rows {
			q := cluster.Queue{Path: namespace.Value(), Partition: p.name}
			// A large cluster has many thousands of these, so they have few series that are 0.
			if q.NoneWaits = podsKnown && r.demand == nil; r.demand != nil {
				q.Pending, q.Waiting, q.Oldest = r.demand.resources(), r.demand.byReason, r.demand.oldest
			}
			if p == t.anywhere {
				q.Limit = p.units.convert(t.quotas[q.Path])
			} else if podsKnown && !t.nodesUnknown {
				q.Allocated = r.allocated.resources()
			}
			t.tidy(q.Allocated, q.Pending, q.Limit)
			queues = append(queues, q)
		}
	}
	return queues
}

func (t *tally) tidy(all ...cluster.Resources) { tidy(t.offered, all...) }
