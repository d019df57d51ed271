//go:build gateway

package gateway_test

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const everySeries = "{}"

func sumsOnly(t testing.TB) string { return harness.Block(t, "docs/gateway.md", "yaml", "sums_only") }

// BenchmarkGateway has hosts report every 10 s for three minutes, which covers two sweeps. It reads the status page
// every 15 s, and /metrics once in each 30 s. It fails unless every sum is exact, and the pod's limit is kept.
func BenchmarkGateway(b *testing.B) {
	const interval, length, podMiB = 10 * time.Second, 3 * time.Minute, 2048
	for _, c := range []struct {
		name, config string
		hosts        int
		mostMiB      float64
	}{
		{"containers", everySeries, 1000, 400}, {"containers", everySeries, 3000, podMiB}, {"containers", everySeries, 5000, podMiB},
		{"sums_only", sumsOnly(b), 10000, podMiB},
	} {
		b.Run(fmt.Sprintf("%s/%d", c.name, c.hosts), func(b *testing.B) {
			g, reports := start(b), newTemplate(b, c.config)
			f, began := reports.startFleet(g, c.hosts, interval), time.Now()
			time.Sleep(2 * interval)
			var last census
			var scrape, page time.Duration
			for time.Since(began) < length {
				round := time.Now()
				last = g.count()
				scrape = time.Since(round)
				assert.InDelta(b, c.hosts*cpusEach, last.cpus, 0)
				for half := range 2 {
					time.Sleep(time.Until(round.Add(time.Duration(half+1) * 15 * time.Second)))
					asked := time.Now()
					assert.Equal(b, fmt.Sprint(c.hosts*cpusEach), strings.ReplaceAll(g.cpusOnPage()["default"], ",", ""))
					page = time.Since(asked)
				}
			}
			took := time.Since(began)
			f.stop()
			assert.Zero(b, f.refused.Load())
			assert.LessOrEqual(b, g.peakMiB(), c.mostMiB)
			for unit, value := range map[string]float64{
				"ns/op": 0, "peak-MiB": g.peakMiB(), "cores": harness.CPUTime(b, g.PID()).Seconds() / took.Seconds(),
				"reports/s": float64(f.sent.Load()) / took.Seconds(), "series/host": float64(reports.series),
				"served-%": 100 * float64(last.series) / float64(c.hosts*reports.series), "text-MiB": float64(last.bytes) / (1 << 20),
				"s/scrape": scrape.Seconds(), "s/page": page.Seconds(),
			} {
				b.ReportMetric(value, unit)
			}
		})
	}
}

func TestContainersGiveWayToTheSums(t *testing.T) {
	const hosts, limitMiB = 600, 100
	g, reports := start(t, fmt.Sprint("HEADROOM_MEMORY_LIMIT_MIB=", limitMiB)), newTemplate(t, everySeries)
	for range 2 {
		for host := range hosts {
			for g.post(http.DefaultClient, reports.report(host)).asksForRetry() {
				time.Sleep(100 * time.Millisecond)
			}
		}
	}
	assert.Zero(t, g.dropped("refused"))
	got := g.count()
	assert.InDelta(t, hosts*cpusEach, got.cpus, 0)
	assert.Less(t, got.series, hosts*reports.series*3/4)
	assert.Len(t, g.values("headroom_owner_allocated_time_seconds_total", `"cpu"`), hosts*namespaces)
	assert.Equal(t, map[string]string{"default": "38,400"}, g.cpusOnPage())
	assert.Positive(t, g.dropped("containers"))
	assert.Contains(t, g.page(), "Memory is short, so prometheus_lite leaves out some containers' series")
	assert.Contains(t, g.Log(), "memory is short")
}

// Decoded all at once, these reports would take twice the limit.
func TestACrowdOfReportsWaitsItsTurn(t *testing.T) {
	const senders, hosts, limitMiB = 500, 10, 200
	g, reports := start(t, fmt.Sprint("HEADROOM_MEMORY_LIMIT_MIB=", limitMiB)), newTemplate(t, everySeries)
	idle := g.peakMiB()
	var sending sync.WaitGroup
	g.Signal(syscall.SIGSTOP)
	for n := range senders {
		sending.Go(func() {
			for g.post(http.DefaultClient, reports.report(n%hosts)).asksForRetry() {
				time.Sleep(100 * time.Millisecond)
			}
		})
	}
	time.Sleep(time.Second)
	g.Signal(syscall.SIGCONT)
	sending.Wait()
	assert.Less(t, g.peakMiB()-idle, limitMiB/2.0)
	assert.Zero(t, g.dropped("refused"))
	assert.Len(t, g.values("container_cpu_usage"), hosts*containersEach)
}

