package prometheusliteexporter

import (
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/timeline"
)

// familyKey keeps apart the types that senders give one name. Only one of them is served.
type familyKey struct {
	name string
	kind kind
}

// family is the series of one Prometheus name and type: a table with a row for each, in the order in which they first came.
type family struct {
	familyKey
	help string
	role
	// outvoted says that another type of its name was served last.
	outvoted bool
	// scope is that of its first series. Unless severalScopes, it is that of all.
	scope         *labelSet
	severalScopes bool

	ids     []identity // only appended to or replaced, so that a snapshot can share it
	states  []state
	spreads []spread // empty unless the kind has steps

	index index
	next  row   // after the one last found
	order []row // as they are served. It lacks the newest rows, and is replaced but never changed
}

// row is a series' place in its family's table.
type row uint32

// state is a series' latest point.
type state struct {
	value       float64
	at          timeline.Moment // on its sender's line
	until, life tick            // when it expires, on the store's clock, and how long after its arrival that is
}

// tick is a tenth of a second, of which 32 bits hold 13 years. There are millions of states, so their size matters.
type tick uint32

const tickLength = 100 * time.Millisecond

func ticks(d time.Duration) tick { return tick(d / tickLength) }

func (t tick) duration() time.Duration { return time.Duration(t) * tickLength }

// ended is the expiry of a series that has no point to serve, and the life of one whose latest value was bad.
const ended tick = 0

// gone reports whether a series has expired, or its sender's later report has ended it.
func (f *family) gone(r row, now tick) bool {
	s := &f.states[r]
	return now >= s.until || s.life == ended || f.tier != otherTier && f.ids[r].sender.hasEnded(f.role, s.at)
}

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
	if f.scope == nil {
		f.scope = id.scope
	}
	f.severalScopes = f.severalScopes || f.scope != id.scope
	f.ids, f.states = append(f.ids, id), append(f.states, state{until: ended})
	if f.kind.hasSteps() {
		f.spreads = append(f.spreads, spread{})
	}
	f.index.addLast(f.ids)
	return row(len(f.ids) - 1)
}

// sorted returns an order of all the rows, given one of the older rows.
func sorted(ids []identity, older []row) []row {
	if len(older) == len(ids) {
		return older
	}
	byLabels := func(a, b row) int { return ids[a].compare(ids[b]) }
	added := make([]row, len(ids)-len(older))
	for i := range added {
		added[i] = row(len(older) + i)
	}
	slices.SortFunc(added, byLabels)
	order := make([]row, 0, len(ids))
	for _, r := range added {
		before := 0 // a resource's series are mostly neighbours
		if len(older) > 0 && byLabels(r, older[0]) > 0 {
			before, _ = slices.BinarySearchFunc(older, r, byLabels)
		}
		order, older = append(append(order, older[:before]...), r), older[before:]
	}
	return append(order, older...)
}

// dropGone moves the live series to a table of their own size, once an eighth have gone.
func (f *family) dropGone(now tick) {
	live := 0
	for r := range f.states {
		if f.gone(row(r), now) {
			f.states[r].until = ended
		} else {
			live++
		}
	}
	if 8*(len(f.states)-live) < len(f.states) {
		return
	}
	old, moved := *f, make([]row, len(f.ids))
	f.ids, f.states, f.order, f.spreads = make([]identity, 0, live), make([]state, 0, live), make([]row, 0, live), nil
	for r := range old.states {
		if old.states[r].until != ended {
			moved[r] = row(len(f.ids))
			f.ids, f.states = append(f.ids, old.ids[r]), append(f.states, old.states[r])
			if f.kind.hasSteps() {
				f.spreads = append(f.spreads, old.spreads[r])
			}
		}
	}
	for _, r := range old.order {
		if old.states[r].until != ended {
			f.order = append(f.order, moved[r])
		}
	}
	f.index = newIndex(f.ids)
}
