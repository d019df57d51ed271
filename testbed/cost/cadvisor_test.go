//go:build cost

package cost_test

import (
	"errors"
	"flag"
	"io"
	"os"
	"time"

	"github.com/google/cadvisor/lib/cache/memory"
	"github.com/google/cadvisor/lib/container"
	"github.com/google/cadvisor/lib/container/common"
	"github.com/google/cadvisor/lib/container/libcontainer"
	"github.com/google/cadvisor/lib/manager"
	"github.com/google/cadvisor/lib/metrics"
	"github.com/google/cadvisor/lib/model"
	"github.com/google/cadvisor/lib/utils/sysfs"
	"github.com/google/cadvisor/lib/watcher"
	"github.com/opencontainers/cgroups"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"
	"k8s.io/utils/clock"
)

// nearest is cAdvisor's nearest metric set. Only on v2 does the benchmark make memory groups.
func nearest() container.MetricSet {
	set := container.MetricSet{container.CpuUsageMetrics: {}}
	if cgroups.IsCgroup2UnifiedMode() {
		set.Append(container.MetricSet{container.MemoryUsageMetrics: {}, container.OOMMetrics: {}, container.PressureMetrics: {}})
	}
	if withIO() {
		set.Append(container.MetricSet{container.NetworkUsageMetrics: {}, container.DiskIOMetrics: {}})
	}
	return set
}

// newManager returns opencontainers' reader of a cgroup.
func newManager(mounts map[string]string, name string) (cgroups.Manager, error) {
	paths := common.MakeCgroupPaths(mounts, name)
	for controller, dir := range paths {
		if _, err := os.Stat(dir); err != nil {
			delete(paths, controller) // a failed open is no work to charge a peer for
		}
	}
	return libcontainer.NewCgroupManager(name, paths)
}

// eachManager makes a pass out of a reader of one container.
func eachManager(s subject, newReader func(m cgroups.Manager, pid int) func(*tally) error) (pass, error) {
	mounts, err := libcontainer.GetCgroupSubsystems(nearest())
	if err != nil {
		return nil, err
	}
	var readers []func(*tally) error
	for i, id := range s.IDs {
		m, err := newManager(mounts, s.Parent+"/"+id)
		if err != nil {
			return nil, err
		}
		readers = append(readers, newReader(m, s.PIDs[i]))
	}
	return func() (seen tally, err error) {
		for _, read := range readers {
			if err := read(&seen); err != nil {
				return seen, err
			}
		}
		return seen, nil
	}, nil
}

func readOpencontainers(s subject) (pass, error) {
	controllers := cgroups.CPU | cgroups.Memory
	if withIO() {
		controllers |= cgroups.IO
	}
	return eachManager(s, func(m cgroups.Manager, _ int) func(*tally) error {
		return func(seen *tally) error {
			stats, err := m.Stats(&cgroups.StatsOptions{Controllers: controllers})
			if err == nil {
				seen.add(stats.CpuStats.CpuUsage.TotalUsage > 0, false, len(stats.BlkioStats.IoServiceBytesRecursive) > 0)
			}
			return err
		}
	})
}

func readHandlers(s subject) (pass, error) {
	set := nearest()
	return eachManager(s, func(m cgroups.Manager, pid int) func(*tally) error {
		if !withIO() {
			pid = 0
		}
		handler := libcontainer.NewHandler(m, "/", pid, set)
		return func(seen *tally) error {
			stats, err := handler.GetStats()
			if err == nil {
				seen.add(stats.Cpu.Usage.Total > 0, stats.Network != nil && stats.Network.TxBytes > 0, stats.DiskIo != nil && len(stats.DiskIo.IoServiceBytes) > 0)
			}
			return err
		}
	})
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
	if err != nil {
		return nil, err
	}
	if withIO() {
		container.RegisterContainerHandlerFactory(newPlugin(s, m), []watcher.ContainerWatchSource{watcher.Raw})
	}
	if err := m.Start(); err != nil {
		return nil, err
	}
	registry := prometheus.NewRegistry()
	opts := model.RequestOptions{IdType: model.TypeName, Count: 1, Recursive: true, MaxAge: new(time.Duration)}
	registry.MustRegister(metrics.NewPrometheusCollector(below{m, s.Parent}, nil, nearest(), clock.RealClock{}, opts))
	return func() (seen tally, err error) {
		counts := map[string]*int{
			"container_cpu_usage_seconds_total": &seen.Containers, "container_network_transmit_bytes_total": &seen.Networks, "container_fs_writes_bytes_total": &seen.Disks,
		}
		families, err := registry.Gather()
		for _, family := range families {
			if _, err := expfmt.MetricFamilyToText(io.Discard, family); err != nil {
				return seen, err
			}
			seen.Series += len(family.Metric)
			if count := counts[family.GetName()]; count != nil {
				for _, series := range family.Metric {
					if series.GetCounter().GetValue() > 0 {
						*count++
					}
				}
			}
		}
		return seen, err
	}, nil
}
