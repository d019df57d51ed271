// Package lookup schedules the asking of sources, so that a sample never waits long for one.
//
// Each source runs on a goroutine of its own and is asked only about
// containers it has not yet described. A sample reads the cached answers.
package lookup

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform"
)

// Container is one container in one sample.
type Container struct {
	Identity *platform.Identity
	Platform *platform.Platform
	// Incarnation changes when the cgroup is made again under the same path.
	Incarnation uint64
}

// Description is what the sources have said of a container. What it points to is never nil and never modified.
type Description struct {
	Facts *platform.Facts
	// Names are those in Facts. The pointer changes only when a name does.
	Names *platform.Names
	// Withheld is true while a new container's name is expected. Its own points
	// should wait, but it counts in the node's sums.
	Withheld bool
}

// Resolver describes containers from cached answers, which it gathers in the background.
type Resolver struct {
	workers []*worker
	open    context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	// answered is signalled whenever a worker has stored answers.
	answered chan struct{}
	started  time.Time
	// hold is the longest that a new container waits for its name, and timeout bounds one call of a source's ask.
	hold, timeout time.Duration

	mu           sync.Mutex // guards the rest, and the workers' state
	entries      map[string]*entry
	scrape       uint64
	current      []*entry // in the order of the latest scrape's containers
	descriptions []Description
}

// entry is what is known about one container, keyed by its cgroup's path.
type entry struct {
	identity    platform.Identity
	incarnation uint64
	platform    *platform.Platform
	queries     []*query // in order of precedence
	merged      *platform.Facts
	names       *platform.Names

	lastScrape uint64
	holdUntil  time.Duration // zero once the container has been reported
	// old is true for a container that was there at the first scrape. A source
	// that does not know it is not about to.
	old bool
}

// New starts a Resolver, which must be closed. Nothing is read or contacted
// until a container that a source could know is described.
func New(sources []platform.Source, nameTimeout time.Duration) *Resolver {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Resolver{
		open:     ctx,
		cancel:   cancel,
		answered: make(chan struct{}, 1),
		started:  time.Now(),
		hold:     nameTimeout,
		timeout:  max(2*nameTimeout, minTimeout),
		entries:  map[string]*entry{},
	}
	for _, s := range sources {
		w := newWorker(s)
		r.workers = append(r.workers, w)
		r.running.Go(func() { r.work(ctx, w) })
	}
	return r
}

// closeWait is how long Close waits for a read from a hung file system, which cannot be interrupted.
const closeWait = time.Second

// Close stops all look-ups.
func (r *Resolver) Close(ctx context.Context) {
	r.cancel()
	stopped := make(chan struct{})
	go func() {
		r.running.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(closeWait):
	case <-ctx.Done():
	}
}

// Describe returns a description of each of the containers, which must be all that there are
// now: the others are forgotten. If one is new, Describe waits a moment for sources that
// have been answering promptly. Calls must not overlap, and each reuses the last one's slice.
func (r *Resolver) Describe(ctx context.Context, containers []Container) []Description {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.track(containers) {
		r.awaitAnswers(ctx)
	}
	now := r.now()
	clear(r.descriptions)
	r.descriptions = r.descriptions[:0]
	for _, e := range r.current {
		withheld := e.held(now)
		if !withheld {
			e.holdUntil = 0
		}
		r.descriptions = append(r.descriptions, Description{e.merged, e.names, withheld})
	}
	return r.descriptions
}

// Statuses reports on each source that was configured, and on any other that is failing.
func (r *Resolver) Statuses() []health.Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	var statuses []health.Status
	for _, w := range r.workers {
		status := w.status(r.now())
		if last := len(statuses) - 1; last >= 0 && statuses[last].Source == status.Source {
			if statuses[last].Err == nil {
				statuses[last] = status
			}
		} else if w.Remote || status.Err != nil {
			statuses = append(statuses, status)
		}
	}
	return statuses
}

// now is monotonic time since the start.
func (r *Resolver) now() time.Duration { return time.Since(r.started) }

// track makes the entries match containers, and reports whether any needs a look-up.
func (r *Resolver) track(containers []Container) (asked bool) {
	r.scrape++
	clear(r.current)
	r.current = r.current[:0]
	for i := range containers {
		c := &containers[i]
		e := r.entries[c.Identity.Path]
		if e == nil {
			e = r.newEntry(c)
			r.entries[c.Identity.Path] = e
		}
		// A requeued job or restarted container keeps its names until it has new ones.
		if e.lastScrape == 0 || e.incarnation != c.Incarnation {
			e.incarnation = c.Incarnation
			for _, q := range e.queries {
				q.askNow()
				asked = true
			}
		}
		e.lastScrape = r.scrape
		r.current = append(r.current, e)
	}
	if len(r.entries) > len(containers) {
		r.forgetEnded()
	}
	return asked
}

func (r *Resolver) newEntry(c *Container) *entry {
	e := &entry{identity: *c.Identity, platform: c.Platform, holdUntil: r.now() + r.hold, old: r.scrape == 1}
	for _, w := range r.workers {
		if w.Covers(c.Identity) {
			e.queries = append(e.queries, &query{worker: w, entry: e})
		}
	}
	e.merged = &platform.Facts{Names: c.Platform.NamesIn(c.Identity)}
	e.names = &e.merged.Names
	return e
}

func (r *Resolver) forgetEnded() {
	for path, e := range r.entries {
		if e.lastScrape != r.scrape {
			delete(r.entries, path)
			for _, q := range e.queries {
				q.worker.drop(q)
			}
		}
	}
}

// awaitAnswers unlocks until no worker is worth waiting for.
func (r *Resolver) awaitAnswers(ctx context.Context) {
	begun := r.now()
	for ctx.Err() == nil {
		var longest time.Duration
		for _, w := range r.workers {
			longest = max(longest, w.worthWaiting(begun, r.now()))
		}
		if longest == 0 {
			return
		}
		r.mu.Unlock()
		select {
		case <-r.answered:
		case <-time.After(longest):
		case <-ctx.Done():
		}
		r.mu.Lock()
	}
}

// held reports whether a source may be about to add to the container's names.
func (e *entry) held(now time.Duration) bool {
	return now < e.holdUntil && slices.ContainsFunc(e.queries, func(q *query) bool {
		if q.worker.GrantsOnly || q.worker.down(now) {
			return false
		}
		return q.awaited || !e.old && q.answer != nil && q.answer.Progress == platform.Imminent
	})
}

// merge combines the sources' answers. Names that no source gives any more are kept.
func (e *entry) merge() {
	merged := new(platform.Facts)
	for _, q := range e.queries {
		if q.answer != nil {
			merged.Fill(q.answer)
		}
	}
	merged.Names.Fill(e.names)
	if e.platform.IsSandbox != nil {
		merged.Sandbox = e.platform.IsSandbox(&e.identity, &merged.Names)
	}
	if e.merged = merged; !reflect.DeepEqual(&merged.Names, e.names) {
		e.names = &merged.Names
	}
}
