package prometheusliteexporter

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// family is the series of one Prometheus name: a table with a row for each, in the order in which they first came.
type family struct {
	name, help string
	kind       kind

	ids     []identity // only appended to or replaced, so that a snapshot can share it
	states  []state
	spreads []spread // empty unless the kind has steps

	index index
	next  row   // after the one last found
	order []row // as they are served; it lacks the newest rows until sortNew
}

// row is a series' place in its family's table.
type row uint32

// state is a series' latest point.
type state struct {
	value   float64
	at      pcommon.Timestamp
	arrived time.Duration // on the store's clock
	life    time.Duration // how long after that it is served
}

// ended is the life of a series that has no point to serve.
const ended time.Duration = -1

func (s *state) expired(now time.Duration) bool { return now-s.arrived > s.life }

func (f *family) reading(r row) reading {
	if f.kind.hasSteps() {
		return reading{f.states[r].value, f.spreads[r]}
	}
	return reading{value: f.states[r].value}
}

// find tries the next row first, since a sender's series come in much the same order each time.
func (f *family) find(id identity) (r row, found bool) {
	if r, found = f.next, true; int(r) >= len(f.ids) || f.ids[r] != id {
		r, found = f.index.find(f.ids, id)
	}
	f.next = r + 1
	return r, found
}

// add makes a row that has no point yet.
func (f *family) add(id identity) row {
	f.ids, f.states = append(f.ids, id), append(f.states, state{life: ended})
	if f.kind.hasSteps() {
		f.spreads = append(f.spreads, spread{})
	}
	f.index.addLast(f.ids)
	return row(len(f.ids) - 1)
}

// sortNew merges the newest rows into the order, from its end, so that each older one moves at most once.
func (f *family) sortNew() {
	byLabels := func(a, b row) int { return f.ids[a].compare(f.ids[b]) }
	older := len(f.order)
	for r := older; r < len(f.ids); r++ {
		f.order = append(f.order, row(r))
	}
	added := slices.Clone(f.order[older:])
	slices.SortFunc(added, byLabels)
	for i, r := range slices.Backward(added) {
		at := older // a resource's series are mostly neighbours
		if at > 0 && byLabels(r, f.order[at-1]) < 0 {
			at, _ = slices.BinarySearchFunc(f.order[:at-1], r, byLabels)
		}
		copy(f.order[at+i+1:], f.order[at:older])
		f.order[at+i], older = r, at
	}
}

// dropExpired moves the live series to a table of their own size.
func (f *family) dropExpired(now time.Duration) {
	live := 0
	for r := range f.states {
		if !f.states[r].expired(now) {
			live++
		}
	}
	if live == len(f.states) {
		return
	}
	old, moved := *f, make([]row, len(f.ids))
	f.ids, f.states, f.order, f.spreads = make([]identity, 0, live), make([]state, 0, live), make([]row, 0, live), nil
	for r := range old.states {
		if !old.states[r].expired(now) {
			moved[r] = row(len(f.ids))
			f.ids, f.states = append(f.ids, old.ids[r]), append(f.states, old.states[r])
			if f.kind.hasSteps() {
				f.spreads = append(f.spreads, old.spreads[r])
			}
		}
	}
	for _, r := range old.order {
		if !old.states[r].expired(now) {
			f.order = append(f.order, moved[r])
		}
	}
	f.index = newIndex(f.ids)
}
