package node

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/node/grant"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
)

// roster joins the readings with what the sources say, into workloads and their grants.
type roster struct {
	cfg       *Config
	platforms *all.Platforms
	resolver  *lookup.Resolver
	log       *notices

	labels     labeller
	traffic    traffic
	divider    grant.Divider
	remainders map[string]*remainder // by the holder's id
	samples    uint64
	sampled    time.Time // last
	// contested says that in the last sample, grants that should fit the host did not.
	contested bool

	// These are buffers.
	asked        []lookup.Container
	holders      []holder
	drafts       []draft
	claims       []grant.Member // one for each draft
	sightings    []sighting
	betweenSteps map[uint64]bool
}

func newRoster(cfg *Config, platforms *all.Platforms, resolver *lookup.Resolver, log *notices) *roster {
	return &roster{
		cfg: cfg, platforms: platforms, resolver: resolver, log: log,
		labels: newLabeller(), traffic: newTraffic(), remainders: map[string]*remainder{}, betweenSteps: map[uint64]bool{},
	}
}

// evidence is what the earlier stages of a sample read.
type evidence struct {
	host        hostReading
	share       account.CPUShare
	cgroups     cgroupReading
	network     networkReading
	gpus        gpuReading
	allocatable platform.Limits
}

// draft is a workload before its grant is known.
type draft struct {
	naming
	// group is the container's cgroup or the holder's first, if there is any.
	group    *group
	presence presence
	// rest is set for a remainder.
	rest *remainder
	// namespace is set if it owns one that could be read.
	namespace *namespace
}

// list returns the workloads that count.
func (r *roster) list(ctx context.Context, e *evidence) *listing {
	r.samples++
	described := r.describe(ctx, e.cgroups)
	clear(r.drafts)
	clear(r.claims)
	clear(r.betweenSteps)
	r.drafts, r.claims = r.drafts[:0], r.claims[:0]
	for _, g := range e.cgroups.groups {
		if !g.IsHolder {
			r.draftContainer(g, described[0])
			described = described[1:]
		}
	}
	r.draftUnseen(r.resolver.Unseen(), e.cgroups.groups)
	for i := range r.holders {
		if h := &r.holders[i]; h.Platform.Holders != nil && h.alive() {
			r.draftRemainder(h, i, e.host.At)
		}
	}
	r.sampled = e.host.At
	maps.DeleteFunc(r.remainders, func(_ string, rest *remainder) bool { return rest.sample != r.samples })
	for i := range r.drafts {
		r.claims[i].On = e.gpus.devicesOf(r.drafts[i].group)
	}
	shares := r.divider.Divide(len(r.holders), r.claims, e.gpus.grantable())
	var shouldFit float64
	for i := range r.drafts {
		if g := r.drafts[i].group; g != nil && g.Platform.FitsHost {
			shouldFit += shares[i].Amounts[account.CPU].Or(0)
		}
	}
	r.contested = shouldFit > float64(e.allocatable.CPU.Or(math.MaxInt32))
	r.traffic.assign(r, e)
	return r.complete(e, shares)
}

// describe fills in the holders, and returns a description of each container.
func (r *roster) describe(ctx context.Context, cgroups cgroupReading) []lookup.Description {
	r.holders = slices.Grow(r.holders[:0], len(cgroups.holders))[:len(cgroups.holders)]
	for i, found := range cgroups.holders {
		r.holders[i].reset(found)
	}
	clear(r.asked)
	r.asked = r.asked[:0]
	for _, g := range cgroups.groups {
		if g.HeldBy != discover.NoHolder {
			r.holders[g.HeldBy].note(g)
		}
		if !g.IsHolder {
			r.asked = append(r.asked, lookup.Container{
				Identity: &g.Identity, Platform: g.Platform, Incarnation: g.serial, Cgroup: &g.settings, Occupancy: g.stats.Occupancy,
				Contested: r.contested && g.Platform.FitsHost,
			})
		}
	}
	containers := len(r.asked)
	for i := range r.holders {
		h := &r.holders[i]
		r.asked = append(r.asked, lookup.Container{Identity: &h.Identity, Platform: h.Platform, Cgroup: &h.settings, Occupancy: h.occupancy})
	}
	described := r.resolver.Describe(ctx, r.asked)
	for i := range r.holders {
		r.holders[i].Description = described[containers+i]
	}
	explainNameless(r.asked[:containers], described, r.log)
	return described[:containers]
}

func (r *roster) draftContainer(g *group, described lookup.Description) {
	var h *holder
	if g.HeldBy != discover.NoHolder {
		h = &r.holders[g.HeldBy]
	}
	d := draft{naming: naming{key: workloadKey{serial: g.lineage}, id: &g.Identity, names: described.Names, withheld: described.Withheld}, group: g}
	if d.presence = presenceOf(g, described.Facts, h); d.presence == leftover {
		if g.Platform.HasSteps && described.Facts.Standing == platform.Unjudged && !h.released() {
			r.betweenSteps[g.lineage] = true
		}
		return
	}
	claim := grant.MemberOf(g.Platform, &g.Identity, &g.settings, described.Facts)
	if described.Facts.Standing == platform.Released || h.released() {
		claim.Release()
	}
	if h != nil {
		claim.Holder, h.members = g.HeldBy, append(h.members, member{g, described.Facts, d.presence})
	}
	if g.Guest {
		claim.Role, d.withheld = grant.Guest, d.withheld || h.Withheld
		d.hostID, d.hostNames = &h.Identity, h.Names
	}
	r.drafts, r.claims = append(r.drafts, d), append(r.claims, claim)
}

// draftUnseen adds what a scheduler holds and that has no cgroup yet.
func (r *roster) draftUnseen(unseen []platform.Subject, groups []*group) {
	for i := range unseen {
		s := &unseen[i]
		// A kubelet that makes no cgroups for pods leaves their containers to be counted as their runtime's.
		if len(s.Containers) > 0 && slices.ContainsFunc(groups, func(g *group) bool { return slices.Contains(s.Containers, g.ID) }) {
			continue
		}
		p := r.platforms.Find(func(p *platform.Platform) bool { return p.Runtime == s.Runtime })
		if s.IsHolder {
			r.holders = append(r.holders, holder{Holder: discover.Holder{Identity: s.Identity, Platform: p}, Description: lookup.Description{Facts: s.Answer, Names: &s.Answer.Names}})
			continue
		}
		r.drafts = append(r.drafts, draft{naming: naming{key: workloadKey{id: s.ID}, id: &s.Identity, names: &s.Answer.Names}, presence: placeholder})
		r.claims = append(r.claims, grant.MemberOf(p, &s.Identity, &s.Cgroup, s.Answer))
	}
}

func (r *roster) draftRemainder(h *holder, index int, now time.Time) {
	rest := r.remainders[h.ID]
	if h.since = cmp.Or(r.sampled, now); rest == nil {
		rest = &remainder{started: now}
		made := now
		if len(h.groups) > 0 {
			rest.started, made = h.groups[0].started, h.groups[0].made
		}
		h.since = now.Add(-min(now.Sub(made), now.Sub(h.since)))
		r.remainders[h.ID] = rest
	}
	rest.sample, rest.beside = r.samples, rest.beside || h.runsContainers() || h.runsInSandbox()
	d := draft{naming: naming{key: workloadKey{id: h.ID}, id: &h.Identity, names: h.Names, withheld: h.Withheld}, rest: rest}
	if len(h.groups) > 0 {
		d.group = h.groups[0]
	}
	claim := h.claim()
	claim.Holder = index
	r.drafts, r.claims = append(r.drafts, d), append(r.claims, claim)
}
