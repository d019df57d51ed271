package host_test

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// twoContainers returns the environment that points the built-in configuration at a made-up host.
func twoContainers(t *testing.T) []string {
	h := recording.MadeUp(t, 4)
	h.SetGroup("docker/"+recording.ID(1), 11, 0)
	h.SetGroup("docker/"+recording.ID(2), 22, 0)
	return []string{"HEADROOM_ROOT_PATH=" + h.Root, "HEADROOM_PARTITION=7"}
}

func awaitTwoSeries(t *testing.T, c *harness.Collector) {
	series := regexp.MustCompile(`(?m)^container_cpu_time_seconds_total\{container_id="0+(\d)".*headroom_partition="7".*\} (\d+)$`)
	harness.Eventually(t, "two containers at /metrics", func() bool {
		found := series.FindAllStringSubmatch(c.Prometheus(), -1)
		return len(found) == 2 && found[0][2] == found[0][1]+found[0][1] && found[1][2] == found[1][1]+found[1][1]
	})
}

func TestWithNoArguments(t *testing.T) {
	c := harness.Start(t, harness.Options{Env: twoContainers(t)})
	awaitTwoSeries(t, c)
	if !strings.Contains(harness.Get("http://"+c.HealthAddr), "Server available") {
		t.Error("the health check does not answer")
	}
	c.Stop(t)
	_, port, _ := strings.Cut(c.PrometheusAddr, ":")
	for _, want := range []string{`"mode": "v2"`, `"containers": 2`, "GPU", "http://localhost:" + port + "/metrics"} {
		if !strings.Contains(c.Log(), want) {
			t.Errorf("the log does not say %s", want)
		}
	}
	if strings.Contains(c.Log(), "\terror\t") {
		t.Error("an error was logged")
	}
}

func TestPointsReachASecondCollector(t *testing.T) {
	for _, protocol := range []string{"grpc", "http/protobuf", "http/json", ""} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			gateway := harness.Start(t, harness.Options{Args: []string{"--set=service.pipelines.metrics.receivers=[otlp]"}})
			gateway.WaitReady(t)
			addr := gateway.HTTPAddr
			if protocol == "grpc" {
				addr = gateway.GRPCAddr
			}
			node := harness.Start(t, harness.Options{
				Env: append(twoContainers(t), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+addr, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol),
			})
			awaitTwoSeries(t, gateway)
			awaitTwoSeries(t, node)
		})
	}
}

func TestHeadersAreSentAsTheyAre(t *testing.T) {
	got := make(chan string, 100)
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got <- r.URL.Path + " " + r.Header.Get("X-Key") }))
	t.Cleanup(backend.Close)
	harness.Start(t, harness.Options{Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + backend.URL + "/otlp/", "OTEL_EXPORTER_OTLP_HEADERS=x-key=a%20$$b${env:HOME}="}})
	harness.Eventually(t, "a request", func() bool { return len(got) > 0 })
	if request, want := <-got, "/otlp/v1/metrics a $$b${env:HOME}="; request != want {
		t.Errorf("got %q, want %q", request, want)
	}
}

func TestItDoesNotExportToItself(t *testing.T) {
	addr := harness.FreeAddr(t)
	_, port, _ := strings.Cut(addr, ":")
	c := harness.Start(t, harness.Options{Env: []string{"HEADROOM_OTLP_HTTP_PORT=" + port, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + addr}})
	c.WaitReady(t)
	if log := c.Log(); !strings.Contains(log, "own receiver") || strings.Contains(log, "Exporting over") {
		t.Error("want a warning, and no exporter")
	}
}

func TestWrongSettingsStopItAtStart(t *testing.T) {
	c := harness.Start(t, harness.Options{Args: []string{
		"--set=receivers.headroom.cpu.percentage=0", "--set=receivers.headroom.root_path=/no/such", "--set=receivers.headroom.partiton=a",
	}})
	if c.Wait(t) == 0 {
		t.Error("it exited with 0")
	}
	for _, name := range []string{"cpu.percentage", "root_path", "partiton"} {
		if !strings.Contains(c.Log(), name) {
			t.Errorf("the error does not name %s", name)
		}
	}
}
