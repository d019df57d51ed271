package node

import (
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// Every pod has some kernel memory of its own, and its cgroup is read a moment apart from its
// containers'. A remainder's use is therefore left to the system until it first passes these.
const (
	noticeableMemory = measure.Bytes(1 << 20)
	// The kernel charges a pod some 3 KiB on each CPU for each of its containers' cgroups.
	noticeableMemoryPerCPU = measure.Bytes(8 << 10)
	noticeableCPUs         = measure.CPUs(0.01)
	noticeableCPUShare     = 0.02 // of the containers' use, on top of noticeableCPUs
)

// remainder follows the use that lies in a holder's cgroups and in none of its containers.
type remainder struct {
	started time.Time
	sample  uint64 // the last that had its holder

	// spent can dip, as readings are apart. cpuTime is the highest that it has been.
	spent, cpuTime measure.Seconds
	cpu            account.Meter
	noticed        bool
	// beside says that the holder's work has run in some container, so that the remainder is only what is left over.
	beside bool
	// cpuWatched is the part of cpuTime that this sample shows for the first time, without what was spent before the first sample.
	cpuWatched measure.Opt[measure.Seconds]
	counted    measure.Opt[measure.Seconds]
	details    details
}

// remainderUse is one reading of a remainder.
type remainderUse struct {
	stats     cgroup.Stats
	cpus      measure.Opt[measure.CPUs]
	processes measure.Opt[uint64]
	disks     []Disk
}

// advance accounts for a holder's new readings. It reports false while there is no use to show.
func (r *remainder) advance(h *holder, hostCPUs int, usesGPUs bool) (use remainderUse, shown bool) {
	if len(h.groups) == 0 {
		return use, false
	}
	var spent, memory, workingSet, rss, cache, swap, hugePages difference
	var containersCPUs measure.CPUs
	count := func(g *group, sign float64) {
		spent.add(sign, account.Amount(g.cpuSpent))
		memory.add(sign, account.Amount(g.stats.Memory))
		workingSet.add(sign, account.Amount(g.stats.WorkingSet))
		rss.add(sign, account.Amount(g.stats.RSS))
		cache.add(sign, account.Amount(g.stats.Cache))
		swap.add(sign, account.Amount(g.stats.Swap))
		hugePages.add(sign, measure.Some(float64(g.stats.HugePages)))
	}
	for g, sign := range h.terms {
		if count(g, sign); sign < 0 {
			containersCPUs += g.cpus.Or(0)
		}
	}

	// What is known is added even if a term is not: that one's next reading spans the gap.
	r.spent += measure.Seconds(spent.total)
	use.stats = cgroup.Stats{
		At: h.groups[0].stats.At, Memory: memory.bytes(), WorkingSet: workingSet.bytes(), RSS: rss.bytes(),
		Cache: cache.bytes(), Swap: swap.bytes(), HugePages: hugePages.bytes().Or(0),
	}
	if !spent.unknown {
		r.cpuTime = max(r.cpuTime, r.spent)
		use.stats.CPUTime = measure.Some(r.cpuTime)
	}
	if all, ok := use.stats.Memory.Get(); ok && use.stats.WorkingSet.Or(0) > all {
		use.stats.WorkingSet = use.stats.Memory
	}
	use.cpus = r.cpu.Advance(use.stats.CPUTime, use.stats.At)
	ownMemory := max(noticeableMemory, noticeableMemoryPerCPU*measure.Bytes(hostCPUs*len(h.members)))
	r.noticed = r.noticed || usesGPUs || use.stats.WorkingSet.Or(0) >= ownMemory || use.cpus.Or(0) >= noticeableCPUs+noticeableCPUShare*containersCPUs
	if !r.counted.Known() && !h.groups[0].isNew {
		r.counted = use.stats.CPUTime
	}
	if r.cpuWatched = (measure.Opt[measure.Seconds]{}); r.noticed && !spent.unknown {
		r.cpuWatched, r.counted = measure.Some(r.cpuTime-r.counted.Or(0)), use.stats.CPUTime
	}
	r.details.advance(h, r.started, &use)
	return use, r.noticed
}

// terms yields the groups whose use makes up a remainder's, with their signs.
func (h *holder) terms(yield func(g *group, sign float64) bool) {
	for _, g := range h.groups {
		if !yield(g, +1) {
			return
		}
	}
	for _, m := range h.members {
		if m.Inside && m.presence == running && !yield(m.group, -1) {
			return
		}
	}
}

// difference is a sum with signs, of which any term may be unknown.
type difference struct {
	total   float64
	unknown bool
}

func (d *difference) add(sign float64, term measure.Opt[float64]) {
	d.total, d.unknown = d.total+sign*term.Or(0), d.unknown || !term.Known()
}

func (d difference) bytes() measure.Opt[measure.Bytes] {
	if d.unknown {
		return measure.Opt[measure.Bytes]{}
	}
	return measure.Some(measure.Bytes(max(d.total, 0)))
}
