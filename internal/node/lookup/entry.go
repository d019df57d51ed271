package lookup

import (
	"reflect"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// entry is what is known about one container or holder.
type entry struct {
	identity    platform.Identity
	incarnation uint64
	platform    *platform.Platform
	queries     []*query // in order of precedence
	merged      *platform.Facts
	names       *platform.Names

	cgroup    platform.Cgroup
	occupancy cgroup.Occupancy
	// rechecks counts the questions asked because the sources and the processes disagree, and recheckAt is the earliest time for the next.
	rechecks  int
	recheckAt time.Duration

	lastScrape uint64
	holdUntil  time.Duration // zero once the container has been reported
	// old is true for a container that was there at the first scrape. A source
	// that does not know it is not about to.
	old bool
}

func (r *Resolver) newEntry(c *Container) *entry {
	e := &entry{identity: *c.Identity, platform: c.Platform, recheckAt: r.now() + missRetry, holdUntil: r.now() + r.hold, old: r.scrape == 1}
	for _, w := range r.workers {
		if w.Covers(c.Identity) {
			e.queries = append(e.queries, &query{worker: w, entry: e, answer: w.takeUnasked(c.Identity.ID)})
		}
	}
	e.merged = &platform.Facts{Names: c.Platform.NamesIn(c.Identity)}
	e.names = &e.merged.Names
	if slices.ContainsFunc(e.queries, func(q *query) bool { return q.answer != nil }) {
		e.merge()
	}
	return e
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

// heldRetry is the longest between two questions about a container that is said to be held, and does not run.
const heldRetry = 30 * time.Second

// observe takes what a sample read of the container, and asks again if that casts doubt on an answer.
func (e *entry) observe(c *Container, now time.Duration) {
	changed := e.lastScrape != 0 && (e.occupancy == cgroup.Vacant) != (c.Occupancy == cgroup.Vacant)
	if e.occupancy = c.Occupancy; c.Cgroup != nil {
		e.cgroup = *c.Cgroup
	}
	longest := e.recheckWithin(c.Contested)
	recheck := longest > 0 && now >= e.recheckAt
	if recheck {
		e.rechecks, e.recheckAt = e.rechecks+1, now+backOff(missRetry, e.rechecks, longest)
	} else if longest == 0 {
		e.rechecks = 0
	}
	for _, q := range e.queries {
		if _, open := q.worker.pending[q]; recheck && q.worker.Judges && !open {
			q.askSoon()
		} else if changed {
			q.worker.listAgain()
		}
	}
}

// recheckWithin returns the longest time between questions about the container's standing, or 0 if nothing puts that in doubt.
func (e *entry) recheckWithin(contested bool) time.Duration {
	switch standing, occupied := e.merged.Standing, e.occupancy == cgroup.Occupied; {
	case standing == platform.Suspended, standing == platform.Held && !occupied:
		return heldRetry
	case standing == platform.Held && contested, standing != platform.Held && standing != platform.Unjudged && occupied:
		return maxRetry
	}
	return 0
}
