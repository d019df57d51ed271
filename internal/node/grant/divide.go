// Package grant is the arithmetic that divides what a holder or several containers
// were granted together. It reads nothing, and knows no platform by name.
package grant

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/platform"
)

// NoHolder is the holder of a container that holds its own grant.
const NoHolder = -1

// Member is one container's claim.
type Member struct {
	platform.Claim
	// Holder is the index of its holder, or NoHolder.
	Holder int
	GPUs   measure.Opt[[]platform.GPURef]
}

// Divider divides grants. Its buffers are reused, so that a sample allocates nothing. The zero Divider is ready.
type Divider struct {
	pools  []holderPools
	cards  cardSharing
	shares []account.Amounts
}

type holderPools struct{ cpu, memory pool }

// Divide returns what each member is granted, such that a plain sum counts nothing twice. The next call reuses the result.
func (d *Divider) Divide(holders int, members []Member, gpus []GPU) []account.Amounts {
	d.pools = slices.Grow(d.pools[:0], holders)[:holders]
	clear(d.pools)
	d.cards.count(members, gpus)
	for i := range members {
		if m := &members[i]; m.Holder != NoHolder {
			d.pools[m.Holder].cpu.add(account.Amount(m.Own.CPU))
			d.pools[m.Holder].memory.add(account.Amount(m.Own.Memory))
		}
	}
	d.shares = d.shares[:0]
	for i := range members {
		m := &members[i]
		share := account.Amounts{account.CPU: account.Amount(m.Own.CPU), account.VCore: m.VCores, account.Memory: account.Amount(m.Own.Memory), account.GPU: d.cards.part(m, gpus)}
		if m.Holder != NoHolder {
			share[account.CPU] = d.pools[m.Holder].cpu.part(share[account.CPU], account.Amount(m.Ceiling.CPU), m.Pooled)
			share[account.Memory] = d.pools[m.Holder].memory.part(share[account.Memory], account.Amount(m.Ceiling.Memory), m.Pooled)
		}
		d.shares = append(d.shares, share)
	}
	return d.shares
}

// pool totals one resource over a pod's containers.
type pool struct {
	claimed   float64
	unclaimed int // containers with no grant of their own
}

func (p *pool) add(own measure.Opt[float64]) {
	p.claimed += own.Or(0)
	if !own.Known() {
		p.unclaimed++
	}
}

// part returns one container's grant, such that the pod's containers together stay within ceiling.
func (p pool) part(own, ceiling measure.Opt[float64], pooled bool) measure.Opt[float64] {
	most := ceiling.Or(0)
	switch {
	case !ceiling.Known():
		return own
	case !own.Known() && pooled:
		return measure.Some(max(most-p.claimed, 0) / float64(p.unclaimed))
	case own.Known() && p.claimed > most*(1+1e-9): // 0.1 + 0.2 is not over 0.3
		return measure.Some(own.Or(0) / p.claimed * most)
	}
	return own
}

// MemberOf returns the claim of a container of a platform, with no holder.
func MemberOf(p *platform.Platform, id *platform.Identity, cg *platform.Cgroup, facts *platform.Facts) Member {
	m := Member{Holder: NoHolder, GPUs: facts.GPUs}
	switch {
	case facts.Sandbox:
		m.Own, m.GPUs = platform.Nothing(), measure.Some(facts.GPUs.Or(nil))
	case p.Claim != nil:
		m.Claim = p.Claim(id, cg, facts)
	}
	return m
}
