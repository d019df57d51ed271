//go:build endurance

package endurance_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestChurnLeavesNothingBehind(t *testing.T) {
	const residents = 5
	cg := harness.NewCgroups(t)
	makeContainers(cg, residents)
	c := startDefault(t, cg)
	cold := steadyVitals(t, c, residents)
	// A first round fills what is kept on purpose: the page's 1,000 recent endings, and the tables of maps.
	churn(t, c, cg, 2_000)
	began := cold
	began.heapMiB = settledHeap(t, c, cold)
	churn(t, c, cg, size(20_000, 2_000))
	awaitReturn(t, c, began)
	wantQuietLog(t, c)
	wantNoMoreGoroutines(t, c, cg, residents)
}

// churn makes and removes n containers, in waves that the collector has seen.
func churn(t *testing.T, c *harness.Collector, cg *harness.Cgroups, n int) {
	const wave = 250
	for range n / wave {
		groups := makeContainers(cg, wave)
		last := strings.TrimPrefix(groups[wave-1], "docker/")
		harness.Eventually(t, "the newest container", func() bool { return strings.Contains(c.Prometheus(), last) })
		// Spread over several scrapes, so that groups vanish in the middle of them.
		for _, group := range groups {
			cg.Remove(group)
			time.Sleep(time.Millisecond)
		}
	}
}

func TestReloadsLeaveNothingBehind(t *testing.T) {
	const containers = 50
	cg := harness.NewCgroups(t)
	makeContainers(cg, containers)
	c := startDefault(t, cg)
	began := steadyVitals(t, c, containers)
	for reload := range size(100, 20) {
		c.Signal(syscall.SIGHUP)
		harness.Eventually(t, "the reload", func() bool {
			return strings.Count(c.Log(), "Everything is ready") == reload+2 && containersAt(c) == containers
		})
	}
	awaitReturn(t, c, began)
	wantQuietLog(t, c)
	wantNoMoreGoroutines(t, c, cg, containers)
}

func TestTwoInstancesAtOnce(t *testing.T) {
	cg := harness.NewCgroups(t)
	group := makeContainers(cg, 3)[0]
	cg.Run(group, "exec sleep 600") // keeps the container alive between its burners
	sink := harness.NewSink(t)
	c := harness.Start(t, harness.Options{Env: []string{"ROOT=" + cg.Root(), "SINK=" + sink.URL}, Config: `
receivers:
  headroom/a: {root_path: "${env:ROOT}", collection_interval: 100ms, partition: a}
  headroom/b: {root_path: "${env:ROOT}", collection_interval: 230ms, partition: b}
exporters:
  otlp_http: {endpoint: "${env:SINK}"}
service:
  pipelines: {metrics: {receivers: [headroom/a, headroom/b], exporters: [otlp_http]}}
  telemetry: {metrics: {level: none}}`})
	c.WaitReady(t)
	for _, quota := range []float64{0.5, 0.25} {
		cg.SetQuota(group, quota, 100*time.Millisecond)
		cg.Burn(group)()
		used, err := cg.CPUTime(group)
		harness.Must(t, err)
		for _, partition := range []string{"a", "b"} {
			points := sink.Await(t, "the kernel's figures in partition "+partition, func(p metricstest.Points) bool {
				p = p.Select("", "headroom.partition", partition)
				return p.Select("headroom.container.limit").Sum() == quota && p.Select("container.cpu.time").Sum() == used
			})
			points.WantSound(t)
			points.Want(t, quota, "headroom.node.allocated", byType, "cpu")
		}
	}
	c.Stop(t)
	wantQuietLog(t, c)
}
