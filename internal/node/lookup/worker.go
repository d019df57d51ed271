package lookup

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform"
)

const (
	// How long a scrape waits for a source to describe new containers.
	filePatience   = 500 * time.Millisecond
	remotePatience = 100 * time.Millisecond
	// minTimeout is the least time that one call of a source's ask is given.
	minTimeout = 10 * time.Second

	// Back-off for one container that a source did not describe.
	imminentRetry = 250 * time.Millisecond
	missRetry     = 4 * time.Second
	maxRetry      = 256 * time.Second
	// Back-off for a whole source that fails.
	failureRetry    = time.Second
	maxFailureRetry = 64 * time.Second

	never = time.Duration(math.MaxInt64)
)

// worker runs one source. Its state is guarded by Resolver.mu, and times are Resolver.now's.
type worker struct {
	platform.Source
	wake chan struct{}

	pending map[*query]struct{}
	awaited int // how many pending queries are awaited
	// slow is set when the source outlasts a scrape's patience, until it next answers promptly.
	slow      bool
	err       error
	failures  int
	notBefore time.Duration
	// stuckAt is when the round under way will have long outlived its time-out, or never.
	stuckAt time.Duration
}

// query is one source's dealings with one container.
type query struct {
	worker *worker
	entry  *entry
	answer *platform.Facts // the best so far

	awaited bool // asked for, and not yet tried
	again   bool // asked for since the current round began
	misses  int
	due     time.Duration
}

func newWorker(s platform.Source) *worker {
	return &worker{Source: s, wake: make(chan struct{}, 1), pending: map[*query]struct{}{}, stuckAt: never}
}

func (q *query) askNow() {
	q.worker.pending[q] = struct{}{}
	q.again, q.misses, q.due = true, 0, 0
	q.setAwaited(true)
	signal(q.worker.wake)
}

func (q *query) subject() platform.Subject {
	s := platform.Subject{Identity: q.entry.identity}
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

func (w *worker) drop(q *query) {
	q.setAwaited(false)
	delete(w.pending, q)
	if len(w.pending) == 0 {
		// With nothing left to ask, nothing else would show that it has recovered.
		w.err, w.failures, w.notBefore = nil, 0, 0
	}
}

func (w *worker) down(now time.Duration) bool { return w.failures > 0 || now > w.stuckAt }

var errStuck = errors.New("a read has not returned")

func (w *worker) status(now time.Duration) health.Status {
	if now > w.stuckAt {
		return health.Of(w.Name, errStuck, "look for a hung file system among those that this source reads")
	}
	return health.Of(w.Name, w.err, w.Remedy)
}

func (w *worker) patience() time.Duration {
	if w.Remote {
		return remotePatience
	}
	return filePatience
}

// worthWaiting returns how much longer a scrape that began waiting at begun should wait for w.
func (w *worker) worthWaiting(begun, now time.Duration) time.Duration {
	if w.awaited == 0 || w.slow || w.down(now) {
		return 0
	}
	left := begun + w.patience() - now
	w.slow = left <= 0
	return max(left, 0)
}

func (r *Resolver) work(ctx context.Context, w *worker) {
	for ctx.Err() == nil {
		r.mu.Lock()
		begun := r.now()
		round, next := w.dueQueries(begun)
		subjects := make([]platform.Subject, len(round))
		for i, q := range round {
			q.again = false
			subjects[i] = q.subject()
			w.stuckAt = begun + 2*r.timeout
		}
		r.mu.Unlock()

		if len(round) == 0 {
			select {
			case <-w.wake:
			case <-time.After(next - begun):
			case <-ctx.Done():
			}
			continue
		}

		roundCtx, cancel := context.WithTimeout(ctx, r.timeout)
		err := w.Ask(roundCtx, subjects)
		cancel()

		r.mu.Lock()
		w.finish(round, subjects, err, begun, r.now())
		r.mu.Unlock()
		signal(r.answered)
	}
}

// dueQueries returns the next round, or if that is empty, when there will be one.
func (w *worker) dueQueries(now time.Duration) (round []*query, next time.Duration) {
	next = never
	for q := range w.pending {
		if due := max(q.due, w.notBefore); due > now {
			next = min(next, due)
		} else if round = append(round, q); len(round) == w.Batch {
			break
		}
	}
	return round, next
}

// finish stores a round's answers and decides when to ask again.
func (w *worker) finish(round []*query, subjects []platform.Subject, err error, begun, now time.Duration) {
	w.err, w.slow, w.stuckAt = err, now-begun > w.patience(), never
	// One unreadable file, or one job, says nothing about the next.
	failed := w.Remote && err != nil
	for _, s := range subjects {
		failed = failed && s.Answer == nil
	}
	if failed {
		w.notBefore = now + backOff(failureRetry, w.failures, maxFailureRetry)
		w.failures++
	} else {
		w.failures = 0
	}

	for i, q := range round {
		if _, ok := w.pending[q]; !ok {
			continue // the container has ended
		}
		answer := subjects[i].Answer
		q.store(answer)
		if q.again {
			continue
		}
		q.setAwaited(false)
		switch {
		case failed:
			// The source's own back-off applies.
		case answer == nil || answer.Progress == platform.Partial:
			q.retry(missRetry, now)
		case answer.Progress == platform.Imminent:
			q.retry(imminentRetry, now)
		case w.Refresh > 0:
			q.misses, q.due = 0, (now + w.Refresh).Truncate(w.Refresh)
		default:
			delete(w.pending, q)
		}
	}
}

// store keeps answer unless it is worse than the last, and passes new names on to sources that join on them.
func (q *query) store(answer *platform.Facts) {
	if answer == nil || answer.Progress != platform.Complete && q.answer != nil && q.answer.Progress == platform.Complete {
		return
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

func backOff(first time.Duration, attempts int, most time.Duration) time.Duration {
	return min(first<<min(attempts, 16), most)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
