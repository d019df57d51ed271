//go:build cost

package cost_test

import (
	"context"
	"errors"
	"maps"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/linux/host"
	"github.com/otel-headroom/headroom/internal/linux/netns"
	"github.com/otel-headroom/headroom/internal/node/discover"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// without is the receiver's setting "metrics", with some switched off.
func without(names ...string) map[string]any {
	metrics := map[string]any{}
	for _, name := range names {
		metrics[name] = map[string]any{"enabled": false}
	}
	return metrics
}

// basicMetrics leaves the use of CPU and memory, limits, throttled time, pressure and OOM kills.
func basicMetrics() map[string]any {
	return without(
		"container.network.io", "headroom.container.network.packet.count", "headroom.container.network.packet.dropped", "headroom.container.network.errors",
		"container.disk.io", "headroom.container.disk.operations",
		"headroom.container.cpu.periods", "headroom.container.cpu.throttled.periods", "headroom.container.cpu.mode.time",
		"headroom.container.memory.cache", "headroom.container.memory.swap", "headroom.container.memory.peak", "headroom.container.processes",
	)
}

// leanMetrics is for a host on v1 or hybrid, where cAdvisor reads no pressure.
func leanMetrics() map[string]any {
	metrics := basicMetrics()
	maps.Copy(metrics, without("headroom.container.pressure.time"))
	return metrics
}

// fullMetrics is the defaults. Where they are set against cAdvisor's, neither side counts processes: it would read every descriptor's link too.
func fullMetrics() map[string]any {
	if withIO() {
		return without("headroom.container.processes")
	}
	return without()
}

// readTree finds the containers and reads what is set against cAdvisor's metrics, limits included.
func readTree(pressure bool) func(subject) (pass, error) {
	full := withIO()
	want := cgroup.Want{
		Throttling: true, OOMKills: true, Pressure: pressure, Limits: true,
		Periods: full, Modes: full, Cache: full, Swap: full, MemoryPeak: full, DiskBytes: full, DiskOperations: full,
	}
	return func(s subject) (pass, error) {
		tree, err := cgroup.Open(s.Root)
		if err != nil {
			return nil, err
		}
		reader, networks := cgroup.NewReader(tree), netns.NewReader(s.Root)
		finder := discover.NewFinder(tree, reader, all.New(platform.Host{}, all.Config{}))
		node, err := host.Read(s.Root)
		facts := cgroup.Host{CPUs: node.CPUs.Or(0), Memory: node.Memory.Or(0), Swap: node.Swap, OOMKills: node.OOMKills}
		var stats cgroup.Stats
		var interfaces []netns.Interface
		listed := map[*cgroup.Group]cgroup.Processes{} // the receiver lists them again only when the leader ends
		readIO := func(g *cgroup.Group) (network, disk bool, err error) {
			if _, ok := listed[g]; !ok {
				if listed[g], err = reader.Processes(g, stats.CPUTime, nil); err != nil {
					return false, false, err
				}
			}
			disks, disksErr := reader.Disks(g, want)
			_, interfaces, err = networks.Read(listed[g].Leader, interfaces)
			return len(interfaces) > 0, len(disks.Or(nil)) > 0, errors.Join(disksErr, err)
		}
		return func() (seen tally, err error) {
			tree.Refresh()
			reader.Begin(facts)
			finder.Update()
			if full {
				defer networks.End()
				if _, err := networks.Begin(); err != nil {
					return seen, err
				}
			}
			for _, c := range finder.Found() {
				var network, disk bool
				if err = reader.Read(c.Scope, want, &stats); err == nil && full {
					network, disk, err = readIO(c.Scope.Group)
				}
				if err != nil {
					return seen, err
				}
				seen.add(stats.CPUTime.Or(0) > 0 && stats.CPULimit.Known(), network, disk)
			}
			return seen, nil
		}, err
	}
}

// startReceiver runs the receiver until stop. Its consumer holds it back, so that it scrapes once for each call of scrape.
func startReceiver(s subject, metrics map[string]any) (scrape func() pmetric.Metrics, stop func() error, err error) {
	next, batches := make(chan struct{}), make(chan pmetric.Metrics)
	stopped := make(chan struct{})
	hold, _ := consumer.NewMetrics(func(_ context.Context, md pmetric.Metrics) error {
		select {
		case batches <- md:
			<-next
		case <-stopped:
		}
		return nil
	})
	factory := headroomreceiver.NewFactory()
	cfg := factory.CreateDefaultConfig().(*headroomreceiver.Config)
	cfg.RootPath, cfg.InitialDelay, cfg.CollectionInterval = s.Root, 0, time.Second
	if err := confmap.NewFromStringMap(map[string]any{"metrics": metrics}).Unmarshal(cfg); err != nil {
		return nil, nil, err
	}
	r, err := factory.CreateMetrics(context.Background(), receivertest.NewNopSettings(factory.Type()), cfg, hold)
	if err == nil {
		err = r.Start(context.Background(), componenttest.NewNopHost())
	}
	if err != nil {
		return nil, nil, err
	}
	<-batches
	scrape = func() pmetric.Metrics {
		next <- struct{}{}
		return <-batches
	}
	return scrape, func() error {
		close(stopped)
		close(next)
		return r.Shutdown(context.Background())
	}, nil
}

func scrapeReceiver(metrics map[string]any) func(subject) (pass, error) {
	return func(s subject) (pass, error) {
		scrape, _, err := startReceiver(s, metrics)
		return func() (tally, error) { return encode(scrape()) }, err
	}
}

// encode turns a batch into OTLP, and says what it held.
func encode(md pmetric.Metrics) (tally, error) {
	seen := tally{Containers: md.ResourceMetrics().Len() - 1, Series: md.DataPointCount()} // one resource is the node
	if withIO() {
		seen.Networks, seen.Disks = countIO(md)
	}
	_, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
	return seen, err
}

func countIO(md pmetric.Metrics) (networks, disks int) {
	bothWays := func(m pmetric.Metric) bool {
		points := m.Sum().DataPoints()
		return points.Len() == 2 && points.At(0).IntValue() > 0 && points.At(1).IntValue() > 0
	}
	for _, resource := range md.ResourceMetrics().All() {
		for _, scope := range resource.ScopeMetrics().All() {
			for _, m := range scope.Metrics().All() {
				switch name := m.Name(); {
				case name == "container.network.io" && bothWays(m):
					networks++
				case name == "container.disk.io" && bothWays(m):
					disks++
				}
			}
		}
	}
	return networks, disks
}
