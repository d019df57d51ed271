package prometheusliteexporter

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// familySnapshot is a family's live series at one moment, in order. It copies their numbers and shares their labels.
type familySnapshot struct {
	familyKey
	of            *family // only under the store's lock
	help          string
	severalScopes bool
	ids           []identity // by row
	rows          []row
	values        []float64 // beside rows
	spreads       []spread  // beside rows, if the kind has steps
}

// snapshot returns the families that have live series, by name, so that a slow client holds no lock and sees one moment.
func (s *store) snapshot() []familySnapshot {
	s.sorting.Lock()
	defer s.sorting.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	for range 2 { // the second time, those that came during the first
		s.sortNew()
	}
	now, live := ticks(time.Since(s.epoch)), make([]familySnapshot, 0, len(s.families))
	for _, f := range s.families {
		if shot := f.snapshot(now); len(shot.rows) > 0 {
			live = append(live, shot)
		}
	}
	slices.SortFunc(live, func(a, b familySnapshot) int {
		if a.name != b.name {
			return strings.Compare(a.name, b.name)
		}
		return cmp.Or(cmp.Compare(b.claim(), a.claim()), cmp.Compare(a.kind, b.kind))
	})
	for i, shot := range live {
		shot.of.outvoted = i > 0 && live[i-1].name == shot.name
	}
	return slices.DeleteFunc(live, func(shot familySnapshot) bool { return shot.of.outvoted })
}

// sortNew puts new series in order, which after a start takes a large gateway some seconds. It lets go of the lock meanwhile.
func (s *store) sortNew() {
	type job struct {
		of    *family
		ids   []identity
		order []row
	}
	var jobs []job
	for _, f := range s.families {
		if len(f.order) < len(f.ids) {
			jobs = append(jobs, job{f, f.ids, f.order})
		}
	}
	if len(jobs) == 0 {
		return
	}
	s.mu.Unlock()
	for i, j := range jobs {
		jobs[i].order = sorted(j.ids, j.order)
	}
	s.mu.Lock()
	for _, j := range jobs {
		if ids := j.of.ids; len(ids) >= len(j.ids) && slices.Equal(ids[:len(j.ids)], j.ids) { // no sweep has moved the rows
			j.of.order = j.order
		}
	}
}

// claim decides between the types of one name: the proper one wins, and then the one that more senders give it.
func (f *familySnapshot) claim() int {
	senders := map[*sender]bool{}
	for _, r := range f.rows {
		senders[f.ids[r].sender] = true
	}
	if f.of.isProper {
		return 1<<30 + len(senders)
	}
	return len(senders)
}

func (f *family) snapshot(now tick) familySnapshot {
	f.order = sorted(f.ids, f.order)
	shot := familySnapshot{
		familyKey: f.familyKey, of: f, help: f.help, severalScopes: f.severalScopes, ids: f.ids,
		rows: make([]row, 0, len(f.order)), values: make([]float64, 0, len(f.order)), spreads: make([]spread, 0, len(f.spreads)),
	}
	for _, r := range f.order {
		if !f.gone(r, now) {
			shot.rows, shot.values = append(shot.rows, r), append(shot.values, f.states[r].value)
			if f.kind.hasSteps() {
				shot.spreads = append(shot.spreads, f.spreads[r])
			}
		}
	}
	return shot
}
