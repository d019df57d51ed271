package capacity

import (
	"maps"
	"slices"

	"github.com/otel-headroom/headroom/semconv"
)

// partition is one partition's totals, arranged for a collection.
type partition struct {
	name                                     string
	resources                                []string // every type that a node or a claim here names, sorted
	capacity, unavailable, used, largestFree Resources
	held                                     map[holding]holdings // without descendants
	waiting                                  map[*queue]*waiting  // the same
	yarn                                     *yarnRules           // nil without [WithYARNGuarantees]
	flawed                                   bool                 // see tree
	// demandOnly marks a name that requests give, with no partition of nodes behind it.
	demandOnly bool
}

type holding struct {
	queue    *queue
	resource string
}

// holdings is indexed by allocated, reserved and pending.
type holdings [claimColumns]sum

// standing is a queue's position in one resource type, descendants included.
type standing struct {
	entitlement
	held holdings
}

// position is all that is reported of a queue in one partition, descendants included.
type position struct {
	standings []standing // in each of the partition's resources
	waiting   waiting
	// doubtful is set if the entitlements are not known: see [doubt].
	doubtful bool
}

// arrange sorts figures into partitions, which come in the order of their names.
func arrange(f figures) []*partition {
	partitions := map[string]*partition{}
	get := func(name string) *partition {
		if partitions[name] == nil {
			partitions[name] = &partition{
				name: name, capacity: Resources{}, unavailable: Resources{}, used: Resources{}, largestFree: Resources{},
				held: map[holding]holdings{}, waiting: map[*queue]*waiting{}, flawed: f.tree.flawed,
			}
		}
		return partitions[name]
	}
	for name := range f.tree.partitions {
		get(name)
	}
	hasNodes := map[string]bool{}
	for key, list := range f.totals {
		if key.column != pending {
			hasNodes[key.partition] = true
		}
		for _, total := range list {
			get(key.partition).enter(f.tree, key, total)
		}
	}
	for of, free := range f.largestFree {
		get(of.partition).largestFree[of.resource] = free
	}
	for key, line := range f.lines {
		p, q := get(key.partition), f.tree.nearest(key.queue)
		if p.waiting[q] == nil {
			p.waiting[q] = &waiting{}
		}
		p.waiting[q].add(line)
	}
	var sorted []*partition
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		p := partitions[name]
		// A cluster whose nodes are all in named partitions has no default one.
		if !hasNodes[name] && (name == AnyPartition || name == semconv.DefaultPartition && len(hasNodes) > 0) {
			if len(p.waiting) == 0 {
				continue
			}
			p.demandOnly = name == AnyPartition || !f.tree.partitions[name]
		}
		slices.Sort(p.resources)
		p.resources = slices.Compact(p.resources)
		sorted = append(sorted, p)
	}
	return sorted
}

func (p *partition) enter(t *tree, from account, total total) {
	p.resources = append(p.resources, total.resource)
	switch from.column {
	case nodeCapacity:
		p.capacity[total.resource] = total.value()
	case nodeUnavailable:
		p.unavailable[total.resource] = total.value()
	case nodeUsed:
		p.used[total.resource] = total.value()
	default:
		at := holding{t.nearest(from.queue), total.resource}
		held := p.held[at]
		held[from.column] = held[from.column].merge(total.sum)
		p.held[at] = held
	}
}

// walk visits every queue, children first. It returns the root's standings.
func (p *partition) walk(root *queue, visit func(*queue, position)) []standing {
	whole := position{standings: make([]standing, len(p.resources))}
	for r, resource := range p.resources {
		all := exactly(p.capacity[resource])
		whole.standings[r].entitlement = entitlement{guarantee: all, limit: all}
	}
	return p.descend(root, whole, visit).standings
}

// descend takes q's position with its entitlements set, and fills in the rest.
func (p *partition) descend(q *queue, at position, visit func(*queue, position)) position {
	quotas, standings := quotasOf(q.children, p.name), at.standings
	var doubtful []bool
	if p.flawed {
		doubtful = doubt(quotas, quotasOf(q.leftOut, p.name))
	}
	below := make([][]standing, len(q.children))
	for i := range below {
		below[i] = make([]standing, len(standings))
	}
	for r, resource := range p.resources {
		standings[r].held = p.held[holding{q, resource}]
		for i, e := range standings[r].divide(resource, quotas) {
			below[i][r].entitlement = e
		}
	}
	if p.yarn != nil {
		p.yarn.divide(p, standings, quotas, below)
	}
	if own := p.waiting[q]; own != nil {
		at.waiting.add(*own)
	}
	for i, child := range q.children {
		at.waiting.add(p.descend(child, position{standings: below[i], doubtful: at.doubtful || p.flawed && doubtful[i]}, visit).waiting)
		for r := range standings {
			for column, total := range below[i][r].held {
				standings[r].held[column] = standings[r].held[column].merge(total)
			}
		}
	}
	visit(q, at)
	return at
}

// shares returns how much of the partition a queue holds and is guaranteed. The
// two may be shares of different resource types. They are unknown if the
// partition has capacity, but none that the calculator counts.
func (p *partition) shares(cfg config, standings []standing) (held, guaranteed float64, known bool) {
	empty := true
	for r, resource := range p.resources {
		total := p.capacity[resource]
		if total == 0 {
			continue
		}
		empty = false
		if s := standings[r]; cfg.calculator.counts(resource) {
			known = true
			held = max(held, s.held[allocated].merge(s.held[reserved]).value()/total)
			guaranteed = max(guaranteed, s.guarantee.rounded/total, cfg.minimum[resource]/total)
		}
	}
	return held, guaranteed, known || empty
}
