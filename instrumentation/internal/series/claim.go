package series

import (
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/metric"
)

// claims is process-wide because a MeterProvider cannot be asked what it reports.
var claims = struct {
	sync.Mutex
	by map[subject][]func() *Claim // oldest first; see weakly
}{by: map[subject][]func() *Claim{}}

type subject struct{ scope, name string }

// Claim says that a Monitor or a Tracker reports the series of one name. A
// provider would merge two such reporters without a word: it adds up their
// counters, and keeps either's gauges.
type Claim struct {
	subject
	clash error
	to    atomic.Pointer[destination]
	told  atomic.Bool
}

// destination is where series go. A wrapper may share its meter with the
// provider inside it, or make a new one on each call, so either can match.
type destination struct {
	provider metric.MeterProvider
	meter    metric.Meter
}

// NewClaim claims a name until [Claim.Release]. If an earlier claim has it in the same provider,
// OpenTelemetry's error handler is given clash, once.
func NewClaim(provider metric.MeterProvider, scope, name string, clash error) *Claim {
	c := &Claim{subject: subject{scope, name}, clash: clash}
	c.to.Store(&destination{provider, provider.Meter(scope)})
	claims.Lock()
	claims.by[c.subject] = append(claims.by[c.subject], weakly(c))
	claims.Unlock()
	c.Check()
	return c
}

// Check looks for a clash again. Call it in each collection: setting the global provider can bring one about.
func (c *Claim) Check() {
	all := c.list(nil)
	earlier := all[:max(0, slices.Index(all, c))]
	mine := c.destination()
	for _, other := range earlier {
		theirs := other.destination()
		if (same(mine.provider, theirs.provider) || same(mine.meter, theirs.meter)) && !c.told.Swap(true) {
			otel.Handle(c.clash)
		}
	}
}

// Release ends the claim.
func (c *Claim) Release() { c.list(c) }

// list returns the claims to a subject, after dropping one that has ended and any that have been collected.
func (s subject) list(ended *Claim) (live []*Claim) {
	claims.Lock()
	defer claims.Unlock()
	claims.by[s] = slices.DeleteFunc(claims.by[s], func(get func() *Claim) bool {
		c := get()
		if c == nil || c == ended {
			return true
		}
		live = append(live, c)
		return false
	})
	if len(live) == 0 {
		delete(claims.by, s)
	}
	return live
}

// destination follows OpenTelemetry's stand-in for a global provider to the one that has since been set.
func (c *Claim) destination() *destination {
	to := c.to.Load()
	if global := otel.GetMeterProvider(); isStandIn(to.provider) && !isStandIn(global) {
		to = &destination{global, global.Meter(c.scope)}
		c.to.Store(to)
	}
	return to
}

func isStandIn(provider metric.MeterProvider) bool {
	t := reflect.TypeOf(provider)
	return t != nil && t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "go.opentelemetry.io/otel/internal/global"
}

// same is false for zero values, which are those of the no-op provider: it has no series.
func same[T comparable](a, b T) bool {
	v := reflect.ValueOf(a)
	return v.IsValid() && v.Comparable() && !v.IsZero() && a == b
}
