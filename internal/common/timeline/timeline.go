// Package timeline puts one sender's reports in the order in which they were made, though its clock may be set back or
// ahead, and though an old report may be sent again.
package timeline

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Stamp is a reading of the sender's clock, in nanoseconds since 1970.
type Stamp uint64

func (s Stamp) since(earlier Stamp) time.Duration { return time.Duration(s - earlier) }

// Moment is a time on a Line, which never goes back. It is the stamp itself until the sender's clock is set.
type Moment time.Duration

// Never is before every moment.
const Never Moment = math.MinInt64

// Halfway returns the moment that parts two reports, whose points each differ a little in time.
func Halfway(earlier, later Moment) Moment { return earlier + (later-earlier+1)/2 }

// Setting is how the sender's clock was set when it made a report: the stamp of moment 0.
type Setting Stamp

// Moment places one of the report's stamps.
func (s Setting) Moment(at Stamp) Moment { return Moment(at.since(Stamp(s))) }

const (
	// horizon is twice the time for which OTLP exporters send a report again, by default.
	horizon = 10 * time.Minute
	// Batches that arrive closer together than this may be parts of one report.
	together = 500 * time.Millisecond
)

// sighting is a stamp, and the time of its arrival on the receiver's monotonic clock.
type sighting struct {
	at      Stamp
	arrived time.Duration
}

// Line follows one sender's clock. Its zero value has seen no report.
type Line struct {
	setting Setting
	first   Stamp // under this setting
	latest  sighting
	// interval lay between the arrivals of the last two reports. If all have come in a rush, there is only spacing, of their stamps.
	interval, spacing time.Duration
	// plausible is the latest stamp that was not far ahead of the receiver's clock.
	plausible Stamp
	// behind is a report that was older than the latest. Others that keep pace with it show that the clock was set back.
	behind sighting

	// The setting before this one, and its last stamp.
	former    Setting
	formerEnd Stamp

	seen [16]uint32 // the latest stamps, folded, to know a report that comes twice
	next uint8
}

// Place takes a stamp from a report that has just arrived, and returns the setting by which all the report's stamps
// are to be read. The receiver's clocks are now, which is monotonic, and wall.
func (l *Line) Place(at Stamp, now time.Duration, wall time.Time) Setting {
	if at == 0 {
		return l.setting
	}
	this, ours := sighting{at, now}, Stamp(wall.UnixNano())
	isAhead := func(s Stamp) bool { return s > ours+Stamp(horizon/2) }
	switch {
	case l.latest.at == 0:
		l.first = at
	case l.isFromBeforeTheStep(this) && !l.keepsPace(this):
		return l.former
	case at > l.latest.at:
		if isAhead(at) && at-l.latest.at > Stamp(now-l.latest.arrived+horizon/2) {
			l.step(this)
		}
	case at == l.latest.at:
		return l.setting
	case isAhead(l.latest.at) && at > l.plausible && (at < ours || at-ours < l.latest.at-at),
		l.keepsPace(this):
		l.step(this)
	default:
		return l.setting
	}
	if gap := now - l.latest.arrived; l.latest.at != 0 && gap >= together {
		l.interval = min(gap, time.Minute)
	} else if gap := at.since(l.latest.at); l.latest.at != 0 && gap >= together {
		l.spacing = min(gap, time.Minute)
	}
	if l.latest, l.behind = this, (sighting{}); !isAhead(at) {
		l.plausible = at
	}
	l.seen[l.next], l.next = fold(at), (l.next+1)%uint8(len(l.seen))
	return l.setting
}

// step carries the line on from its latest report, by the time that has passed here.
func (l *Line) step(to sighting) {
	moment := l.setting.Moment(l.latest.at) + Moment(max(to.arrived-l.latest.arrived, time.Millisecond))
	l.former, l.formerEnd = l.setting, l.latest.at
	l.setting, l.first = Setting(to.at-Stamp(moment)), to.at
}

// isFromBeforeTheStep is true of a stamp that fits the last minutes of the former setting, and not the present one.
func (l *Line) isFromBeforeTheStep(s sighting) bool {
	const slack = 5 * time.Second
	off := s.at.since(l.latest.at) - (s.arrived - l.latest.arrived)
	return s.at <= l.formerEnd && l.formerEnd-s.at < Stamp(horizon) && (off > slack || off < -horizon || l.hasSeen(s.at) && s.at > l.latest.at)
}

// keepsPace reports whether a report that seems old is as much later than the last such one as its arrival is,
// while a new one is overdue. Those that are sent again come in a rush or at random, and between new ones.
func (l *Line) keepsPace(s sighting) bool {
	if l.hasSeen(s.at) {
		return false
	}
	waited, silence := s.arrived-l.behind.arrived, s.arrived-l.latest.arrived
	// No report from long before the first is still on its way, so any second one will do.
	if l.behind.at != 0 && l.behind.at < s.at && s.at < l.first && l.first-s.at > Stamp(horizon) && silence >= l.interval {
		return true
	}
	if l.behind.at == 0 || (s.at.since(l.behind.at)-waited).Abs() > max(waited, together)/4 {
		l.behind = s
		return false
	}
	return waited >= together && silence > cmp.Or(l.interval, l.spacing)*3/2
}

func (l *Line) hasSeen(at Stamp) bool { return slices.Contains(l.seen[:], fold(at)) }

func fold(at Stamp) uint32 { return uint32(at) ^ uint32(at>>32) }
