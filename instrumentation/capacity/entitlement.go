package capacity

import "math"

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
				// Through fixed point, so that 1 - 0.7 leaves 0.3.
				left = max(0, sum{}.plus(in, left).plus(out, children[i].guarantee.rounded).value())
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
