package node

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// longestPause is how long a job's empty cgroup is taken to be between two steps, if no source knows better.
const longestPause = 10 * time.Minute

// sighting is what a history needs to know of a workload, beside the Workload.
type sighting struct {
	key workloadKey
	// group is a container's cgroup, and nil for a remainder.
	group *group
	// made is when it began, or zero if it has no cgroup.
	made     time.Time
	cpuSpent measure.Opt[measure.Seconds] // since the sample before
	// heldSince, if not zero, is from when its holder's grant is still to be charged. That grant only moves between the holder's workloads.
	heldSince time.Time

	// wholeGrant is its holder's, if it stands for all of that one's work.
	wholeGrant *account.Amounts

	included, measured bool
	// silent marks a remainder that has no ending, since its holder's containers have.
	silent bool
}

// history follows workloads from sample to sample. It charges them to their owners, and finds those that have ended.
type history struct {
	cfg    *Config
	log    *notices
	owners *account.Owners
	lives  map[workloadKey]*life
	sample uint64
	// now and last are the times of this sample and the one before. They are equal in the first.
	now, last time.Time
}

func newHistory(cfg *Config, log *notices) *history {
	return &history{cfg: cfg, log: log, owners: account.NewOwners(cfg.Owners), lives: map[workloadKey]*life{}}
}

func (h *history) advance(e *evidence, listed *listing) ([]account.OwnerCounter, []Ending) {
	h.sample++
	h.last, h.now = cmp.Or(h.now, e.host.At), e.host.At
	h.owners.Begin(h.now)
	for i := range listed.workloads {
		h.count(h.lifeOf(&listed.sightings[i]), &listed.workloads[i], e)
	}
	var over []*life
	if len(h.lives) > len(listed.workloads) {
		over = h.sweep(e, listed)
	}
	if h.log.Began("owners overflow", h.owners.Overflowing()) {
		h.log.Warn("More owners than owners.limit: the rest are counted together", zap.Int("limit", h.cfg.Owners.Limit), zap.String("remedy", "raise owners.limit"))
	}
	return h.owners.End(), h.endings(over, e.cgroups)
}

func (h *history) lifeOf(s *sighting) *life {
	l := h.lives[s.key]
	switch {
	case l == nil:
		l = &life{at: h.now}
		if !s.made.IsZero() {
			// What it did before the sample before is no part of the counters, or a restart would count it again.
			age, unseen := max(h.now.Sub(s.made), 0), h.now.Sub(h.last)
			l.at, l.Duration = h.now.Add(-min(age, unseen)), seconds(age-unseen)
		}
		h.lives[s.key] = l
	case l.ended:
		l = &life{at: h.last, again: true, toldKills: l.toldKills + l.OOMKills.Or(0)}
		h.lives[s.key] = l
	}
	// A job that runs again has held its grant through its pause. A holder that has lost its cgroup passed the filters with it.
	included := l.included
	l.sighting, l.sample, l.missed = *s, h.sample, time.Time{}
	l.included = l.included || included
	// A grant that only waited for its cgroup has not ended when that comes.
	l.ends = !s.silent && (l.ends || s.measured || s.group != nil)
	return l
}

// count adds a workload's last interval to its life, and to its owner.
func (h *history) count(l *life, w *Workload, e *evidence) {
	span, used := l.advance(w, h.now, seconds(h.now.Sub(h.last)), e.share)
	if !l.heldSince.IsZero() {
		span = seconds(h.now.Sub(l.heldSince))
	}
	charge := w.Charge(span, used)
	if !w.Withheld {
		h.settle(l)
		h.owners.Charge(h.cfg.OwnerOf(l.Label), &charge)
		return
	}
	if l.uncharged == nil {
		l.uncharged = new(account.Charge)
	}
	l.uncharged.Add(&charge)
}

// settle charges what has waited for names to the owner that is known by now.
func (h *history) settle(l *life) {
	if l.uncharged != nil {
		h.owners.Charge(h.cfg.OwnerOf(l.Label), l.uncharged)
		l.uncharged = nil
	}
}

// sweep deals with the lives that this sample's listing lacks, and returns those that are over.
func (h *history) sweep(e *evidence, listed *listing) (over []*life) {
	for key, l := range h.lives {
		if l.sample == h.sample {
			continue
		}
		gone := l.group == nil || l.group.isGone(key.serial)
		lingers := !gone && l.group.round == e.cgroups.round
		if lingers && !l.ended {
			h.countLeftover(l, e)
		}
		h.settle(l)
		// One that is neither gone nor read is no longer taken for a container, as when it turns out to hold a Kubernetes node.
		paused := listed.betweenSteps[key.serial] && h.now.Sub(l.missed) < longestPause
		if l.ends && !l.ended && (gone || lingers && !paused) {
			l.ended, over = true, append(over, l)
		}
		if !lingers {
			delete(h.lives, key)
		}
	}
	return over
}

// countLeftover reads a container's cgroup that no longer counts, and counts the last interval if it still ran in that.
func (h *history) countLeftover(l *life, e *evidence) {
	l.missed, l.cpuSpent = cmp.Or(l.missed, h.now), l.group.cpuWatched
	if l.cpuSpent.Or(0) == 0 { // a process cannot end without using CPU time
		if l.measured {
			l.read(&l.group.stats)
		}
		return
	}
	w := Workload{Label: l.Label, Stats: l.group.stats, Granted: l.grant}
	w.Used[account.GPU], l.wholeGrant = e.gpus.usedBy(l.group), nil
	if l.heldSince.IsZero() {
		h.count(l, &w, e)
	} else { // its grant and its last use have passed to its holder's remainder
		l.advance(&w, h.now, seconds(h.now.Sub(h.last)), e.share)
	}
}

func (h *history) endings(over []*life, cgroups cgroupReading) (endings []Ending) {
	if !h.cfg.Endings {
		return nil
	}
	blameForStrayKills(over, cgroups)
	for _, l := range over {
		if l.included {
			endings = append(endings, l.Ending)
		}
	}
	slices.SortFunc(endings, func(a, b Ending) int { return strings.Compare(a.Path, b.Path) })
	return endings
}
