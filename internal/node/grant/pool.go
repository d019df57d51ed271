package grant

import "github.com/otel-headroom/headroom/internal/common/measure"

// pool totals one resource over a pod's containers.
type pool struct {
	claimed   float64
	unclaimed int // containers with no grant of their own
}

func (p *pool) add(own measure.Opt[float64]) {
	p.claimed += own.Or(0)
	if !own.Known() {
		p.unclaimed++
	}
}

// part returns one container's grant, such that the pod's containers together stay within ceiling.
func (p pool) part(own, ceiling measure.Opt[float64], pooled bool) measure.Opt[float64] {
	most := ceiling.Or(0)
	switch {
	case !ceiling.Known():
		return own
	case !own.Known() && pooled:
		return measure.Some(max(most-p.claimed, 0) / float64(p.unclaimed))
	case own.Known() && p.claimed > most*(1+rounding):
		return measure.Some(own.Or(0) / p.claimed * most)
	}
	return own
}

// rounding keeps 0.1 + 0.2 from being over 0.3.
const rounding = 1e-9

// split divides one resource of a holder's grant between its guests, its containers and its remainder.
type split struct {
	whole              measure.Opt[float64]
	guests, containers float64
}

func (s *split) add(role Role, claim measure.Opt[float64]) {
	switch role {
	case Remainder:
		s.whole = claim
	case Guest:
		s.guests += claim.Or(0)
	case Container:
		s.containers += claim.Or(0)
	}
}

// part returns what a member gets of its claim. Where the whole is unknown, guests are taken to lie within the containers' claims.
func (s *split) part(role Role, claim measure.Opt[float64]) measure.Opt[float64] {
	if !claim.Known() {
		return claim
	}
	whole := s.whole.Or(s.containers)
	if role == Guest && whole == 0 && !s.whole.Known() {
		return measure.Opt[float64]{}
	}
	room := max(whole-s.guests, 0)
	within := func(claimed, most float64) measure.Opt[float64] {
		if claimed > most*(1+rounding) {
			return measure.Some(claim.Or(0) / claimed * most)
		}
		return claim
	}
	switch left := room - s.containers; {
	case role == Guest:
		return within(s.guests, whole)
	case role == Container:
		return within(s.containers, room)
	case left > whole*rounding:
		return measure.Some(left)
	}
	return measure.Some(0.0)
}
