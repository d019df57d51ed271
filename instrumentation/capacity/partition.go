package capacity

import (
	"maps"
	"slices"
)

// partition is one partition's totals, arranged for a collection.
type partition struct {
	name      string
	resources []string // every type that a node or a claim here names, sorted
	capacity  Resources
	used      Resources
	held      map[holding]holdings // without descendants
	yarn      *yarnRules           // nil without [WithYARNGuarantees]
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

// arrange sorts totals into partitions, which come in the order of their names.
func arrange(t *tree, totals map[account][]total) []*partition {
	partitions := map[string]*partition{}
	get := func(name string) *partition {
		if partitions[name] == nil {
			partitions[name] = &partition{name: name, capacity: Resources{}, used: Resources{}, held: map[holding]holdings{}}
		}
		return partitions[name]
	}
	for name := range t.partitions {
		get(name)
	}
	for key, list := range totals {
		for _, total := range list {
			get(key.partition).enter(t, key, total)
		}
	}
	var sorted []*partition
	for _, name := range slices.Sorted(maps.Keys(partitions)) {
		p := partitions[name]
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
	case nodeUsed:
		p.used[total.resource] = total.value()
	default:
		at := holding{t.nearest(from.queue), total.resource}
		held := p.held[at]
		held[from.column] = held[from.column].merge(total.sum)
		p.held[at] = held
	}
}

// walk visits every queue, children first, with its standing in each of
// p.resources. It returns the root's.
func (p *partition) walk(root *queue, visit func(*queue, []standing)) []standing {
	standings := make([]standing, len(p.resources))
	for r, resource := range p.resources {
		all := exactly(p.capacity[resource])
		standings[r].entitlement = entitlement{guarantee: all, limit: all}
	}
	p.descend(root, standings, visit)
	return standings
}

// descend takes q's standings with their entitlements set, and fills in the rest.
func (p *partition) descend(q *queue, standings []standing, visit func(*queue, []standing)) {
	quotas := make([]Quota, len(q.children))
	below := make([][]standing, len(q.children))
	for i, child := range q.children {
		quotas[i] = child.quota(p.name)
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
	for i, child := range q.children {
		p.descend(child, below[i], visit)
		for r := range standings {
			for column, total := range below[i][r].held {
				standings[r].held[column] = standings[r].held[column].merge(total)
			}
		}
	}
	visit(q, standings)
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
