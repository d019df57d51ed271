package node

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/grant"
)

// listing is the workloads of one sample, with their sums.
type listing struct {
	workloads, podNetworks []Workload
	// sightings has one for each workload, and betweenSteps the lineages of the leftovers that may be jobs between steps. Both are valid until the next sample.
	sightings    []sighting
	betweenSteps map[uint64]bool
	holders      []Holder
	ledger       *account.Ledger
	// cpuLost and memoryLost say that a broken or missing file hides some workload's use.
	cpuLost, memoryLost bool
	// hugePages is the part of the workloads' memory that is from the host's pool of them.
	hugePages measure.Bytes
}

// complete turns the drafts into workloads, given their shares.
func (r *roster) complete(e *evidence, shares []grant.Share) *listing {
	l := &listing{workloads: make([]Workload, 0, len(shares)), betweenSteps: r.betweenSteps, ledger: account.NewLedger(e.host.Partition)}
	clear(r.sightings)
	r.sightings = r.sightings[:0]
	// On a host with no GPU, a grant of none is not worth a point for each container.
	anyGPU := e.gpus.Capacity.Or(1) > 0 || slices.ContainsFunc(shares, func(s grant.Share) bool { return s.Amounts[account.GPU].Or(0) > 0 })
	room, totals := e.cgroups.room, make([]account.Amounts, len(r.holders))
	for i := range r.drafts {
		d, holder := &r.drafts[i], r.claims[i].Holder
		l.workloads = append(l.workloads, Workload{Started: e.host.At, Stats: cgroup.Stats{At: e.host.At}, Granted: e.share.Complete(shares[i].Amounts)})
		w := &l.workloads[len(l.workloads)-1]
		if !anyGPU {
			w.Granted[account.GPU] = measure.Opt[float64]{}
		}
		entry := account.Entry{Partition: d.partition(e.host.Partition), Used: &w.Used, Allocated: &w.Granted, Covered: shares[i].Covered}
		measured := false
		if d.rest != nil {
			measured = l.measureRemainder(w, &entry, d, &r.holders[holder], e)
		} else if d.group != nil {
			measured = l.measureContainer(w, d, e)
		}
		entry.UsedElsewhere = !measured && holder != grant.NoHolder
		l.ledger.Add(entry)
		if w.Withheld, w.covered = d.withheld, shares[i].Covered; entry.UsedElsewhere {
			w.unused = e.seesAllUseOf(&w.Granted)
		}
		if holder != grant.NoHolder {
			totals[holder].Add(&w.Granted)
		}

		if d.namespace != nil {
			r.traffic.measure(w, d, r.labels.known[d.key] == nil)
		}
		if d.rest != nil && !measured && !w.Granted.AnyAboveZero() {
			if len(w.Interfaces) > 0 {
				w.Label = r.labels.of(&d.naming, entry.Partition)
				l.keepTraffic(w)
			}
			l.workloads = l.workloads[:len(l.workloads)-1]
			continue
		}
		w.Label = r.labels.of(&d.naming, entry.Partition)
		switch {
		case d.withheld:
		case d.group != nil && d.group.reported:
			w.Reported = true
		case room > 0 && r.takesSpareRoom(d, w):
			w.Reported = true
			room--
		case len(w.Interfaces) > 0:
			l.keepTraffic(w)
		}
		r.sightings = append(r.sightings, r.sight(i, measured, totals))
	}
	for i := range r.holders {
		if h := &r.holders[i]; h.alive() {
			l.holders = append(l.holders, Holder{h.Identity, totals[i]})
		}
	}
	r.labels.sweep()
	r.traffic.sweep(r)
	l.sightings = r.sightings
	return l
}

// seesAllUseOf marks the granted resources whose use would have been seen, had there been any.
func (e *evidence) seesAllUseOf(granted *account.Amounts) (seen account.Flags) {
	for r, grant := range granted {
		seen[r] = grant.Known() && e.cgroups.complete
	}
	seen[account.GPU] = seen[account.GPU] && e.gpus.usage.Busy.Known()
	return seen
}

