// Package lookup schedules the asking of sources, so that a sample never waits long for one.
//
// Each source runs on a goroutine of its own and is asked only about
// containers it has not yet described, or whose answers are due for renewal. A sample reads the cached answers.
package lookup

import (
	"context"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// Container is one container or holder in one sample.
type Container struct {
	Identity *platform.Identity
	Platform *platform.Platform
	// Incarnation changes when the cgroup is made again under the same path.
	Incarnation uint64
	Cgroup      *platform.Cgroup
	// Contested says that the grants of it and its like do not fit the host, so that one of them may be out of date.
	Contested bool
	Occupancy cgroup.Occupancy
}

// key is a container's path. A holder keeps its id while its cgroups come and go.
func (c *Container) key() string {
	if c.Identity.IsHolder {
		return c.Identity.ID
	}
	return c.Identity.Path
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

// New starts a Resolver, which must be closed. Unless a source lists what it
// holds, it is not asked until a container that it could know is described.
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
	r.track(containers)
	r.awaitAnswers(ctx)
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

// Unseen returns, with their answers, the containers and holders that a scheduler holds and that the last Describe
// was not given. What a failing source last said of them is not believed, since nothing else would show their end.
func (r *Resolver) Unseen() (unseen []platform.Subject) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, w := range r.workers {
		if !w.down(r.now()) {
			unseen = append(unseen, w.unasked...)
		}
	}
	return unseen
}

// track makes the entries match containers.
func (r *Resolver) track(containers []Container) {
	r.scrape++
	clear(r.current)
	r.current = r.current[:0]
	now := r.now()
	for i := range containers {
		c := &containers[i]
		e := r.entries[c.key()]
		if e == nil {
			e = r.newEntry(c)
			r.entries[c.key()] = e
		}
		if len(e.queries) > 0 {
			e.observe(c, now)
		}
		// A requeued job or restarted container keeps its names until it has new ones.
		if e.lastScrape == 0 || e.incarnation != c.Incarnation {
			e.incarnation = c.Incarnation
			for _, q := range e.queries {
				q.askNow()
			}
		}
		e.lastScrape = r.scrape
		r.current = append(r.current, e)
	}
	if len(r.entries) > len(containers) {
		r.forgetEnded()
	}
}

func (r *Resolver) forgetEnded() {
	for key, e := range r.entries {
		if e.lastScrape != r.scrape {
			delete(r.entries, key)
			for _, q := range e.queries {
				q.worker.drop(q)
			}
		}
	}
}
