// Package node is the model of a host. A Sampler joins the kernel's, the driver's and
// the runtimes' accounts of it into a Snapshot, and knows nothing of the collector.
//
// A sample runs in stages. Each returns a value, and changes nothing that an earlier one owns.
package node

import (
	"context"
	"errors"
	"slices"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// Sampler follows one host. Its methods must be called one at a time.
type Sampler struct {
	cfg Config
	log *notices

	host     hostSource
	cgroups  *cgroupSource
	network  *networkSource // nil if it is not wanted
	gpus     *gpu.Monitor
	resolver *lookup.Resolver
	home     home
	reserves reserves
	roster   *roster
	supplier supplier
	history  *history
}

// notices is the log, and what has been said in it.
type notices struct {
	*zap.Logger
	health.Once
}

// explain says once what has to be done without.
func (n *notices) explain(what string, cause error, remedy string) {
	if !errors.Is(cause, context.Canceled) && n.First(what) {
		n.Info(what, zap.Error(cause), zap.String("remedy", remedy))
	}
}

// Start returns a Sampler, which must be closed.
func Start(cfg Config, log *zap.Logger) *Sampler {
	s := &Sampler{cfg: cfg, log: &notices{Logger: log}}
	platforms := all.New(platform.Host{Files: fetch.Root(cfg.Root), Name: host.Name(cfg.Root), Labels: cfg.Labels, Explain: s.log.explain}, cfg.Platforms)
	cfg.GPU.Root, cfg.GPU.Log = cfg.Root, log.Sugar()
	s.gpus = gpu.Start(cfg.GPU)
	s.cgroups = &cgroupSource{cfg: &s.cfg, log: s.log, platforms: platforms}
	if cfg.Want.Network && cfg.Limit > 0 {
		s.network = newNetworkSource(cfg.Root, s.log)
	}
	s.resolver = lookup.New(platforms.Sources, cfg.NameTimeout)
	s.home = followHome(s.resolver, &s.cfg)
	s.roster = newRoster(&s.cfg, platforms, s.resolver, s.log)
	s.history = newHistory(&s.cfg, s.log)
	s.reserves = followReserves(s.resolver, platforms)
	return s
}

// Close releases the descriptors and the driver, and stops all look-ups.
func (s *Sampler) Close(ctx context.Context) {
	s.cgroups.close()
	s.gpus.Close(ctx)
	s.resolver.Close(ctx)
}

// Sample reads the host. Rates are since the sample before.
func (s *Sampler) Sample(ctx context.Context) Snapshot {
	var problems Problems
	s.gpus.Begin()
	machine := s.host.read(s.cfg.Root, &problems)
	groups := s.cgroups.read(machine, &problems)
	var network networkReading
	if s.network != nil {
		network = s.network.read(groups, &problems)
	}
	devices := waitForGPUs(ctx, s.gpus, groups, &problems)

	partition, homeStatus := s.home.read(ctx)
	machine.Partition = partition
	share := s.cfg.CPU
	share.Host = machine.CPUs
	allocatable := s.reserves.allocatable(ctx, s.cfg.Reserved, machine.Host, groups, s.log)
	read := &evidence{machine, share, groups, network, devices, allocatable}
	listed := s.roster.list(ctx, read)
	owners, ended := s.history.advance(read, listed)

	lookups := append(s.resolver.Statuses(), homeStatus...)
	for _, status := range lookups {
		if s.log.Began("source "+status.Source, status.Err != nil) {
			s.log.Warn("A source of names and grants is failing", zap.String("source", status.Source), zap.Error(status.Err), zap.String("remedy", status.Remedy))
		}
	}
	return Snapshot{
		Host:        machine.Host,
		Workloads:   listed.workloads,
		PodNetworks: listed.podNetworks,
		Holders:     listed.holders,
		Owners:      owners,
		Ended:       ended,
		Devices:     devices.Devices,
		Sums:        listed.ledger.Rows(s.supplier.supplies(read, listed), groups.complete),
		Sources:     slices.Concat([]health.Status{machine.status, groups.status}, devices.Sources, lookups),
		Problems:    problems,
	}
}
