package node

import (
	"context"
	"math"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
)

// reserves follows what each platform keeps from its containers.
type reserves []platformReserves

type platformReserves struct {
	platform *platform.Platform
	poll     *lookup.Poll[platform.Reservation]
}

func followReserves(resolver *lookup.Resolver, platforms *all.Platforms) (r reserves) {
	for i, p := range platforms.List {
		if p.Reserves != nil {
			r = append(r, platformReserves{&platforms.List[i], lookup.NewPoll(resolver, lookup.Pace{Interval: p.Reserves.Interval, Retry: p.Reserves.Retry}, p.Reserves.Read)})
		}
	}
	return r
}

// allocatable returns the least that any account leaves of the host. They are not added up, since they mostly tell of the same reservation.
func (r reserves) allocatable(ctx context.Context, own platform.Reservation, host Host, groups cgroupReading, log *notices) platform.Limits {
	accounts := []platform.Reservation{own}
	for _, p := range r {
		pool, hasPool := groups.pools[p.platform]
		if p.platform.Reserves.IsPool != nil && !hasPool {
			continue
		}
		read, err := p.poll.Latest(ctx)
		if err != nil {
			log.explain("What "+string(p.platform.Runtime)+" keeps from containers cannot be read", err, "if allocatable is too high, set reserved")
		}
		if accounts = append(accounts, read); hasPool {
			accounts = append(accounts, p.platform.Reserves.FromPool(&pool))
		}
	}

	hostCPUs, hostMemory := measure.CPUs(host.CPUs.Or(0)), float64(host.Memory.Or(0))
	cpus, memory := hostCPUs, hostMemory
	for _, a := range accounts {
		kept := float64(a.Memory) + math.Floor(float64(a.MemoryShare)*hostMemory)
		if a.HugePages {
			kept += float64(host.HugePages)
		}
		cpus, memory = min(cpus, hostCPUs-a.CPUs), min(memory, hostMemory-kept, account.Amount(a.Most.Memory).Or(memory))
		if most, ok := a.Most.CPU.Get(); ok && most+a.CPUError < cpus {
			cpus = most
		}
	}
	var left platform.Limits
	if host.CPUs.Known() {
		left.CPU = measure.Some(max(cpus, 0))
	}
	if host.Memory.Known() {
		left.Memory = measure.Some(measure.Bytes(max(memory, 0)))
	}
	if log.Began("nothing left", left.CPU.Or(1) == 0 || left.Memory.Or(1) == 0) {
		log.Warn("All of the host's CPUs or memory is reserved, so allocatable is 0", zap.String("remedy", "lower reserved"))
	}
	return left
}
