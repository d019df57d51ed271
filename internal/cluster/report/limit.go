package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
)

const (
	// DefaultMaxSeries is the limit on the series in one report, unless a setting gives another.
	DefaultMaxSeries = 200_000
	leastMaxSeries   = 100
)

// ValidateMaxSeries checks the setting max_series.
func ValidateMaxSeries(n int) error {
	if n < leastMaxSeries {
		return fmt.Errorf("max_series: must be %d or more", leastMaxSeries)
	}
	return nil
}

// fill puts a picture's dispatchers, then its partitions, then its queues, until
// one of them does not fit whole in room series. It then says what was left out.
func (b *batch) fill(p *cluster.Picture, start time.Time, spells map[string]spell, room int) (remedy string, err error) {
	full := false
	fits := func(write func()) bool {
		if !full {
			room -= b.size(write)
			full = room < 0
		}
		if !full {
			write()
		}
		return !full
	}
	var dispatchers, partitions, queues int // left out
	for _, name := range slices.Sorted(maps.Keys(p.Dispatchers)) {
		b.start = spells[name].start
		if !fits(func() { b.putDispatcher(name, p.Dispatchers[name], spells[name]) }) {
			dispatchers++
		}
	}
	b.start = start
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.Partitions)), maps.Keys(p.Whole))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !fits(func() { b.putPartition(name, p.Partitions[name], p.Whole[name]) }) {
			partitions++
		}
	}
	for _, q := range byWorth(p.Queues) {
		if !fits(func() { b.putQueue(q.Queue) }) {
			queues++
		}
	}
	if !full {
		return "", nil
	}
	what := "some queues are"
	if dispatchers+partitions > 0 {
		what = "all queues and some partitions are"
	}
	return "the limit on series is reached, so " + what + " left out: raise max_series, or turn some metrics off",
		fmt.Errorf("max_series is reached: left out %d of %d entries of queues in partitions, %d partitions and %d dispatchers",
			queues, len(p.Queues), partitions, dispatchers)
}

type rankedQueue struct {
	*cluster.Queue
	idle int // 1 if it holds nothing and waits for nothing
}

// byWorth orders queues by how much a report needs them. A parent includes its
// children, so it goes first. On one level, those that hold or wait go first.
func byWorth(queues []cluster.Queue) []rankedQueue {
	ranked := make([]rankedQueue, len(queues))
	for i := range queues {
		q := &queues[i]
		ranked[i] = rankedQueue{q, 1}
		if hasAny(q.Allocated) || hasAny(q.Reserved) || hasAny(q.Pending) || hasAny(q.Waiting) {
			ranked[i].idle = 0
		}
	}
	slices.SortFunc(ranked, func(a, b rankedQueue) int {
		return cmp.Or(a.Depth-b.Depth, a.idle-b.idle, strings.Compare(a.Path, b.Path), strings.Compare(a.Partition, b.Partition))
	})
	return ranked
}

func hasAny[T float64 | int64](amounts map[string]T) bool {
	for _, v := range amounts {
		if v > 0 {
			return true
		}
	}
	return false
}
