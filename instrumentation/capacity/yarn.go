package capacity

import (
	"math"
	"slices"
)

// yarnRules is the arithmetic of [WithYARNGuarantees].
type yarnRules struct {
	calculator Calculator
	cluster    Resources // all partitions together
}

func followYARN(calculator Calculator, partitions []*partition) {
	y := &yarnRules{calculator, Resources{}}
	for _, p := range partitions {
		p.yarn = y
		for resource, v := range p.capacity {
			y.cluster[resource] += v
		}
	}
}

// divide replaces the guarantees of a parent's children, if they are all of one kind.
func (y *yarnRules) divide(p *partition, parent []standing, quotas []Quota, children [][]standing) {
	var kind shareKind
	var weights float32
	asked := Resources{}
	for _, q := range quotas {
		g := q.Guarantee
		if g.kind != unset && kind != unset && g.kind != kind {
			return
		}
		kind = max(kind, g.kind)
		weights += float32(g.number)
		for resource, v := range g.absolute {
			asked[resource] += v
		}
	}
	has := Resources{}
	for r, resource := range p.resources {
		has[resource] = parent[r].guarantee.rounded
	}
	overbooked := kind == absolute && slices.Compare(y.size(has), y.size(asked)) < 0
	if kind == percent {
		weights = 100
	}

	for r, resource := range p.resources {
		unit, total := yarnUnit(resource), p.capacity[resource]
		for i, q := range quotas {
			g := exactly(q.Guarantee.absolute[resource])
			if overbooked && g.exact > 0 {
				scale := float32(has[resource]/unit) / float32(asked[resource]/unit)
				g = exactly(math.Floor(float64(float32(g.exact/unit)*scale)) * unit)
			} else if weights > 0 && total > 0 {
				share := float32(q.Guarantee.number) / weights * float32(parent[r].guarantee.exact/total)
				g = portion{total * float64(share), math.Floor(total/unit*float64(share)) * unit}
			}
			children[i][r].guarantee = g
		}
	}
}

// size is r's shares of the cluster, largest first.
func (y *yarnRules) size(r Resources) []float64 {
	var shares []float64
	for resource, total := range y.cluster {
		if total > 0 && y.calculator.counts(resource) {
			shares = append(shares, r[resource]/total)
		}
	}
	slices.Sort(shares)
	slices.Reverse(shares)
	return shares
}

// yarnUnit is the amount that YARN counts as one.
func yarnUnit(resource string) float64 {
	switch resource {
	case Memory:
		return 1 << 20
	case CPU:
		return 0.001
	}
	return 1
}
