package main

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// BenchmarkExporters gives each exporter that serves pages a scrape of 1,000 containers with 20 series each, and reads
// it back. It counts the process's CPU time, which includes garbage collection and the client, and leaves out other load.
func BenchmarkExporters(b *testing.B) { benchmarkExporters(b, withoutDetail(scrapeOf(b, 1000))) }

// BenchmarkExportersInDetail does the same with 40 series for each container, and an image.
func BenchmarkExportersInDetail(b *testing.B) {
	benchmarkExporters(b, withDetail(withoutDetail(scrapeOf(b, 1000))))
}

func benchmarkExporters(b *testing.B, md pmetric.Metrics) {
	for _, c := range []struct{ name, path string }{{"status", "/"}, {"prometheus_lite", "/metrics"}, {"prometheus", "/metrics"}} {
		e, before := serve(b, c.name), liveMiB()
		e.consume(b, md)
		kept := liveMiB() - before
		b.Run(c.name+"/consume", func(b *testing.B) {
			b.ReportAllocs()
			b.ReportMetric(cpuEach(b, func(b *testing.B) { e.consume(b, md) }).Seconds()*1000, "cpu-ms/batch")
			b.ReportMetric(kept, "kept-MiB")
		})
		b.Run(c.name+"/serve", func(b *testing.B) {
			took := cpuEach(b, func(b *testing.B) {
				require.True(b, bytes.Contains(e.get(b, c.path), []byte(recording.ID(999))), "the largest container is not in the reply")
			})
			b.ReportMetric(took.Seconds()*1000, "cpu-ms/reply")
		})
	}
}

func liveMiB() float64 {
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}

// detailMetric is a metric that only the larger benchmark has, with each point's attributes.
type detailMetric struct {
	name, unit string
	counter    bool
	points     []map[string]string
}

func detailMetrics() []detailMetric {
	one := []map[string]string{nil}
	network := []map[string]string{
		{"network.io.direction": "receive", "network.interface.name": "eth0"}, {"network.io.direction": "transmit", "network.interface.name": "eth0"},
	}
	disk := []map[string]string{{"disk.io.direction": "read", "system.device": "sda"}, {"disk.io.direction": "write", "system.device": "sda"}}
	return []detailMetric{
		{"container.network.io", "By", true, network},
		{"headroom.container.network.packet.count", "{packet}", true, network},
		{"headroom.container.network.packet.dropped", "{packet}", true, network},
		{"headroom.container.network.errors", "{error}", true, network},
		{"container.disk.io", "By", true, disk},
		{"headroom.container.disk.operations", "{operation}", true, disk},
		{"headroom.container.cpu.periods", "{period}", true, one},
		{"headroom.container.cpu.throttled.periods", "{period}", true, one},
		{"headroom.container.cpu.mode.time", "s", true, []map[string]string{{"cpu.mode": "user"}, {"cpu.mode": "system"}}},
		{"headroom.container.memory.cache", "By", false, one},
		{"headroom.container.memory.swap", "By", false, one},
		{"headroom.container.memory.peak", "By", false, one},
		{"headroom.container.processes", "{process}", false, one},
	}
}

func withoutDetail(md pmetric.Metrics) pmetric.Metrics {
	details := detailMetrics()
	for _, rm := range md.ResourceMetrics().All() {
		rm.ScopeMetrics().At(0).Metrics().RemoveIf(func(m pmetric.Metric) bool {
			return slices.ContainsFunc(details, func(d detailMetric) bool { return d.name == m.Name() })
		})
	}
	return md
}

// withDetail adds what a made-up host has no source for.
func withDetail(md pmetric.Metrics) pmetric.Metrics {
	details, random := detailMetrics(), rand.New(rand.NewPCG(1, 1))
	for i, rm := range md.ResourceMetrics().All() {
		resource := rm.Resource().Attributes()
		if _, ok := resource.Get("container.id"); !ok {
			continue
		}
		tag := fmt.Sprint("1.", i%50)
		resource.PutStr("container.image.name", "registry.example/shop/web:"+tag)
		resource.PutEmptySlice("container.image.tags").AppendEmpty().SetStr(tag)
		for _, d := range details {
			m := rm.ScopeMetrics().At(0).Metrics().AppendEmpty()
			m.SetName(d.name)
			m.SetUnit(d.unit)
			m.SetEmptySum().SetIsMonotonic(d.counter)
			m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			for _, attributes := range d.points {
				p := m.Sum().DataPoints().AppendEmpty()
				p.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
				p.SetIntValue(random.Int64N(1 << random.IntN(36)))
				for _, key := range slices.Sorted(maps.Keys(attributes)) {
					p.Attributes().PutStr(key, attributes[key])
				}
			}
		}
	}
	return md
}

func cpuEach(b *testing.B, op func(*testing.B)) time.Duration {
	used := func() time.Duration {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	runtime.GC()
	before := used()
	for b.Loop() {
		op(b)
	}
	return (used() - before) / time.Duration(b.N)
}

func configure(b testing.TB, factory component.Factory, settings map[string]any) component.Config {
	cfg := factory.CreateDefaultConfig()
	require.NoError(b, confmap.NewFromStringMap(settings).Unmarshal(cfg))
	return cfg
}

// scrapeOf returns the receiver's second scrape, the first with rates, of a made-up host.
func scrapeOf(b testing.TB, containers int) pmetric.Metrics {
	h := recording.MadeUp(b, 64)
	for i := range containers {
		group := "docker/" + recording.ID(i)
		h.SetGroup(group, 1, (i+1)<<10)
		h.SetFile(group, "cpu.max", "50000 100000\n")
		h.SetFile(group, "memory.max", fmt.Sprintln(1<<30))
		h.SetFile(group, "memory.events", "oom_kill 0\n")
		for _, resource := range []string{"cpu", "memory", "io"} {
			h.SetFile(group, resource+".pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=2\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=1\n")
		}
	}
	factory, sink := headroomreceiver.NewFactory(), &consumertest.MetricsSink{}
	cfg := configure(b, factory, map[string]any{"root_path": h.Root, "collection_interval": "500ms", "initial_delay": "0s"})
	r, err := factory.CreateMetrics(b.Context(), receivertest.NewNopSettings(factory.Type()), cfg, sink)
	require.NoError(b, err)
	require.NoError(b, r.Start(b.Context(), componenttest.NewNopHost()))
	require.Eventually(b, func() bool { return len(sink.AllMetrics()) >= 2 }, 5*time.Minute, 10*time.Millisecond)
	require.NoError(b, r.Shutdown(b.Context()))
	md := sink.AllMetrics()[1]
	require.Greater(b, md.ResourceMetrics().Len(), containers)
	return md
}
