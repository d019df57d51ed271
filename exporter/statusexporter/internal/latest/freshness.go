package latest

import (
	"cmp"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/otel-headroom/headroom/internal/common/timeline"
)

// pace learns a sender's interval from when its batches arrive, so the sender's clock does not matter.
type pace struct {
	heard bool
	last  time.Duration
	gaps  [4]time.Duration // the latest, newest first
}

func (p *pace) note(now time.Duration) {
	// Batches this close together are parts of one report, or a queue that is draining.
	const together = 500 * time.Millisecond
	if !p.heard {
		p.heard, p.last = true, now
	} else if gap := now - p.last; gap >= together {
		copy(p.gaps[1:], p.gaps[:])
		p.gaps[0], p.last = gap, now
	}
}

// patience returns how long the sender's values stay fresh: one report may be lost, and the next be late.
func (p *pace) patience() time.Duration {
	gaps := p.gaps
	slices.Sort(gaps[:])
	interval := cmp.Or(gaps[3], time.Minute) // OpenTelemetry's default, until there are two reports
	if gaps[0] > 0 {
		interval = gaps[2] // one long gap is an outage, not a pace
	}
	return interval*5/2 + 5*time.Second
}

// lag follows how long a sender's latest report took to come, beyond the least that any took. Its clock may be off by any amount.
type lag struct {
	heard  bool
	latest timeline.Moment
	origin time.Duration // when a report of moment 0 would have arrived, had it come as quickly as the quickest
	noted  time.Duration
}

func (l *lag) note(at timeline.Moment, now time.Duration) {
	const drift = 1000 // a clock may run slow by one part in this many
	if origin := now - time.Duration(at); !l.heard {
		*l = lag{true, at, origin, now}
	} else {
		l.latest, l.origin, l.noted = max(l.latest, at), min(l.origin+(now-l.noted)/drift, origin), now
	}
}

// of returns the age of the latest report.
func (l *lag) of(now time.Duration) time.Duration {
	if !l.heard {
		return 0
	}
	return now - l.origin - time.Duration(l.latest)
}

// reports follows a sender's capacity, which is in each of its reports, to tell which
// series the latest one left out. Those have ended, or become unknown.
type reports struct {
	heard  bool
	latest timeline.Moment
	// cutoff lies halfway between the last two reports, since the points of one differ in time.
	cutoff timeline.Moment
	// A report may come in several batches, so a cutoff is pending for a while before it is settled.
	pending, settled timeline.Moment
	pendingSince     time.Duration
}

func newReports() reports {
	return reports{cutoff: timeline.Never, pending: timeline.Never, settled: timeline.Never}
}

func (r *reports) note(at timeline.Moment, now time.Duration) {
	switch {
	case !r.heard:
		r.heard, r.latest = true, at
	case at > r.latest:
		r.latest, r.cutoff = at, timeline.Halfway(r.latest, at)
		r.settle(now)
	}
}

func (r *reports) settle(now time.Duration) {
	const stragglers = 2 * time.Second
	if now-r.pendingSince >= stragglers {
		r.settled = r.pending
	}
	if r.settled == r.pending {
		r.pending, r.pendingSince = r.cutoff, now
	}
}

// leftOut reports whether a series that was last measured at the given time has ended.
func (r *reports) leftOut(m Metric, at timeline.Moment) bool {
	switch {
	case m <= NodeContainers:
		return at < r.cutoff // at once, or a host that changes partition would count in both
	case m >= DispatcherBusy:
		return false // they may come from another meter provider, at its own pace
	}
	return at < r.settled
}

// boots holds the boot times in a host's latest reports.
type boots struct {
	times [6]pcommon.Timestamp // newest first
	at    pcommon.Timestamp    // of the report that came last
}

func (b *boots) note(booted, at pcommon.Timestamp) {
	if at != b.at {
		copy(b.times[1:], b.times[:])
		b.times[0], b.at = booted, at
	}
}

// alternate reports whether the boot time keeps changing. A reboot changes it once.
func (b *boots) alternate() bool {
	changes := 0
	for i, booted := range b.times[1:] {
		if booted != 0 && booted != b.times[i] {
			changes++
		}
	}
	return changes >= 3
}
