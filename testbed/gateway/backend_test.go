//go:build gateway

package gateway_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric/pmetricotlp"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const quickRetries = "--set=exporters.otlp_http.retry_on_failure={initial_interval: 100ms, max_interval: 200ms}"

func exportTo(url string) string { return "OTEL_EXPORTER_OTLP_ENDPOINT=" + url }

func (g gateway) awaitExport(signal, state string) {
	g.t.Helper()
	harness.Eventually(g.t, "the export of "+signal+" to be "+state, func() bool {
		return g.sum("headroom_collector_export_status", `headroom_export_signal="`+signal+`"`, `headroom_export_state="`+state+`"`) == 1
	})
}

func TestWhatIsShownStaysCurrentWhileTheBackendIsDown(t *testing.T) {
	backend := harness.FreeAddr(t)
	g := start(t, exportTo("http://"+backend), quickRetries, "--set=exporters.otlp_http.sending_queue.queue_size=20")
	kept, lost := map[float64]bool{}, 0
	for cpus := 1.0; cpus <= 50; cpus++ {
		a := g.offer(report("a", "x", cpus, time.Now()))
		require.False(t, a.asksForRetry(), "a sender would hold back its newer reports")
		if g.shows("x", cpus, "with the backend down"); a.status == http.StatusOK {
			kept[cpus] = true
		} else {
			lost++
			require.Contains(t, a.text, "otlp_http cannot pass it on: its sending queue is full")
		}
	}
	assert.Len(t, kept, 20)
	assert.InDelta(t, 2*lost, g.dropped("metrics_not_exported"), 0)
	g.awaitExport("metrics", "failing")
	assert.Contains(t, g.page(), "The export of metrics by otlp_http is failing: the backend refuses connections")
	assert.Contains(t, g.page(), "otlp_http metrics failing 60 points")

	// A real host, which would try again if it were asked to.
	host := recording.MadeUp(t, 4)
	harness.Start(t, harness.Options{
		Args: []string{"--set=receivers.headroom.collection_interval=200ms", "--set=exporters.otlp_http.sending_queue.num_consumers=1"},
		Env:  []string{"HEADROOM_ROOT_PATH=" + host.Root, exportTo("http://" + g.HTTPAddr)},
	})
	harness.Eventually(t, "the host", func() bool { return g.cpusOnPage()["default"] == "4" })
	host.Write("sys/devices/system/cpu/online", "0-5\n")
	harness.Eventually(t, "its newer reports", func() bool { return g.cpusOnPage()["default"] == "6" })

	// All that was accepted arrives in the end.
	sink := harness.NewSinkAt(t, backend)
	for len(kept) > 0 {
		for _, p := range sink.Next(t).Select("headroom.node.capacity", "host.name", "a") {
			delete(kept, p.Value)
		}
	}
	g.awaitExport("metrics", "ok")
	assert.NotContains(t, g.page(), "is failing")
}

func TestAGatewayNeverGivesUpOnWhatItHasAccepted(t *testing.T) {
	printed := func(settings ...string) string {
		args := append([]string{"print-config", "--config=builtin:default"}, settings...)
		c := harness.Start(t, harness.Options{Args: args, Env: []string{exportTo("http://localhost:1")}})
		require.Zero(t, c.Wait(t), c.Log())
		return c.Log()
	}
	asGateway := "--config=" + harness.Checkout("deploy/kubernetes/base/gateway-config.yaml")
	assert.Contains(t, printed(asGateway), "max_elapsed_time: 0s")
	assert.Contains(t, printed(asGateway, "--set=exporters.otlp_http.retry_on_failure.max_elapsed_time=1h"), "max_elapsed_time: 1h")
	remoteWrite := "--config=yaml:" + harness.Block(t, "docs/configuration.md", "yaml", "prometheus_remote_write:")
	assert.Equal(t, 2, strings.Count(printed(asGateway, remoteWrite), "max_elapsed_time: 0s"))
	assert.NotContains(t, printed(), "max_elapsed_time: 0s", "a host")
}

func TestABacklogLeavesMemoryForWhatIsShown(t *testing.T) {
	const hosts = 20
	g, reports := start(t, exportTo("http://"+harness.FreeAddr(t)), "HEADROOM_MEMORY_LIMIT_MIB=150"), newTemplate(t, everySeries)
	var last answer
	for n := range 900 { // fewer than the queue has room for
		last = g.post(http.DefaultClient, reports.report(n%hosts))
		require.False(t, last.asksForRetry(), last.text)
		if n == 0 {
			g.awaitExport("metrics", "failing")
		}
	}
	assert.Contains(t, last.text, "memory is short")
	assert.Equal(t, map[string]string{"default": "1,280"}, g.cpusOnPage())
	assert.Len(t, g.values("container_cpu_usage"), hosts*containersEach)
}

