package capacity

import (
	"math"
	"slices"
)

// slack is the relative error put down to floating point: 29% of 100 is 29,
// though 0.29*100 is just under.
const slack = 1e-13

// entitlement is a queue's quota of one resource type, worked out.
type entitlement struct {
	guarantee, limit portion
}

// portion keeps an amount from before rounding, because shares multiply
// down the tree and are rounded once, at the end.
type portion struct {
	exact, rounded float64
}

func exactly(v float64) portion { return portion{v, v} }

// atMost cuts p to most.
func (p portion) atMost(most float64) portion {
	if p.rounded > most {
		return exactly(most)
	}
	return p
}

// roundDown rounds to the resource's smallest unit.
func roundDown(resource string, v float64) portion {
	whole := func(units float64) float64 { return math.Floor(units + min(units*slack, 1e-3)) }
	switch resource {
	case Memory:
		return portion{v, whole(v/(1<<20)) * (1 << 20)}
	case CPU:
		return portion{v, whole(v*1000) / 1000}
	default:
		return portion{v, whole(v)}
	}
}

// doubt reports which of some siblings' entitlements cannot be worked out, and unsets the quotas that
// are not valid. A guarantee is in doubt too if it depends on one that is, or on a sibling that was left out.
func doubt(quotas, leftOut []Quota) []bool {
	doubtful, kinds := make([]bool, len(quotas)), make([]shareKind, len(quotas))
	_, overbooked := percentages(quotas)
	var spoilt []shareKind
	for _, q := range leftOut {
		spoilt = append(spoilt, q.Guarantee.kind)
	}
	for i, q := range quotas {
		if kinds[i] = q.Guarantee.kind; q.validate() != nil {
			doubtful[i], quotas[i], spoilt = true, Quota{}, append(spoilt, kinds[i])
		}
	}
	byAbsolute := slices.Contains(spoilt, absolute)
	byAny := overbooked || byAbsolute || slices.Contains(spoilt, percent) || slices.Contains(spoilt, weight)
	for i, kind := range kinds {
		doubtful[i] = doubtful[i] || kind == absolute && byAbsolute || kind == percent && (byAbsolute || overbooked) || kind == weight && byAny
	}
	return doubtful
}

// percentages adds up those of some siblings' guarantees.
func percentages(quotas []Quota) (total float64, overbooked bool) {
	for _, q := range quotas {
		if q.Guarantee.kind == percent && q.Guarantee.number > 0 {
			total += q.Guarantee.number
		}
	}
	return total, total > 100*(1+slack)
}

// divide shares a parent's entitlement among its children, whose quotas are
// given. Their guarantees never add up to more than the parent's.
func (parent entitlement) divide(resource string, quotas []Quota) []entitlement {
	children := make([]entitlement, len(quotas))
	var asked, weights float64
	for i, q := range quotas {
		children[i].limit = parent.limitOf(resource, q.Limit)
		asked += q.Guarantee.absolute[resource]
		if q.Guarantee.kind == weight {
			weights += q.Guarantee.number
		}
	}

	left := parent.guarantee.rounded
	serve := func(kind shareKind, due func(Share) portion) {
		for i, q := range quotas {
			if q.Guarantee.kind == kind {
				children[i].guarantee = due(q.Guarantee).atMost(min(left, children[i].limit.rounded))
				left = difference(left, children[i].guarantee.rounded)
			}
		}
	}
	serve(absolute, func(s Share) portion {
		if asked > parent.guarantee.rounded*(1+slack) {
			return exactly(roundDown(resource, s.absolute[resource]*parent.guarantee.rounded/asked).rounded)
		}
		return exactly(s.absolute[resource])
	})
	exactlyLeft := func() float64 { return max(0, parent.guarantee.exact-(parent.guarantee.rounded-left)) }
	afterAbsolute := exactlyLeft()
	serve(percent, func(s Share) portion { return roundDown(resource, afterAbsolute*s.number/100) })
	if afterPercent := exactlyLeft(); weights > 0 {
		serve(weight, func(s Share) portion { return roundDown(resource, afterPercent*s.number/weights) })
	}
	return children
}

func (parent entitlement) limitOf(resource string, s Share) portion {
	if s.kind == percent {
		return roundDown(resource, parent.limit.exact*s.number/100).atMost(parent.limit.rounded)
	}
	if v, ok := s.absolute[resource]; ok && v <= parent.limit.rounded {
		return exactly(v)
	}
	return parent.limit
}
