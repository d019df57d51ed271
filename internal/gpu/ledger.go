package gpu

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// listing is the driver's list of the processes on a device.
type listing struct {
	memory   map[int]measure.Opt[measure.Bytes] // by PID
	complete bool
}

// add takes an entry of one of the driver's lists. A process that is in two has its memory once.
func (l *listing) add(pid int, memory measure.Opt[measure.Bytes]) {
	if l.memory == nil {
		l.memory = map[int]measure.Opt[measure.Bytes]{}
	}
	if old := l.memory[pid]; !old.Known() || memory.Or(0) > old.Or(0) {
		l.memory[pid] = memory
	}
}

// processSample is a process's mean load since the last query, stamped with its latest activity.
type processSample struct {
	pid int
	sample
}

// ledger divides one device's busy time among processes.
type ledger struct {
	proc procFS
	boot time.Time

	listing listing
	// holders is who had each PID at the last poll. It names a process that has ended since.
	holders map[int]process
	// hidden is true once a process has stayed on the device without showing in /proc.
	hidden bool

	accounts map[processID]*account // since the last take
	gap      bool                   // some of that time could not be divided
}

type account struct {
	cgroups []string
	busy    time.Duration
}

// update takes the processes now on the device, and divides the device's busy
// time since the last update by their samples. The parts never exceed it.
func (l *ledger) update(list listing, samples []processSample, device span, now time.Time) {
	previous := l.holders
	l.listing, l.holders = list, map[int]process{}
	for pid := range list.memory {
		holder, found := l.proc.process(pid)
		if old, known := previous[pid]; !found && known {
			holder, l.hidden = old, l.hidden || old.cgroups == nil
		}
		l.holders[pid] = holder
	}

	// Drivers give one mean a process. Given a series each, the longest shows how many periods passed.
	var sum float64
	periods, counts := 1, map[int]int{}
	for _, s := range samples {
		sum += float64(s.load)
		counts[s.pid]++
		periods = max(periods, counts[s.pid])
	}
	if sum == 0 {
		return
	}
	perLoad := min(float64(device.length)/float64(periods), float64(device.busy)/sum)
	for _, s := range samples {
		l.account(l.author(s, previous, now)).busy += time.Duration(float64(s.load) * perLoad)
	}
}

// author finds the process that a sample is of, which need not be the one that has its PID now.
func (l *ledger) author(s processSample, previous map[int]process, now time.Time) process {
	old, known := previous[s.pid]
	holder, held := l.holders[s.pid]
	if !held {
		var found bool
		holder, found = l.proc.process(s.pid)
		if known && (!found || l.listing.complete && holder.processID != old.processID) {
			holder = old // it has ended, and any successor is not on the device
		}
		l.holders[s.pid] = holder
	}
	// The times prove something only if they are in an order that can be true.
	sampled, started := time.UnixMicro(int64(s.at)), l.boot.Add(holder.started)
	if l.boot.Before(sampled) && sampled.Before(started) && started.Before(now) {
		if known && old.processID != holder.processID {
			return old
		}
		return process{processID: processID{pid: s.pid}}
	}
	return holder
}

func (l *ledger) account(p process) *account {
	if l.accounts == nil {
		l.accounts = map[processID]*account{}
	}
	a := l.accounts[p.processID]
	if a == nil {
		a = &account{}
		l.accounts[p.processID] = a
	}
	a.cgroups = p.cgroups
	return a
}

// take returns each process's use over the given time, which has passed since the last take.
func (l *ledger) take(length time.Duration) []Process {
	for pid := range l.listing.memory {
		l.account(l.holders[pid])
	}
	ids := slices.SortedFunc(maps.Keys(l.accounts), func(a, b processID) int {
		return cmp.Or(cmp.Compare(a.pid, b.pid), cmp.Compare(a.started, b.started))
	})
	var processes []Process
	for _, id := range ids {
		a := l.accounts[id]
		p := Process{PID: id.pid, Cgroups: a.cgroups, Share: measure.Share(a.busy, length).Or(0)}
		if memory, listed := l.listing.memory[id.pid]; listed && l.holders[id.pid].processID == id {
			p.Memory = memory
		} else if l.listing.complete {
			p.Memory = measure.Some[measure.Bytes](0)
		}
		processes = append(processes, p)
	}
	l.accounts, l.gap = nil, false
	return processes
}