// Each sender stops halfway through its request, and so keeps its place for as long as it may.
func TestReportsThatWaitTooLongAreRefusedAndAdmittedTo(t *testing.T) {
	g := start(t)
	g.send(report("a", "x", 8, time.Now()))
	for range 300 {
		conn, err := net.Dial("tcp", g.HTTPAddr)
		harness.Must(t, err)
		t.Cleanup(func() { conn.Close() })
		fmt.Fprint(conn, "POST /v1/metrics HTTP/1.1\r\nHost: gateway\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{")
	}
	time.Sleep(100 * time.Millisecond)
	assert.True(t, g.offer(report("b", "x", 4, time.Now())).asksForRetry())
	assert.Positive(t, g.dropped("busy"))
	assert.Equal(t, map[string]string{"x": "≥ 8"}, g.cpusOnPage())
	assert.Contains(t, g.page(), "Reports arrive faster than this collector can take them")
	g.send(report("b", "x", 4, time.Now()))
	harness.Eventually(t, "containers to give way", func() bool { return len(g.values("container_cpu_usage")) == 0 })
	assert.Equal(t, []float64{8, 4}, g.values("headroom_node_capacity"))
	assert.Contains(t, g.page(), "This collector has fallen behind, so prometheus_lite leaves out some containers' series")
}

// Each sender stalls once it is let in, and joins the line again. The gateway passes 16 a second, so each waits 6 s.
func TestAStandingLineCostsContainersAndNoReport(t *testing.T) {
	g := start(t)
	ctx, stop := context.WithCancel(t.Context())
	var stalling sync.WaitGroup
	defer stalling.Wait()
	defer stop()
	g.send(report("a", "x", 8, time.Now()))
	assert.NotEmpty(t, g.values("container_cpu_usage"))
	for range 6 * 16 {
		stalling.Go(func() {
			for ctx.Err() == nil {
				conn, err := net.Dial("tcp", g.HTTPAddr)
				if !assert.NoError(t, err) {
					return
				}
				context.AfterFunc(ctx, func() { conn.Close() })
				fmt.Fprint(conn, "POST /v1/metrics HTTP/1.1\r\nHost: gateway\r\nContent-Type: application/json\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
				_, _ = conn.Read(make([]byte, 1))
			}
		})
	}
	harness.Eventually(t, "containers to give way", func() bool { return len(g.values("container_cpu_usage")) == 0 })
	g.send(report("a", "x", 8, time.Now()))
	assert.Zero(t, g.dropped("busy"))
	assert.Equal(t, map[string]string{"x": "8"}, g.cpusOnPage())
	assert.Contains(t, g.page(), "This collector has fallen behind")
}

func TestTheDocumentedModeSendsHostsAndOwnersOnly(t *testing.T) {
	g := start(t)
	assert.Equal(t, 200, g.post(http.DefaultClient, newTemplate(t, sumsOnly(t)).report(1)).status)
	got := g.count()
	assert.InDelta(t, cpusEach, got.cpus, 0)
	assert.Zero(t, got.details)
	assert.Contains(t, g.values("headroom_node_allocated", `"cpu"`), 2.0*containersEach)
	assert.Len(t, g.values("headroom_owner_allocated_time_seconds_total", `"cpu"`), namespaces)
}

// burst is a report of a thousand hosts' capacities, which never give way.
func burst(n int) pmetric.Metrics {
	md := pmetric.NewMetrics()
	for host := range 1000 {
		addGauge(addResource(md, "host.name", fmt.Sprint(n, "-", host)), "headroom.node.capacity", 1, time.Now(), "headroom.partition", "burst", "headroom.resource.type", "cpu")
	}
	return md
}

func TestABurstIsAdmittedToAndGotOver(t *testing.T) {
	g := start(t, "HEADROOM_MEMORY_LIMIT_MIB=60", "--set=exporters.prometheus_lite.metric_expiration=15s", "--set=exporters.status.stale_after=15s")
	for n := 0; g.offer(burst(n)).status == 200; n++ {
		if n == 1000 {
			t.Fatal("the memory limiter never refused")
		}
	}
	assert.Positive(t, g.dropped("refused"))
	assert.Regexp(t, `^≥ \d`, g.cpusOnPage()["burst"])
	assert.Regexp(t, `Reports are being refused.* Hosts reporting ≥ \d`, g.page())
	assert.NotContains(t, g.page(), "include them")

	time.Sleep(16 * time.Second)
	harness.Eventually(t, "a report to be taken", func() bool { return g.offer(report("a", "x", 8, time.Now())).status == 200 })
	assert.Equal(t, []float64{8}, g.values("headroom_node_capacity"))
}
