package report

import (
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// lives follows the incarnations of a scheduler, and of each dispatcher whose counters start on their own.
type lives struct {
	scheduler incarnation
	own       map[string]*incarnation
	meters    map[string]*meter
}

// spell is what earlier pictures tell about a dispatcher.
type spell struct {
	start       time.Time
	utilization measure.Opt[measure.Ratio]
}

// follow returns the start time of a picture's series, and each dispatcher's spell.
func (l *lives) follow(p *cluster.Picture, now time.Time) (time.Time, map[string]spell) {
	if p.Since.IsZero() && len(p.Partitions)+len(p.Whole)+len(p.Queues)+len(p.Dispatchers) == 0 {
		return now, nil // the scheduler was not seen
	}
	shared := counters{}
	for name, d := range p.Dispatchers {
		if d.Since.IsZero() {
			shared.add(name, d)
		}
	}
	start, spells := l.scheduler.startOf(p.Since, shared, now), map[string]spell{}
	for name, d := range p.Dispatchers {
		s := spell{start: start}
		if !d.Since.IsZero() {
			own := counters{}
			own.add(name, d)
			s.start = entry(&l.own, name).startOf(d.Since, own, now)
		}
		if !d.SerialAt.IsZero() {
			s.utilization = entry(&l.meters, name).note(d, s.start)
		}
		spells[name] = s
	}
	return start, spells
}

func entry[T any](m *map[string]*T, name string) *T {
	if *m == nil {
		*m = map[string]*T{}
	}
	if (*m)[name] == nil {
		(*m)[name] = new(T)
	}
	return (*m)[name]
}

// counters holds the values that may only grow during an incarnation.
type counters map[counter]int64

type counter struct{ dispatcher, kind, label string }

func (c counters) add(name string, d *cluster.Dispatcher) {
	for event, handled := range d.Events {
		if n, ok := handled.Count.Get(); ok {
			c[counter{name, "events", event}] = n
		}
		if took, ok := handled.Time.Get(); ok {
			c[counter{name, "time", event}] = int64(took)
		}
	}
	for reason, n := range d.Exits {
		c[counter{name, "exits", reason}] = n
	}
}

// incarnation is one run of some counters, from a start, a failover or a reset to the next.
type incarnation struct {
	since       time.Time // by the scheduler's clock
	start, seen time.Time // by ours
	last        counters
}

// startOf returns the start time of a reading's counters. Whatever the two
// clocks say, a new start lies after the last reading and not after this one.
func (in *incarnation) startOf(since time.Time, read counters, now time.Time) time.Time {
	changed := !since.IsZero() && !since.Equal(in.since)
	if in.start.IsZero() || changed || in.steppedBack(read) {
		in.start, in.last = now, counters{}
		if since.Unix() > 0 && since.After(in.seen) && since.Before(now) {
			in.start = since
		}
	}
	if changed {
		in.since = since
	}
	if len(read) > 0 {
		in.last = read
	}
	in.seen = now
	return in.start
}

func (in *incarnation) steppedBack(read counters) bool {
	for key, before := range in.last {
		if n, ok := read[key]; ok && n < before {
			return true
		}
	}
	return false
}
