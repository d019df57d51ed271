package main

import (
	"bytes"
	"fmt"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// BenchmarkExporters gives each exporter that serves pages a scrape of 1,000 containers, and reads it back.
// It counts the process's CPU time, which includes garbage collection and the client, and leaves out other load.
func BenchmarkExporters(b *testing.B) {
	md := scrapeOf(b, 1000)
	for _, c := range []struct{ name, path string }{{"status", "/"}, {"prometheus_lite", "/metrics"}, {"prometheus", "/metrics"}} {
		e := serve(b, c.name)
		e.consume(b, md)
		b.Run(c.name+"/consume", func(b *testing.B) {
			b.ReportAllocs()
			b.ReportMetric(cpuEach(b, func(b *testing.B) { e.consume(b, md) }).Seconds()*1000, "cpu-ms/batch")
		})
		b.Run(c.name+"/serve", func(b *testing.B) {
			took := cpuEach(b, func(b *testing.B) {
				require.True(b, bytes.Contains(e.get(b, c.path), []byte(recording.ID(999))), "the largest container is not in the reply")
			})
			b.ReportMetric(took.Seconds()*1000, "cpu-ms/reply")
		})
	}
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
