package view

import (
	"cmp"
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Rankings lists the containers that stand out.
type Rankings struct {
	// Reported counts the containers that were compared, and Unmeasured those that hold a grant and have no reading of use.
	Reported, Unmeasured                       int
	Busiest, Largest, Throttled, OverAllocated Ranking
}

// Ranking is the containers with the highest of one figure. None has 0.
type Ranking struct {
	Rows []Ranked
	// Measured counts the containers for which the figure is known, and Above those for which it is not 0.
	Measured, Above int
}

// Ranked is one container in a ranking.
type Ranked struct {
	Container
	// Figure is what it is ranked by, and Bar compares it with the first row.
	Figure Amount
	Bar    Share
	// Used and Bound are in one resource type. Bound is the CPU limit of a throttled container, and else the grant.
	Used, Bound Amount
	// Alone says that there is only one host, which need not be named.
	Alone bool

	score  float64
	host   *node
	source *latest.Container
}

func rank(hosts []*node, rows int) Rankings {
	var r Rankings
	for _, n := range hosts {
		r.Reported += len(n.Containers)
		gpusUsed := n.meter(gpu)
		for id, c := range n.Containers {
			offer := func(to *Ranking, score reading, figure, used, bound Amount) {
				to.offer(rows, score, Ranked{Container: Container{ID: id}, Figure: figure, Used: used, Bound: bound, host: n, source: c})
			}
			granted := func(resource string) Amount { return grantOf(c, resource) }
			cpus, bytes := amount(c.Series.Value(latest.ContainerCPU), cpu), amount(c.Series.Value(latest.ContainerMemory), memory)
			throttled := c.Series.Value(latest.ContainerThrottled)
			offer(&r.Busiest, cpus.reading, cpus, cpus, granted(cpu))
			offer(&r.Largest, bytes.reading, bytes, bytes, granted(memory))
			offer(&r.Throttled, throttled, plain(throttled), cpus, amount(c.Series.Value(latest.ContainerLimit, cpu), cpu))

			if !hasUse(c) {
				if slices.ContainsFunc(measuredTypes(), func(resource string) bool { return granted(resource).Positive() }) {
					r.Unmeasured++
				}
				continue
			}
			if isRemainder(id, &c.Names) {
				continue // its containers may use its grant, and that use is in their series
			}
			uses := []Amount{cpus, bytes}
			if granted(gpu).Positive() {
				uses = append(uses, amount(gpusUsed(c), gpu))
			}
			// Types compare by how much of the host lies idle.
			var score reading
			var idle, used Amount
			for _, use := range uses {
				if grant := granted(use.Resource); grant.Positive() && use.Known() {
					unused := max(grant.Or(0)-use.Or(0), 0)
					if s := unused / max(n.capacity(use.Resource).Or(0), grant.Or(0)); s > score.Or(-1) {
						score, idle, used = measure.Some(s), amount(measure.Some(unused), use.Resource), use
					}
				}
			}
			offer(&r.OverAllocated, score, idle, used, granted(used.Resource))
		}
	}
	for _, ranking := range []*Ranking{&r.Busiest, &r.Largest, &r.Throttled, &r.OverAllocated} {
		for i := range ranking.Rows {
			row := &ranking.Rows[i]
			row.Bar = share(measure.Some(row.score / ranking.Rows[0].score))
			row.Container, row.host, row.source = describe(row.host.name, row.ID, &row.source.Names), nil, nil
			row.Alone = len(hosts) == 1
		}
	}
	return r
}

func (r *Ranking) offer(rows int, score reading, row Ranked) {
	if score.Known() {
		r.Measured++
	}
	if row.score = score.Or(0); row.score == 0 {
		return
	}
	if r.Above++; len(r.Rows) == rows && row.score < r.Rows[rows-1].score {
		return
	}
	at, _ := slices.BinarySearchFunc(r.Rows, row, func(a, b Ranked) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.host.name, b.host.name), cmp.Compare(a.ID, b.ID))
	})
	r.Rows = slices.Insert(r.Rows, at, row)
	r.Rows = r.Rows[:min(len(r.Rows), rows)]
}
