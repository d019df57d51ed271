// Package top shows a host's snapshots in a terminal, as text and as JSON.
package top

import (
	"context"
	"math"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// Host reports on a host at intervals.
type Host struct {
	name     string
	interval time.Duration
	cfg      node.Config
	sampler  *node.Sampler
	last     node.Snapshot
}

// Watch takes a first reading, and returns a Host that must be closed. It keeps the configuration's sources and
// filters, but reads what it shows whichever metrics are enabled.
func Watch(ctx context.Context, cfg node.Config, name string, interval time.Duration) *Host {
	cfg.Limit, cfg.Want, cfg.Owners = math.MaxInt32, node.Want{Want: cgroup.Want{Limits: true}}, account.OwnerRules{}
	cfg.GPU.Want, cfg.GPU.Patience = gpu.Want{Utilization: true, Memory: true, Processes: true, Shares: true}, time.Second
	h := &Host{name: name, interval: interval, cfg: cfg, sampler: node.Start(cfg, zap.NewNop())}
	h.last = h.sampler.Sample(ctx)
	return h
}

// Close lets go of the host.
func (h *Host) Close() { h.sampler.Close(context.Background()) }

// Next waits for an interval, and reports on it.
func (h *Host) Next(ctx context.Context) (*Report, error) {
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-time.After(h.interval):
	}
	before := h.last.Host.At
	h.last = h.sampler.Sample(ctx)
	return newReport(h.name, &h.last, h.last.Host.At.Sub(before), &h.cfg), nil
}

// Named is Next, but goes on while containers wait for their names, for as long as the configuration lets them.
func (h *Host) Named(ctx context.Context) (*Report, error) {
	for deadline := time.Now().Add(h.cfg.NameTimeout); ; {
		report, err := h.Next(ctx)
		if err != nil || time.Now().After(deadline) || !slices.ContainsFunc(h.last.Workloads, func(w node.Workload) bool { return w.Withheld }) {
			return report, err
		}
	}
}
