//go:build cost

package cost_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/cadvisor/lib/cache/memory"
	"github.com/google/cadvisor/lib/container"
	"github.com/google/cadvisor/lib/container/common"
	"github.com/google/cadvisor/lib/container/libcontainer"
	"github.com/google/cadvisor/lib/manager"
	"github.com/google/cadvisor/lib/metrics"
	"github.com/google/cadvisor/lib/model"
	"github.com/google/cadvisor/lib/utils/sysfs"
	"github.com/opencontainers/cgroups"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"golang.org/x/sys/unix"
	"k8s.io/utils/clock"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// subject is the cgroups that every side reads.
type subject struct {
	// Root is a root_path that shows only them, and Parent their parent's cgroup path on the host.
	Root, Parent string
	IDs          []string
}

// tally is what one pass saw, to prove that it did its work.
type tally struct{ Containers, Series int }

// pass reads every container once.
type pass func() (tally, error)

const (
	floor          = "bare preads"
	ourRead        = "Headroom, reading"
	ourLeanRead    = "Headroom, reading, pressure off"
	opencontainers = "opencontainers/cgroups"
	theirRead      = "cAdvisor's handler"
	ourScrape      = "Headroom, scrape and OTLP"
	theirScrape    = "cAdvisor, sample and export"
)

var sides = []struct {
	name    string
	prepare func(subject) (pass, error)
}{
	{floor, preads}, {ourRead, readTree(true)}, {ourLeanRead, readTree(false)},
	{opencontainers, readOpencontainers}, {theirRead, readHandlers},
	{ourScrape, scrapeReceiver}, {theirScrape, scrapeManager},
}

// nearest is cAdvisor's nearest metric set. Only on v2 does the benchmark make memory groups.
func nearest() container.MetricSet {
	if cgroups.IsCgroup2UnifiedMode() {
		return container.MetricSet{container.CpuUsageMetrics: {}, container.MemoryUsageMetrics: {}, container.OOMMetrics: {}, container.PressureMetrics: {}}
	}
	return container.MetricSet{container.CpuUsageMetrics: {}}
}

// preads reads, and does not parse, the files that the receiver reads in every scrape.
func preads(s subject) (pass, error) {
	files := []string{"cpuacct/cpuacct.usage", "cpu/cpu.stat", "unified/cpu.pressure"}
	if cgroups.IsCgroup2UnifiedMode() {
		files = []string{"cpu.stat", "memory.current", "memory.stat", "cpu.pressure"}
	}
	var fds []int
	for _, id := range s.IDs {
		for _, file := range files {
			mount, name := filepath.Split(file)
			fd, err := unix.Open(filepath.Join("/sys/fs/cgroup", mount, s.Parent, id, name), unix.O_RDONLY, 0)
			if err != nil {
				return nil, fmt.Errorf("open %s: %w", file, err)
			}
			fds = append(fds, fd)
		}
	}
	buf := make([]byte, 8192)
	return func() (tally, error) {
		for _, fd := range fds {
			if _, err := unix.Pread(fd, buf, 0); err != nil {
				return tally{}, err
			}
		}
		return tally{Containers: len(fds) / len(files)}, nil
	}, nil
}

// readTree finds the containers and reads all that the receiver reports of them, limits included.
func readTree(pressure bool) func(subject) (pass, error) {
	want := cgroup.Want{Throttling: true, OOMKills: true, Pressure: pressure, Limits: true}
	return func(s subject) (pass, error) {
		tree, err := cgroup.Open(s.Root)
		if err != nil {
			return nil, err
		}
		reader := cgroup.NewReader(tree)
		finder := discover.NewFinder(tree, reader, all.New(platform.Host{}, all.Config{}))
		node, err := host.Read(s.Root)
		facts := cgroup.Host{CPUs: node.CPUs.Or(0), Memory: node.Memory.Or(0), OOMKills: node.OOMKills}
		var stats cgroup.Stats
		return func() (seen tally, err error) {
			tree.Refresh()
			reader.Begin(facts)
			finder.Update()
			for _, c := range finder.Found() {
				if err := reader.Read(c.Scope, want, &stats); err != nil {
					return seen, err
				}
				if stats.CPUTime.Or(0) > 0 && stats.CPULimit.Known() {
					seen.Containers++
				}
			}
			return seen, nil
		}, err
	}
}

