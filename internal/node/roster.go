package node

import (
	"context"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/grant"
	"github.com/otel-headroom/headroom/internal/node/lookup"
)

// roster joins the readings with what the sources say, into workloads.
type roster struct {
	resolver *lookup.Resolver
	log      *notices
	labels   labeller
	divider  grant.Divider

	// These are buffers.
	containers []lookup.Container
	members    []grant.Member
	holders    map[string]int
}

func newRoster(resolver *lookup.Resolver, log *notices) *roster {
	return &roster{resolver: resolver, log: log, labels: newLabeller(), holders: map[string]int{}}
}

// evidence is what the earlier stages of a sample read.
type evidence struct {
	host    Host
	share   account.CPUShare
	cgroups cgroupReading
	gpus    gpuReading
}

type listing struct {
	workloads, ended []Workload
	ledger           *account.Ledger
}

func (r *roster) list(ctx context.Context, e evidence) listing {
	r.containers, r.members = r.containers[:0], r.members[:0]
	for _, g := range e.cgroups.groups {
		r.containers = append(r.containers, lookup.Container{Identity: &g.Identity, Platform: g.Platform, Incarnation: g.serial})
	}
	described := r.resolver.Describe(ctx, r.containers)
	explainNameless(r.containers, described, r.log)
	clear(r.holders)
	for i, g := range e.cgroups.groups {
		m := grant.MemberOf(g.Platform, &g.Identity, &g.settings, described[i].Facts)
		if g.Holder != "" {
			if _, ok := r.holders[g.Holder]; !ok {
				r.holders[g.Holder] = len(r.holders)
			}
			m.Holder = r.holders[g.Holder]
		}
		r.members = append(r.members, m)
	}
	shares := r.divider.Divide(len(r.holders), r.members, e.gpus.grantable())
	// On a host with no GPU, a grant of none is not worth a point for each container.
	anyGPU := e.gpus.Capacity.Or(1) > 0 || slices.ContainsFunc(shares, func(a account.Amounts) bool { return a[account.GPU].Or(0) > 0 })

	l := listing{workloads: make([]Workload, len(shares)), ledger: account.NewLedger(e.host.Partition)}
	for i, g := range e.cgroups.groups {
		cpus, w := account.Amount(g.cpus), &l.workloads[i]
		*w = Workload{
			Label:    r.labels.of(w, g.serial, &g.Identity, described[i].Names, e.host.Partition),
			Reported: g.reported && !described[i].Withheld,
			Started:  g.started,
			Stats:    g.stats,
			Used:     account.Amounts{account.CPU: cpus, account.VCore: e.share.ToVCores(cpus), account.Memory: account.Amount(g.stats.WorkingSet), account.GPU: e.gpus.usedBy(g)},
			Granted:  e.share.Complete(shares[i]),
			GPUs:     e.gpus.usage.Uses[g],
		}
		if !anyGPU {
			w.Granted[account.GPU] = measure.Opt[float64]{}
		}
		l.ledger.Add(w.Partition, &w.Used, &w.Granted)
	}
	l.ended = r.labels.sweep()
	return l
}
