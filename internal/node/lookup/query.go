package lookup

import (
	"cmp"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// query is one source's dealings with one container.
type query struct {
	worker      *worker
	entry       *entry          // nil for a worker's listing
	answer      *platform.Facts // the best so far
	incarnation uint64          // the one that answer is of

	awaited bool // asked for, and not yet tried
	again   bool // asked for since the current round began
	misses  int
	due     time.Duration
}

// askNow has the sample wait a moment for the answer.
func (q *query) askNow() {
	q.setAwaited(true)
	q.askSoon()
}

func (q *query) askSoon() {
	q.worker.pending[q] = struct{}{}
	q.again, q.misses, q.due = true, 0, 0
	signal(q.worker.wake)
}

func (q *query) subject() platform.Subject {
	s := platform.Subject{Identity: q.entry.identity, Cgroup: q.entry.cgroup, Vacant: q.entry.occupancy == cgroup.Vacant}
	if q.incarnation == q.entry.incarnation {
		s.Last = q.answer
	}
	for _, other := range q.entry.queries {
		if q.worker.Joins && other != q && other.answer != nil {
			s.Known.Fill(&other.answer.Names)
		}
	}
	return s
}

func (q *query) setAwaited(awaited bool) {
	switch {
	case awaited && !q.awaited:
		q.worker.awaited++
	case q.awaited && !awaited:
		q.worker.awaited--
	}
	q.awaited = awaited
}

// store keeps answer, or only its standing if it is worse than the last, and passes new names on to sources that join on them.
func (q *query) store(answer *platform.Facts) {
	if answer == nil {
		return
	}
	if answer.Progress != platform.Complete && q.answer != nil && q.answer.Progress == platform.Complete {
		kept := *q.answer
		kept.Standing, answer = cmp.Or(answer.Standing, kept.Standing), &kept
	} else if !q.again { // or else it may have restarted during the call
		q.incarnation = q.entry.incarnation
	}
	q.answer = answer
	e, before := q.entry, q.entry.names
	e.merge()
	if e.names == before {
		return
	}
	for _, other := range e.queries {
		if other != q && other.worker.Joins && (other.answer == nil || other.answer.Progress != platform.Complete || before.Sandbox != e.names.Sandbox) {
			other.askNow()
		}
	}
}

// retry rounds the time down, so that containers that began at different times share a round.
func (q *query) retry(first, now time.Duration) {
	wait := backOff(first, q.misses, maxRetry)
	q.misses++
	q.due = (now + wait).Truncate(wait / 2)
}
