package headroomreceiver

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// environment is what all parts of the scraper share.
type environment struct {
	cfg      *Config
	set      receiver.Settings
	mb       *metadata.MetricsBuilder
	root     string // cfg.RootPath, clean and absolute
	hostName string
}

// hostScraper joins the sources into one batch. The collector calls its methods one at a time.
type hostScraper struct {
	*environment
	cgroups *cgroupSource
	lookups *lookupSource
	gpus    *gpuSource

	hostCPU account.Meter
	booted  time.Time // zero until the first scrape
}

func newHostScraper(cfg *Config, set receiver.Settings) (*hostScraper, error) {
	root, err := filepath.Abs(cfg.RootPath)
	if err != nil {
		return nil, err
	}
	env := &environment{cfg: cfg, set: set, mb: metadata.NewMetricsBuilder(cfg.MetricsBuilderConfig, set), root: root, hostName: cfg.HostName}
	if env.hostName == "" {
		env.hostName = host.Name(root)
	}
	cgroups, err := newCgroupSource(env)
	if err != nil {
		return nil, err
	}
	return &hostScraper{environment: env, cgroups: cgroups, lookups: newLookupSource(env), gpus: newGPUSource(env)}, nil
}

func (s *hostScraper) start(ctx context.Context, h component.Host) error {
	s.gpus.start()
	return s.lookups.start(ctx, h)
}

func (s *hostScraper) shutdown(ctx context.Context) error {
	s.cgroups.close()
	s.gpus.shutdown(ctx)
	s.lookups.shutdown(ctx)
	return nil
}

func (s *hostScraper) scrape(ctx context.Context) (pmetric.Metrics, error) {
	var problems problems
	s.gpus.begin()
	node, hostErr := host.Read(s.root)
	problems.add(hostErr)
	first := s.booted.IsZero()
	if first {
		s.booted = node.Booted.Or(node.At)
	}
	s.booted = notAfter(s.booted, node.At)
	share := s.cpuShare(node.CPUs)
	containers := s.cgroups.read(cgroup.Host{CPUs: node.CPUs.Or(0), Memory: node.Memory.Or(0), OOMKills: node.OOMKills}, share, s.booted, &problems)
	problems.add(s.gpus.wait(ctx, s.cgroups))
	partition := s.lookups.describe(ctx, s.cgroups, s.gpus)

	ledger := account.NewLedger(partition)
	for _, c := range containers {
		granted := share.Complete(c.granted)
		ledger.Add(c.partition, &c.used, &granted)
		if c.reported && !c.withheld {
			s.gpus.recordContainer(c)
			s.emitContainer(c, node.CPUs, &granted)
		}
	}
	s.gpus.emitDevices(partition)

	// Use that a broken file hides must not pass for the system's.
	busy := s.hostCPU.Advance(node.CPUTime, node.At)
	if s.cgroups.cpuLost {
		busy = measure.Opt[measure.CPUs]{}
	}
	if s.cgroups.memoryLost {
		node.WorkingSet = measure.Opt[measure.Bytes]{}
	}
	var supplies account.Supplies
	supplies[account.CPU], supplies[account.VCore] = share.Supplies(busy)
	// A rate needs two readings.
	supplies[account.CPU].Unattributed, supplies[account.VCore].Unattributed = first, first
	memory := account.Amount(node.Memory)
	supplies[account.Memory] = account.Supply{Capacity: memory, Allocatable: memory, Busy: account.Amount(node.WorkingSet)}
	supplies[account.GPU] = s.gpus.supply()
	statuses := slices.Concat([]sourceStatus{hostStatus(hostErr), s.cgroups.status}, s.gpus.statuses(), s.lookups.statuses())
	s.emitNode(node, partition, ledger.Rows(supplies, s.cgroups.complete), statuses)
	return s.mb.Emit(), problems.err()
}

func (s *hostScraper) cpuShare(cpus measure.Opt[int]) account.CPUShare {
	share := account.CPUShare{Host: cpus, Percentage: s.cfg.CPU.Percentage}
	if v := s.cfg.CPU.VCores; v != nil {
		share.VCores = measure.Some(*v)
	}
	return share
}

// notAfter keeps a start time from passing its point's time when the wall clock is stepped back.
func notAfter(start, at time.Time) time.Time {
	if start.UnixNano() > at.UnixNano() {
		return at
	}
	return start
}
