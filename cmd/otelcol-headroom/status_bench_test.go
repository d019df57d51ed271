package main

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/recording"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver"
)

// BenchmarkExporters gives the built-in configuration's two exporters a scrape of 1,000 containers, and reads each back.
// It counts the process's CPU time, which includes garbage collection and leaves out other load.
func BenchmarkExporters(b *testing.B) {
	md := scrapeOf(b, 1000)
	factories, err := components()
	require.NoError(b, err)
	defaults, err := confmap.NewRetrievedFromYAML(defaultYAML)
	require.NoError(b, err)
	conf, err := defaults.AsConf()
	require.NoError(b, err)

	perPoint := func(b *testing.B, op func(*testing.B)) {
		b.ReportAllocs()
		b.ReportMetric(float64(cpuEach(b, op))/float64(md.DataPointCount()), "cpu-ns/point")
	}
	// The Prometheus exporter alters a batch, so beside any other exporter it is given a copy. Its figure includes this one.
	b.Run("copy", func(b *testing.B) { perPoint(b, func(*testing.B) { copyOf(md) }) })
	for _, c := range []struct{ name, path string }{{"status", "/"}, {"prometheus", "/metrics"}} {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(b, err)
		require.NoError(b, free.Close())
		settings := conf.Get("exporters::" + c.name).(map[string]any)
		settings["endpoint"] = free.Addr().String()
		delete(settings, "metric_expiration") // the one batch must outlast the benchmark
		factory := factories.Exporters[component.MustNewType(c.name)]
		e, err := factory.CreateMetrics(b.Context(), exportertest.NewNopSettings(factory.Type()), configure(b, factory, settings))
		require.NoError(b, err)
		require.NoError(b, e.Start(b.Context(), componenttest.NewNopHost()))
		consume := func(b *testing.B) {
			batch := md
			if e.Capabilities().MutatesData {
				batch = copyOf(md)
			}
			if err := e.ConsumeMetrics(b.Context(), batch); err != nil {
				b.Fatal(err)
			}
		}
		b.Run(c.name+"/consume", func(b *testing.B) {
			consume(b)
			perPoint(b, consume)
		})
		b.Run(c.name+"/serve", func(b *testing.B) {
			consume(b)
			took := cpuEach(b, func(b *testing.B) {
				resp, err := http.Get("http://" + free.Addr().String() + c.path)
				require.NoError(b, err)
				defer resp.Body.Close()
				reply, err := io.ReadAll(resp.Body)
				require.NoError(b, err)
				require.True(b, bytes.Contains(reply, []byte(recording.ID(999))), "the largest container is not in the reply")
			})
			b.ReportMetric(took.Seconds()*1000, "cpu-ms/reply")
		})
		require.NoError(b, e.Shutdown(b.Context()))
	}
}

func copyOf(md pmetric.Metrics) pmetric.Metrics {
	out := pmetric.NewMetrics()
	md.CopyTo(out)
	return out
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

func configure(b *testing.B, factory component.Factory, settings map[string]any) component.Config {
	cfg := factory.CreateDefaultConfig()
	require.NoError(b, confmap.NewFromStringMap(settings).Unmarshal(cfg))
	return cfg
}

// scrapeOf returns the receiver's second scrape, the first with rates, of a made-up host.
func scrapeOf(b *testing.B, containers int) pmetric.Metrics {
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
	cfg := configure(b, factory, map[string]any{"root_path": h.Root, "collection_interval": "2s", "initial_delay": "0s"})
	r, err := factory.CreateMetrics(b.Context(), receivertest.NewNopSettings(factory.Type()), cfg, sink)
	require.NoError(b, err)
	require.NoError(b, r.Start(b.Context(), componenttest.NewNopHost()))
	require.Eventually(b, func() bool { return len(sink.AllMetrics()) >= 2 }, 5*time.Minute, 10*time.Millisecond)
	require.NoError(b, r.Shutdown(b.Context()))
	md := sink.AllMetrics()[1]
	require.Greater(b, md.ResourceMetrics().Len(), containers)
	return md
}
