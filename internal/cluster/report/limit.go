package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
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
	// most spares the count of what is sure to fit.
	fits := func(most int, write func()) bool {
		if !full && most > room-b.kept {
			full = b.size(write) > room-b.kept
		}
		if !full {
			write()
		}
		return !full
	}
	var dispatchers, partitions, queues int // left out
	for _, name := range slices.Sorted(maps.Keys(p.Dispatchers)) {
		b.start = spells[name].start
		if !fits(math.MaxInt, func() { b.putDispatcher(name, p.Dispatchers[name], spells[name]) }) {
			dispatchers++
		}
	}
	b.start = start
	names := slices.AppendSeq(slices.Collect(maps.Keys(p.Partitions)), maps.Keys(p.Whole))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if !fits(math.MaxInt, func() { b.putPartition(name, p.Partitions[name], p.Whole[name]) }) {
			partitions++
		}
	}
	for _, q := range byWorth(p.Queues, room-b.kept) {
		if !fits(mostSeries(q.Queue), func() { b.putQueue(q.Queue) }) {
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
// If there is room for all, it leaves them as they are.
func byWorth(queues []cluster.Queue, room int) []rankedQueue {
	ranked := make([]rankedQueue, len(queues))
	for i := range queues {
		ranked[i].Queue, room = &queues[i], room-mostSeries(&queues[i])
	}
	if room >= 0 {
		return ranked
	}
	for i, q := range ranked {
		if q.IsIdle() {
			ranked[i].idle = 1
		}
	}
	slices.SortFunc(ranked, func(a, b rankedQueue) int {
		return cmp.Or(a.Depth-b.Depth, a.idle-b.idle, strings.Compare(a.Path, b.Path), strings.Compare(a.Partition, b.Partition))
	})
	return ranked
}
