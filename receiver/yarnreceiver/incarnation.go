package yarnreceiver

import (
	"time"

	"github.com/otel-headroom/headroom/internal/platform/yarn"
)

// incarnation is one spell of one ResourceManager as the active one. Its event
// counters run from the start of it.
type incarnation struct {
	activeSince time.Time // by the ResourceManager's clock
	start, seen time.Time // by ours
	events      map[yarn.Event]yarn.Handled
}

// startOf returns the start time of a reading's counters. Whatever the two
// clocks say, a new start lies after the last reading and not after this one.
func (in *incarnation) startOf(r *yarn.Reading, now time.Time) time.Time {
	changed := !r.ActiveSince.IsZero() && !r.ActiveSince.Equal(in.activeSince)
	if in.start.IsZero() || changed || in.steppedBack(r.Events) {
		in.start, in.events = now, nil
		if r.ActiveSince.After(in.seen) && r.ActiveSince.Before(now) {
			in.start = r.ActiveSince
		}
	}
	if changed {
		in.activeSince = r.ActiveSince
	}
	if len(r.Events) > 0 {
		in.events = r.Events
	}
	in.seen = now
	return in.start
}

func (in *incarnation) steppedBack(events map[yarn.Event]yarn.Handled) bool {
	for event, before := range in.events {
		count, took := before.Count.Or(0), before.Time.Or(0)
		if now := events[event]; now.Count.Or(count) < count || now.Time.Or(took) < took {
			return true
		}
	}
	return false
}
