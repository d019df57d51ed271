package lookup

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/node/workload"
)

// Resolver describes containers from cached answers, which it gathers in the background.
type Resolver struct {
	workers   []*worker
	partition *partitionWatch // nil without a file
	cancel    context.CancelFunc
	running   sync.WaitGroup
	// answered is signalled whenever a worker has stored answers.
	answered chan struct{}
	started  time.Time
	// hold is the longest that a new container waits for its name, and timeout bounds one call of a source's ask.
	hold, timeout time.Duration

	mu      sync.Mutex // guards the rest, and the workers' state
	entries map[string]*entry
	scrape  uint64
	current []*entry // in the order of the latest scrape's containers
	sharing sharing
}

// entry is what is known about one container, keyed by its cgroup's path.
type entry struct {
	identity    workload.Identity
	incarnation uint64
	pod         string
	queries     []*query // in order of precedence
	merged      facts
	names       *Names

	lastScrape uint64
	holdUntil  time.Duration // zero once the container has been reported
	// old is true for a container that was there at the first scrape. A source
	// that does not know it is not about to.
	old bool
}

// New starts a Resolver, which must be closed. Nothing is read or contacted
// until a container that a source could know is described.
func New(cfg Config) *Resolver { return start(sources(cfg), cfg) }

func start(sources []source, cfg Config) *Resolver {
	ctx, cancel := context.WithCancel(context.Background())
	r := &Resolver{
		cancel:   cancel,
		answered: make(chan struct{}, 1),
		started:  time.Now(),
		hold:     cfg.NameTimeout,
		timeout:  max(2*cfg.NameTimeout, minTimeout),
		entries:  map[string]*entry{},
		sharing:  newSharing(),
	}
	for _, s := range sources {
		w := newWorker(s)
		r.workers = append(r.workers, w)
		r.running.Go(func() { r.work(ctx, w) })
	}
	if cfg.PartitionFile != "" {
		r.partition = &partitionWatch{path: cfg.PartitionFile}
		r.partition.read()
		r.running.Go(func() { r.partition.follow(ctx) })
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

// Describe fills in the names and grants of containers, which must be all that
// there are now: the others are forgotten. gpus are the host's. If a container
// is new, Describe waits a moment for sources that have been answering promptly.
// Calls must not overlap.
func (r *Resolver) Describe(ctx context.Context, containers []Container, gpus []GPU) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.track(containers) {
		r.awaitAnswers(ctx)
	}
	now := r.now()
	for i, e := range r.current {
		c := &containers[i]
		c.Names, c.Held = e.names, e.held(now)
		if !c.Held {
			e.holdUntil = 0
		}
	}
	r.sharing.grant(containers, r.current, gpus)
}

// Health reports on each source that was configured, and on any other that is failing.
func (r *Resolver) Health() []Health {
	r.mu.Lock()
	defer r.mu.Unlock()
	var health []Health
	for _, w := range r.workers {
		h := w.health(r.now())
		if last := len(health) - 1; last >= 0 && health[last].Source == h.Source {
			health[last].Err = cmp.Or(health[last].Err, h.Err)
		} else if w.remote || h.Err != nil {
			health = append(health, h)
		}
	}
	if r.partition != nil {
		health = append(health, r.partition.health())
	}
	return health
}

// Partition returns the name last read from the partition file, or "".
func (r *Resolver) Partition() string {
	if r.partition == nil {
		return ""
	}
	return r.partition.latest.Load().name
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
			e = r.newEntry(c.Identity)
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

func (r *Resolver) newEntry(id workload.Identity) *entry {
	e := &entry{identity: id, pod: podOf(id), holdUntil: r.now() + r.hold, old: r.scrape == 1}
	for _, w := range r.workers {
		if w.covers(id) {
			e.queries = append(e.queries, &query{worker: w, entry: e})
		}
	}
	names := pathNames(id)
	e.merged.Names.fill(&names)
	e.publish()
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
		if q.worker.grantsOnly || q.worker.down(now) {
			return false
		}
		return q.awaited || !e.old && q.answer != nil && q.answer.progress == imminent
	})
}

// merge combines the sources' answers. Names that no source gives any more are kept.
func (e *entry) merge() {
	var merged facts
	for _, q := range e.queries {
		if q.answer != nil {
			merged.fill(q.answer)
		}
	}
	merged.Names.fill(&e.merged.Names)
	switch e.identity.Runtime {
	case workload.Kubernetes:
		// A sandbox is often inferred from its having no name, so a name overrules that.
		merged.Sandbox = merged.Sandbox && merged.Container == ""
	case workload.Podman:
		merged.Sandbox = e.pod != "" && isPodmanInfra(&merged.Names)
	}
	e.merged = merged
	if !reflect.DeepEqual(merged.Names, *e.names) {
		e.publish()
	}
}

func (e *entry) publish() {
	names := e.merged.Names
	e.names = &names
}