func TestABackendThatRejectsEverything(t *testing.T) {
	partial := pmetricotlp.NewExportResponse()
	partial.PartialSuccess().SetRejectedDataPoints(2)
	rejected, err := partial.MarshalProto()
	harness.Must(t, err)
	for remedy, reject := range map[string]http.HandlerFunc{
		"the backend answers HTTP 401: check the credentials": func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "secret", http.StatusUnauthorized) },
		"the backend answers HTTP 404: check the endpoint":    http.NotFound,
		"a web page or a redirect answers": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/login" {
				http.Redirect(w, r, "/login", http.StatusFound)
			}
		},
		"a web page or": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in</html>") },
		"the backend rejects a part of what is sent": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write(rejected)
		},
	} {
		t.Run(remedy, func(t *testing.T) {
			var repaired atomic.Bool
			backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if !repaired.Load() {
					reject(w, r)
				}
			}))
			defer backend.Close()
			g := start(t, exportTo(backend.URL+"/secret"))
			assert.Empty(t, g.values("headroom_collector_export_status"), "nothing has been sent")
			g.send(report("a", "x", 1, time.Now()))
			g.awaitExport("metrics", "failing")
			a := g.offer(report("a", "x", 2, time.Now()))
			assert.Contains(t, a.text, "its backend is rejecting what it sends")
			assert.False(t, a.asksForRetry())
			g.shows("x", 2, "with the backend rejecting")
			assert.Contains(t, g.page(), "is failing: "+remedy)
			assert.NotContains(t, g.page()+g.Prometheus(), "secret")
			harness.Eventually(t, "both reports to be counted", func() bool { return g.dropped("metrics_not_exported") == 4 })

			repaired.Store(true)
			harness.Eventually(t, "a report to be accepted", func() bool { return g.offer(report("a", "x", 3, time.Now())).status == http.StatusOK })
			g.awaitExport("metrics", "ok")
		})
	}
}

func TestAnAttemptThatWillBeMadeAgainIsNoLoss(t *testing.T) {
	backend := harness.FreeAddr(t)
	g := start(t, exportTo("http://"+backend), "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", strings.Replace(quickRetries, "otlp_http", "otlp_grpc", 1))
	g.send(report("a", "x", 1, time.Now()))
	g.awaitExport("metrics", "failing")
	g.send(report("a", "x", 2, time.Now()))

	next := start(t, "HEADROOM_OTLP_GRPC_PORT="+backend[strings.LastIndex(backend, ":")+1:])
	harness.Eventually(t, "the queue to drain", func() bool { return next.sum("headroom_node_capacity") == 2 })
	g.awaitExport("metrics", "ok")
	assert.Empty(t, g.values("headroom_collector_dropped_total"))
}

func TestRemoteWriteSaysAtOnceThatItFails(t *testing.T) {
	var status atomic.Int64
	backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(status.Load())) }))
	defer backend.Close()
	g := start(t, "--config=yaml:"+harness.Block(t, "docs/configuration.md", "yaml", "prometheus_remote_write:"),
		"--set=exporters.prometheus_remote_write.http.endpoint="+backend.URL)
	for code, remedy := range map[int64]string{503: "answers HTTP 503", 401: "answers HTTP 401: check the credentials"} {
		status.Store(code)
		g.offer(report("a", "x", 1, time.Now()))
		g.awaitExport("metrics", "failing")
		assert.Contains(t, g.page(), "by prometheus_remote_write is failing: the backend "+remedy)
		status.Store(http.StatusNoContent)
		g.offer(report("a", "x", 2, time.Now()))
		g.awaitExport("metrics", "ok")
	}
	assert.InDelta(t, 2, g.dropped("metrics_not_exported"), 0, "the report that got 401")
}

func TestAHostSaysThatItsExportFails(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf"} {
		host := gateway{harness.Start(t, harness.Options{Env: []string{
			"HEADROOM_ROOT_PATH=" + recording.MadeUp(t, 4).Root, exportTo("http://" + harness.FreeAddr(t)), "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol,
		}}), t}
		host.WaitReady(t)
		host.awaitExport("metrics", "failing")
		kind, _, _ := strings.Cut(protocol, "/")
		assert.Contains(t, host.page(), fmt.Sprintf("The export of metrics by otlp_%s is failing: the backend refuses connections", kind))
	}
}

func TestABackendThatTakesNoLogsIsNotFailing(t *testing.T) {
	backend := httptest.NewServer(http.NotFoundHandler())
	defer backend.Close()
	g := start(t, exportTo(backend.URL))
	const ending = `{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "headroom.container.end"}]}]}]}`
	for range 2 {
		resp, err := http.Post("http://"+g.HTTPAddr+"/v1/logs", "application/json", strings.NewReader(ending))
		harness.Must(t, err)
		harness.Must(t, resp.Body.Close())
		assert.Equal(t, http.StatusOK, resp.StatusCode)
		g.awaitExport("logs", "unavailable")
	}
	assert.Empty(t, g.values("headroom_collector_dropped_total"))
}

func TestACollectorThatShowsNothingAsksSendersToWait(t *testing.T) {
	g := start(t, exportTo("http://"+harness.FreeAddr(t)),
		"--set=exporters.otlp_http.sending_queue.queue_size=1", "--set=service.pipelines.metrics.exporters=[otlp_http]")
	g.send(report("a", "x", 1, time.Now()))
	assert.True(t, g.offer(report("a", "x", 2, time.Now())).asksForRetry())
}
