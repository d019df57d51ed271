package node

import (
	"cmp"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// supplier works out what the host has of each resource, and how much of it is busy.
type supplier struct{ cpu account.Meter }

func (s *supplier) supplies(e *evidence, listed *listing) (all account.Supplies) {
	busy := s.cpu.Advance(cmp.Or(e.cgroups.ownCPUTime, e.host.CPUTime), e.host.At)
	// Use that a broken file hides must not pass for the system's.
	if listed.cpuLost {
		busy = measure.Opt[measure.CPUs]{}
	}
	all[account.CPU], all[account.VCore] = e.share.Supplies(busy, e.allocatable.CPU)
	// A rate needs two readings.
	all[account.CPU].Unattributed, all[account.VCore].Unattributed = e.host.first, e.host.first

	all[account.Memory] = account.Supply{Capacity: account.Amount(e.host.Memory), Allocatable: account.Amount(e.allocatable.Memory)}
	if inUse, ok := e.host.WorkingSet.Get(); ok && !listed.memoryLost {
		// The pool of huge pages is set aside whether or not it is used, and ZFS gives its cache back.
		// Huge pages that are charged to a workload stay in, since they are taken out as its use.
		apart := float64(e.host.HugePages) - float64(listed.hugePages) + float64(e.host.ZFSCache)
		all[account.Memory].Busy = measure.Some(max(float64(inUse)-apart, 0))
	}

	cards, usage := account.Amount(e.gpus.Capacity), &e.gpus.usage
	all[account.GPU] = account.Supply{Capacity: cards, Allocatable: cards, Busy: account.Amount(usage.Busy), Unattributed: !usage.Busy.Known(), Partial: usage.Partial}
	return all
}
