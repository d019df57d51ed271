package cgroup

import (
	"math"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// cache is what was read of a group and is known to hold still. Its zero value remembers nothing.
type cache struct {
	absent                [numFiles]bool
	quota, memory, cpuset cached[bound]
	occupancy             occupancyCheck
	oomKills              cached[measure.Opt[uint64]]
	memoryPeak, swap      cached[measure.Opt[measure.Bytes]]
	throttling            cached[Throttling]
	modes                 cached[Modes]
	stirred               uint64 // an epoch
	processes             cached[Processes]
	pressure              [len(pressureFiles)]cached[Pressure]
}

// cached is a value, with the epoch in which it was read. Epochs start at 1.
type cached[T any] struct {
	value T
	epoch uint64
}

const (
	// untilInvalidated is the epoch of a value that only a write to its own group changes.
	untilInvalidated = 1
	// noEpoch never matches: the value is read every time.
	noEpoch = 0
)

// runEpoch is the epoch of a value that changes only while its group runs. It rises with the group's CPU time.
func runEpoch(cpuTime measure.Opt[measure.Seconds]) uint64 {
	if total, ok := cpuTime.Get(); ok {
		return 1 + math.Float64bits(float64(total))
	}
	return noEpoch
}

// recall returns m's value if it was read in this epoch, and otherwise reads it. One that was broken is not kept.
func recall[T any](r *Reader, m *cached[T], epoch uint64, read func() T) T {
	if m.epoch != epoch || epoch == noEpoch {
		problems := len(r.problems)
		*m = cached[T]{read(), epoch}
		if len(r.problems) > problems {
			m.epoch = noEpoch
		}
	}
	return m.value
}

// invalidate has all of g read again.
func (g *Group) invalidate() {
	g.cache = cache{}
	g.Edits++
}

// changeDetector watches a total that includes some rare event of many groups. While
// it stands still, their own counts do too, and need not be read.
type changeDetector[T comparable] struct {
	total measure.Opt[T]
	// moved is the last refresh in which total changed or was unknown, and checked the last in which it was read.
	moved, checked uint64
}

func (w *changeDetector[T]) check(total measure.Opt[T], refresh uint64) {
	if total != w.total || !total.Known() {
		w.total, w.moved = total, refresh
	}
	w.checked = refresh
}

// epoch is none in the refresh that saw the total move. The groups are then
// read once more, since the kernel may count the total a moment before them.
func (w *changeDetector[T]) epoch() uint64 {
	if w.moved == w.checked {
		return noEpoch
	}
	return w.moved
}