// eachManager makes a pass out of a reader of one cgroup's CPU time.
func eachManager(s subject, newReader func(cgroups.Manager) func() (uint64, error)) (pass, error) {
	mounts, err := libcontainer.GetCgroupSubsystems(nearest())
	if err != nil {
		return nil, err
	}
	var readers []func() (uint64, error)
	for _, id := range s.IDs {
		name := s.Parent + "/" + id
		paths := common.MakeCgroupPaths(mounts, name)
		for controller, dir := range paths {
			if _, err := os.Stat(dir); err != nil {
				delete(paths, controller) // a failed open is no work to charge a peer for
			}
		}
		m, err := libcontainer.NewCgroupManager(name, paths)
		if err != nil {
			return nil, err
		}
		readers = append(readers, newReader(m))
	}
	return func() (seen tally, err error) {
		for _, read := range readers {
			used, err := read()
			if err != nil {
				return seen, err
			}
			if used > 0 {
				seen.Containers++
			}
		}
		return seen, nil
	}, nil
}

func readOpencontainers(s subject) (pass, error) {
	return eachManager(s, func(m cgroups.Manager) func() (uint64, error) {
		return func() (uint64, error) {
			stats, err := m.Stats(&cgroups.StatsOptions{Controllers: cgroups.CPU | cgroups.Memory})
			if err != nil {
				return 0, err
			}
			return stats.CpuStats.CpuUsage.TotalUsage, nil
		}
	})
}

func readHandlers(s subject) (pass, error) {
	set := nearest()
	return eachManager(s, func(m cgroups.Manager) func() (uint64, error) {
		handler := libcontainer.NewHandler(m, "/", 0, set)
		return func() (uint64, error) {
			stats, err := handler.GetStats()
			if err != nil {
				return 0, err
			}
			return stats.Cpu.Usage.Total, nil
		}
	})
}

// scrapeReceiver runs the receiver with its default metrics. Its consumer holds it back until the next pass.
func scrapeReceiver(s subject) (pass, error) {
	type result struct {
		seen tally
		err  error
	}
	next, done := make(chan struct{}), make(chan result, 1)
	encode, _ := consumer.NewMetrics(func(_ context.Context, md pmetric.Metrics) error {
		_, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
		done <- result{tally{md.ResourceMetrics().Len() - 1, md.DataPointCount()}, err} // one resource is the node
		<-next
		return nil
	})
	factory := headroomreceiver.NewFactory()
	cfg := factory.CreateDefaultConfig().(*headroomreceiver.Config)
	cfg.RootPath, cfg.InitialDelay, cfg.CollectionInterval = s.Root, 0, time.Second
	r, err := factory.CreateMetrics(context.Background(), receivertest.NewNopSettings(factory.Type()), cfg, encode)
	if err == nil {
		err = r.Start(context.Background(), componenttest.NewNopHost())
	}
	if err != nil {
		return nil, err
	}
	<-done
	return func() (tally, error) {
		next <- struct{}{}
		r := <-done
		return r.seen, r.err
	}, nil
}

// below limits cAdvisor's export to the benchmark's groups.
type below struct {
	manager.Manager
	parent string
}

func (b below) GetRequestedContainersInfo(_ string, opts model.RequestOptions) (map[string]*model.ContainerInfo, error) {
	infos, err := b.Manager.GetRequestedContainersInfo(b.parent, opts)
	delete(infos, b.parent)
	return infos, err
}

// scrapeManager has cAdvisor's manager take one sample a pass, on demand and never by its timers, and exports it as text.
func scrapeManager(s subject) (pass, error) {
	never, dynamic := 24*time.Hour, false
	if err := errors.Join(flag.Set("housekeeping_interval", never.String()), flag.Set("global_housekeeping_interval", never.String())); err != nil {
		return nil, err
	}
	m, err := manager.New(memory.New(2*time.Minute, nil), sysfs.NewRealSysFs(),
		manager.HousekeepingConfig{Interval: &never, AllowDynamic: &dynamic}, nearest(), []string{s.Parent}, nil, "", 0)
	if err == nil {
		err = m.Start()
	}
	if err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	opts := model.RequestOptions{IdType: model.TypeName, Count: 1, Recursive: true, MaxAge: new(time.Duration)}
	registry.MustRegister(metrics.NewPrometheusCollector(below{m, s.Parent}, nil, nearest(), clock.RealClock{}, opts))
	return func() (seen tally, err error) {
		families, err := registry.Gather()
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(io.Discard, family); err != nil {
				return seen, err
			}
			if seen.Series += len(family.Metric); family.GetName() == "container_cpu_usage_seconds_total" {
				seen.Containers = len(family.Metric)
			}
		}
		return seen, err
	}, nil
}
