package prometheusliteexporter

import (
	"slices"
	"strings"
	"time"
)

// familySnapshot is a family's live series at one moment, in order. It copies their numbers and shares their labels.
type familySnapshot struct {
	name, help string
	kind       kind
	ids        []identity // by row
	rows       []row
	values     []float64 // beside rows
	spreads    []spread  // beside rows, if the kind has steps
}

// snapshot returns the families that have live series, by name, so that a slow client holds no lock and sees one moment.
func (s *store) snapshot() []familySnapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, live := time.Since(s.epoch), make([]familySnapshot, 0, len(s.families))
	for _, f := range s.families {
		if shot := f.snapshot(now); len(shot.rows) > 0 {
			live = append(live, shot)
		}
	}
	slices.SortFunc(live, func(a, b familySnapshot) int { return strings.Compare(a.name, b.name) })
	return live
}

func (f *family) snapshot(now time.Duration) familySnapshot {
	shot := familySnapshot{
		name: f.name, help: f.help, kind: f.kind, ids: f.ids,
		rows: make([]row, 0, len(f.order)), values: make([]float64, 0, len(f.order)), spreads: make([]spread, 0, len(f.spreads)),
	}
	for _, r := range f.order {
		if kept := &f.states[r]; !kept.expired(now) {
			shot.rows, shot.values = append(shot.rows, r), append(shot.values, kept.value)
			if f.kind.hasSteps() {
				shot.spreads = append(shot.spreads, f.spreads[r])
			}
		}
	}
	return shot
}