// sight keeps a pointer into totals, the holders' grants, which are still being added up.
func (r *roster) sight(i int, measured bool, totals []account.Amounts) sighting {
	d, holder := &r.drafts[i], r.claims[i].Holder
	s := sighting{key: d.key, measured: measured}
	if holder != grant.NoHolder {
		h := &r.holders[holder]
		if s.heldSince = h.since; d.rest != nil && !d.rest.beside || d.names.Sandbox && h.runsInSandbox() {
			s.wholeGrant = &totals[holder]
		}
	}
	if d.group != nil {
		s.group, s.made, s.included, s.cpuSpent = d.group, d.group.made, d.group.included, d.group.cpuWatched
	}
	if d.rest != nil {
		s.group, s.cpuSpent, s.silent = nil, d.rest.cpuWatched, d.rest.beside
	}
	return s
}

func (l *listing) measureContainer(w *Workload, d *draft, e *evidence) (measured bool) {
	g := d.group
	w.Started = g.started
	if d.presence == placeholder {
		w.Stats = cgroup.Stats{At: g.stats.At, CPULimit: g.stats.CPULimit, MemoryLimit: g.stats.MemoryLimit, Occupancy: g.stats.Occupancy}
		return false
	}
	w.Stats, w.Processes, w.Disks = g.stats, g.processes.Count, g.disks.Or(nil)
	l.addUse(w, g.cpus, g, e)
	l.noteLosses(g)
	return true
}

func (l *listing) measureRemainder(w *Workload, entry *account.Entry, d *draft, h *holder, e *evidence) (measured bool) {
	// What is unknown of a holder's grant shows in its containers', if it has any.
	if entry.Remainder = true; h.hasContainers() {
		for r := range entry.Covered {
			entry.Covered[r] = true
		}
	}
	for _, g := range h.groups {
		if g.broken {
			l.noteLosses(g)
		}
	}
	use, shown := d.rest.advance(h, e.host.CPUs.Or(0), len(e.gpus.usage.Uses[d.group]) > 0)
	if shown {
		w.Stats, w.Processes, w.Disks = use.stats, use.processes, use.disks
		l.addUse(w, use.cpus, d.group, e)
	}
	w.Started = notAfter(d.rest.started, w.Stats.At)
	return shown
}

// addUse fills in w's use from its Stats, its busy CPUs and the GPUs that g is on.
func (l *listing) addUse(w *Workload, busy measure.Opt[measure.CPUs], g *group, e *evidence) {
	cpus := account.Amount(busy)
	w.Used = account.Amounts{account.CPU: cpus, account.VCore: e.share.ToVCores(cpus), account.Memory: account.Amount(w.Stats.WorkingSet), account.GPU: e.gpus.usedBy(g)}
	w.GPUs = e.gpus.usage.Uses[g]
	l.hugePages += w.Stats.HugePages
}

func (l *listing) noteLosses(g *group) {
	// A directory with neither figure, such as a lone cpuset, holds no use.
	if hasCPU, hasMemory := g.stats.CPUTime.Known(), g.stats.WorkingSet.Known(); g.broken || hasCPU || hasMemory {
		l.cpuLost, l.memoryLost = l.cpuLost || !hasCPU, l.memoryLost || !hasMemory
	}
}

// keepTraffic reports the interfaces of a remainder that has no other series. They take no room, as some container in the pod has.
func (l *listing) keepTraffic(w *Workload) {
	l.podNetworks = append(l.podNetworks, Workload{Label: w.Label, Reported: !w.Withheld, Started: w.Started, Stats: cgroup.Stats{At: w.Stats.At}, Interfaces: w.Interfaces})
	w.Interfaces = nil
}

// takesSpareRoom reports whether a workload that is no running container has series, if the limit leaves room.
func (r *roster) takesSpareRoom(d *draft, w *Workload) bool {
	return r.passesFilters(d) && (d.group == nil || d.rest != nil || w.Stats.Occupancy == cgroup.Vacant)
}

func (r *roster) passesFilters(d *draft) bool {
	if d.group == nil {
		// Filters go by path, so with any of them set, what has no cgroup is left out.
		return len(r.cfg.Include)+len(r.cfg.Exclude) == 0
	}
	return d.group.included
}
