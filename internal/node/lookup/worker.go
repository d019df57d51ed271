package lookup

import (
	"context"
	"errors"
	"maps"
	"math"
	"slices"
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
	// listRetry starts the back-off from a change on the host to the source's usual Refresh.
	listRetry = 4 * time.Second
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
	// listing is always pending for a source that lists what it holds, and unasked is what that added to the subjects.
	listing *query
	unasked []platform.Subject
	// slow is set when the source outlasts a scrape's patience, until it next answers promptly.
	slow      bool
	err       error
	failures  int
	notBefore time.Duration
	// stuckAt is when the round under way will have long outlived its time-out, or never.
	stuckAt time.Duration
}

func newWorker(s platform.Source) *worker {
	w := &worker{Source: s, wake: make(chan struct{}, 1), pending: map[*query]struct{}{}, stuckAt: never}
	if s.List != nil {
		w.listing = &query{worker: w}
		w.listAgain()
	}
	return w
}

// listAgain follows a change on the host, which the scheduler's list may show now or in some seconds.
func (w *worker) listAgain() {
	if w.listing != nil {
		w.listing.askNow()
	}
}

// takeUnasked returns what the last listing said of a container or holder that has now been found, or nil.
func (w *worker) takeUnasked(id string) (answer *platform.Facts) {
	if i := platform.IndexOfID(w.unasked, id); i >= 0 {
		answer = w.unasked[i].Answer
		w.unasked = slices.Delete(w.unasked, i, i+1)
	}
	return answer
}

func (w *worker) drop(q *query) {
	q.setAwaited(false)
	delete(w.pending, q)
	w.listAgain()
	w.forgetFailureIfIdle()
}

// forgetFailureIfIdle is needed because, with nothing left to ask, nothing would show that the source has recovered.
func (w *worker) forgetFailureIfIdle() {
	if len(w.pending) == 0 {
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

// round is one call of a source.
type round struct {
	begun    time.Duration
	queries  []*query // the listing's comes last, and has no subject
	subjects []platform.Subject
	unasked  []platform.Subject
	err      error
}

func (r *Resolver) work(ctx context.Context, w *worker) {
	for ctx.Err() == nil {
		r.mu.Lock()
		call, next := w.nextRound(r.now())
		if len(call.queries) > 0 {
			w.stuckAt = call.begun + 2*r.timeout
		}
		r.mu.Unlock()

		if len(call.queries) == 0 {
			select {
			case <-w.wake:
			case <-time.After(next - call.begun):
			case <-ctx.Done():
			}
			continue
		}

		callCtx, cancel := context.WithTimeout(ctx, r.timeout)
		call.unasked, call.err = w.Call(callCtx, call.subjects)
		cancel()

		r.mu.Lock()
		w.finish(call, r.now())
		r.mu.Unlock()
		signal(r.answered)
	}
}

// nextRound returns the next round, or if that is empty, when there will be one.
func (w *worker) nextRound(now time.Duration) (call round, next time.Duration) {
	call.begun, next = now, never
	for q := range w.pending {
		if due := max(q.due, w.notBefore); due > now {
			next = min(next, due)
		} else if call.queries = append(call.queries, q); len(call.queries) == w.Batch {
			break
		}
	}
	if len(call.queries) > 0 && (w.Together || w.listing != nil) {
		call.queries = slices.DeleteFunc(slices.Collect(maps.Keys(w.pending)), func(q *query) bool { return q == w.listing })
		if w.listing != nil {
			call.queries = append(call.queries, w.listing)
		}
	}
	for _, q := range call.queries {
		if q.again = false; q != w.listing {
			call.subjects = append(call.subjects, q.subject())
		}
	}
	return call, next
}

// finish stores a round's answers and decides when to ask again.
func (w *worker) finish(call round, now time.Duration) {
	w.err, w.slow, w.stuckAt = call.err, now-call.begun > w.patience(), never
	// One unreadable file, or one job, says nothing about the next.
	failed := w.Remote && call.err != nil && len(call.unasked) == 0 && !slices.ContainsFunc(call.subjects, func(s platform.Subject) bool { return s.Answer != nil })
	if failed {
		w.notBefore = now + backOff(failureRetry, w.failures, maxFailureRetry)
		w.failures++
	} else {
		w.failures = 0
		w.keepUnasked(call.unasked)
	}
	w.forgetFailureIfIdle() // its containers may have ended during the call

	for i, q := range call.queries {
		if _, ok := w.pending[q]; !ok {
			continue // the container has ended
		}
		var answer *platform.Facts
		if q != w.listing {
			answer = call.subjects[i].Answer
			q.store(answer)
		}
		if q.again {
			continue
		}
		q.setAwaited(false)
		switch complete := answer != nil && answer.Progress == platform.Complete; {
		case failed:
			// The source's own back-off applies.
		case q == w.listing:
			q.due = now + backOff(listRetry, q.misses, w.Refresh)
			q.misses++
		case complete && w.Refresh > 0:
			q.misses, q.due = 0, now+w.Refresh
		case complete:
			delete(w.pending, q)
		case q.due > call.begun:
			// It only came along with the others.
		case answer == nil || answer.Progress == platform.Partial:
			q.retry(missRetry, now)
		default:
			q.retry(imminentRetry, now)
		}
	}
}

// keepUnasked cleans what a listing added, and leaves out any that was found during the call.
func (w *worker) keepUnasked(unasked []platform.Subject) {
	if w.unasked = nil; len(unasked) == 0 {
		return
	}
	seen := map[string]bool{}
	for q := range w.pending {
		if q != w.listing {
			seen[q.entry.identity.ID] = true
		}
	}
	for _, s := range unasked {
		if !seen[s.ID] {
			clean := new(platform.Facts)
			clean.Fill(s.Answer)
			seen[s.ID], s.Answer = true, clean
			w.unasked = append(w.unasked, s)
		}
	}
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
