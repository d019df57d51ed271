package node

import (
	"slices"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// details follows a remainder's counters other than its CPU time.
type details struct {
	terms, spare []uint64 // the serials of its groups in the last sample, and a buffer
	user, system gap
	disks        map[string]*[4]gap
	diskLog      diskLog
}

// gap follows the difference between a holder's counter and its containers'. That jumps when a container
// leaves, as the holder keeps its count, and dips because the readings are apart. Neither is passed on.
type gap struct {
	last, total, highest float64
	// lost says that a container has left since last was known.
	begun, lost bool
}

func (g *gap) advance(d difference, lost bool) measure.Opt[float64] {
	if g.lost = g.begun && (g.lost || lost); d.unknown {
		return measure.Opt[float64]{}
	}
	if !g.lost {
		g.total += d.total - g.last
	}
	*g = gap{last: d.total, total: g.total, highest: max(g.highest, g.total), begun: true}
	return measure.Some(g.highest)
}

func (r *details) advance(h *holder, started time.Time, use *remainderUse) {
	var user, system, processes difference
	terms := r.spare[:0]
	for g, sign := range h.terms {
		terms = append(terms, g.serial)
		user.add(sign, account.Amount(g.stats.User))
		if system.add(sign, account.Amount(g.stats.System)); sign > 0 {
			processes.add(sign, account.Amount(g.processes.Count)) // a holder's count leaves out its containers'
		}
	}
	lost := slices.ContainsFunc(r.terms, func(serial uint64) bool { return !slices.Contains(terms, serial) })
	r.terms, r.spare = terms, r.terms
	use.stats.User, use.stats.System = as[measure.Seconds](r.user.advance(user, lost)), as[measure.Seconds](r.system.advance(system, lost))
	if !processes.unknown {
		use.processes = measure.Some(uint64(processes.total))
	}
	use.disks = r.diskLog.advance(r.advanceDisks(h, lost), started, use.stats.At)
}

func (r *details) advanceDisks(h *holder, lost bool) (disks []Disk) {
	for _, g := range h.groups {
		for _, disk := range g.disks.Or(nil) {
			if r.disks == nil {
				r.disks = map[string]*[4]gap{}
			}
			if r.disks[disk.Name] == nil {
				r.disks[disk.Name] = new([4]gap)
			}
		}
	}
	for name, gaps := range r.disks {
		disk := Disk{Name: name}
		for i, d := range h.diskDifferences(name) {
			*disk.Totals.Counters()[i] = as[uint64](gaps[i].advance(d, lost))
		}
		if disk.Totals != (block.IO{}) {
			disks = append(disks, disk)
		}
	}
	slices.SortFunc(disks, func(a, b Disk) int { return strings.Compare(a.Name, b.Name) })
	return disks
}

// diskDifferences returns those of one disk's counters. They are unknown if the holder has stopped listing it.
func (h *holder) diskDifferences(name string) (all [4]difference) {
	listed := false
	for g, sign := range h.terms {
		disks, known := g.disks.Get()
		at := slices.IndexFunc(disks, func(d Disk) bool { return d.Name == name })
		listed = listed || at >= 0 && sign > 0
		for i := range all {
			if all[i].unknown = all[i].unknown || !known; at >= 0 {
				all[i].add(sign, account.Amount(*disks[at].Totals.Counters()[i]))
			}
		}
	}
	for i := range all {
		all[i].unknown = all[i].unknown || !listed
	}
	return all
}

func as[T measure.Seconds | uint64](amount measure.Opt[float64]) measure.Opt[T] {
	if n, ok := amount.Get(); ok {
		return measure.Some(T(n))
	}
	return measure.Opt[T]{}
}
