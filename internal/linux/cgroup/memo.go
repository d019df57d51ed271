package cgroup

import "github.com/otel-headroom/headroom/internal/common/measure"

// recheckRefreshes is the longest that anything remembered of a watched group
// is trusted without a look. For a polled group it is half that.
const recheckRefreshes = 60

func (t *Tree) recheckDue(g *Group) bool {
	turn := (t.refreshes + uint64(g.turn)) % recheckRefreshes
	return turn == 0 || !g.watched && turn == recheckRefreshes/2
}

// memo is what was read of a group and is known to hold still. Its zero value remembers nothing.
type memo struct {
	absent                [numFiles]bool
	quota, memory, cpuset memoOf[bound]
	oomKills              memoOf[measure.Opt[uint64]]
	pressure              [len(pressureFiles)]memoOf[Pressure]
}

// memoOf is a value, with the epoch in which it was read. Epochs start at 1.
type memoOf[T any] struct {
	value T
	epoch uint64
}

const (
	// untilDoubted is the epoch of a value that only a write to its own group changes.
	untilDoubted = 1
	// noEpoch never matches: the value is read every time.
	noEpoch = 0
)

// recall returns m's value if it was read in this epoch, and otherwise reads it. One that was broken is not kept.
func recall[T any](t *Tree, m *memoOf[T], epoch uint64, read func() T) T {
	if m.epoch != epoch || epoch == noEpoch {
		problems := len(t.problems)
		*m = memoOf[T]{read(), epoch}
		if len(t.problems) > problems {
			m.epoch = noEpoch
		}
	}
	return m.value
}

// doubt has all of g read again.
func (g *Group) doubt() {
	g.memo = memo{}
	g.Edits++
}

// tripwire watches a total that includes some rare event of many groups. While
// it stands still, their own counts do too, and need not be read.
type tripwire[T comparable] struct {
	total measure.Opt[T]
	// moved is the last refresh in which total changed or was unknown, and checked the last in which it was read.
	moved, checked uint64
}

func (w *tripwire[T]) check(total measure.Opt[T], refresh uint64) {
	if total != w.total || !total.Known() {
		w.total, w.moved = total, refresh
	}
	w.checked = refresh
}

// epoch is none in the refresh that saw the total move. The groups are then
// read once more, since the kernel may count the total a moment before them.
func (w *tripwire[T]) epoch() uint64 {
	if w.moved == w.checked {
		return noEpoch
	}
	return w.moved
}
