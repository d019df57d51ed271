package node

import (
	"cmp"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// Ending is the whole of a workload that is over, up to the last time that it was seen.
type Ending struct {
	*Label
	LastSeen time.Time
	// Duration runs from when its cgroup was made. Watched is the part of it that the Sampler saw.
	Duration, Watched measure.Seconds
	// Final says that the last reading was of a cgroup with no process, so that no use came after it.
	Final bool

	// CPUTime is the kernel's counter. GPUTime covers the time watched, and is unknown on a host with no GPU.
	CPUTime, GPUTime measure.Opt[measure.Seconds]
	// MemoryPeak is the kernel's if it keeps one. The other two are the highest that a sample saw.
	MemoryPeak, WorkingSetPeak, GPUMemoryPeak measure.Opt[measure.Bytes]
	MemoryLimit                               measure.Opt[measure.Bytes]

	OOMKills measure.Opt[uint64]
	// OOMSuspected says that a kill which no counter explains may have been of this workload.
	OOMSuspected bool

	// Granted is the last grant that was more than none.
	Granted account.Amounts
	// GrantedTime and UsedTime are amounts times seconds, over the time in which there was a grant and use was measured.
	GrantedTime, UsedTime account.Amounts
}

// Efficiency is how much of a grant was needed. Memory must fit at its peak, whereas the others can be spread over time.
func (e *Ending) Efficiency(r account.Resource) measure.Opt[measure.Ratio] {
	used, granted := e.UsedTime[r], e.GrantedTime[r]
	if r == account.Memory {
		used, granted = account.Amount(e.WorkingSetPeak), e.Granted[r]
	}
	// One that ran out of memory needed more than any reading shows.
	if !used.Known() || r == account.Memory && (e.OOMKills.Or(0) > 0 || e.OOMSuspected) {
		return measure.Opt[measure.Ratio]{}
	}
	return measure.Share(used.Or(0), granted.Or(0))
}

// life follows one workload until it ends.
type life struct {
	Ending
	// sighting is the latest, in the sample with that number.
	sighting
	sample uint64
	// at is the time of the sample that it has been counted up to.
	at time.Time
	// missed is when it was first seen as a leftover, and is zero while it counts.
	missed time.Time
	// ends says that it has had something to tell of. ended says that it has been told, and its cgroup lingers.
	ends, ended bool
	// again says that the cgroup has had an earlier life, whose endings told of so many OOM kills.
	again     bool
	toldKills uint64
	// gap says that some CPU time was lost, when the cgroup moved between hierarchies.
	gap bool
	// grant is the one in the latest sample.
	grant account.Amounts
	// uncharged waits for the owner's names.
	uncharged *account.Charge
}

// advance counts w up to the sample at now, and returns its use since l.at as amounts times seconds.
func (l *life) advance(w *Workload, now time.Time, interval measure.Seconds, share account.CPUShare) (span measure.Seconds, used account.Amounts) {
	span = seconds(now.Sub(l.at))
	l.at, l.LastSeen, l.Label = now, w.Stats.At, w.Label
	l.Duration += span
	l.Watched += span
	l.grant, l.MemoryLimit = *cmp.Or(l.wholeGrant, &w.Granted), w.Stats.MemoryLimit
	if l.measured {
		used[account.CPU] = account.Amount(l.cpuSpent)
		used[account.VCore] = share.ToVCores(used[account.CPU])
		used[account.Memory] = times(account.Amount(w.Stats.WorkingSet), min(span, interval))
		used[account.GPU] = times(w.Used[account.GPU], interval) // it is a mean since the sample before, whenever w began
		l.read(&w.Stats)
		l.readGPUs(w, used[account.GPU])
	}
	for r, grant := range l.grant {
		if grant.Or(0) > 0 || l.Granted[r].Or(0) == 0 && grant.Known() {
			l.Granted[r] = grant
		}
		if grant.Or(0) > 0 && used[r].Known() && span > 0 {
			l.GrantedTime[r] = measure.Some(l.GrantedTime[r].Or(0) + grant.Or(0)*float64(span))
			l.UsedTime[r] = measure.Some(l.UsedTime[r].Or(0) + used[r].Or(0))
		}
	}
	return span, used
}

// read takes what a reading of the cgroup says of the whole life. A file that could not be read leaves the last that was known.
func (l *life) read(s *cgroup.Stats) {
	l.Final = s.Occupancy == cgroup.Vacant && l.cpuSpent.Known() && !l.gap
	switch spent, ok := l.cpuSpent.Get(); {
	case !l.CPUTime.Known() && !l.again:
		l.CPUTime = s.CPUTime
	case ok:
		l.CPUTime = measure.Some(l.CPUTime.Or(0) + spent)
	case s.CPUTime.Known():
		l.gap, l.Final = true, false
	}
	if kills, ok := s.OOMKills.Get(); ok {
		l.OOMKills = measure.Some(kills - min(kills, l.toldKills))
	}
	raise(&l.WorkingSetPeak, s.WorkingSet)
	if raise(&l.MemoryPeak, s.Memory); !l.again {
		raise(&l.MemoryPeak, s.MemoryPeak)
	}
}

func (l *life) readGPUs(w *Workload, used measure.Opt[float64]) {
	if used.Known() && (len(w.GPUs) > 0 || l.grant[account.GPU].Known() || l.GPUTime.Known()) {
		l.GPUTime = measure.Some(l.GPUTime.Or(0) + measure.Seconds(used.Or(0)))
	}
	var memory measure.Opt[measure.Bytes]
	for _, use := range w.GPUs {
		if bytes, ok := use.Memory.Get(); ok {
			memory = measure.Some(memory.Or(0) + bytes)
		}
	}
	raise(&l.GPUMemoryPeak, memory)
}

func raise(peak *measure.Opt[measure.Bytes], reading measure.Opt[measure.Bytes]) {
	if reading.Or(0) > peak.Or(0) {
		*peak = reading
	}
	*peak = cmp.Or(*peak, reading)
}

func times(amount measure.Opt[float64], span measure.Seconds) measure.Opt[float64] {
	if v, ok := amount.Get(); ok {
		return measure.Some(v * float64(span))
	}
	return amount
}

func seconds(d time.Duration) measure.Seconds { return measure.Seconds(max(d, 0).Seconds()) }
