package host_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// otlpVariables reads "A=1 B=2", with OTEL_EXPORTER_OTLP_ left off the names.
func otlpVariables(vars string) (env []string) {
	for v := range strings.FieldsSeq(vars) {
		env = append(env, "OTEL_EXPORTER_OTLP_"+v)
	}
	return env
}

func TestCompressionAndProtocolOnTheWire(t *testing.T) {
	const proto, json = "application/x-protobuf ", "application/json "
	for _, tc := range []struct{ vars, metrics, logs, warning string }{
		{"", proto + "gzip", proto + "gzip", ""},
		{"COMPRESSION=None PROTOCOL=HTTP/JSON", json, json, ""},
		{"METRICS_COMPRESSION=none", proto, proto + "gzip", ""},
		{"COMPRESSION=none LOGS_COMPRESSION=GZIP", proto, proto + "gzip", ""},
		{"COMPRESSION=none METRICS_COMPRESSION=brotli", proto, proto, "OTEL_EXPORTER_OTLP_METRICS_COMPRESSION"},
		{"METRICS_PROTOCOL=http/json", json + "gzip", proto + "gzip", ""},
		{"PROTOCOL=udp", proto + "gzip", proto + "gzip", "OTEL_EXPORTER_OTLP_PROTOCOL"},
	} {
		t.Run(tc.vars, func(t *testing.T) {
			t.Parallel()
			var seen sync.Map
			backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				seen.Store(r.URL.Path, r.Header.Get("Content-Type")+" "+r.Header.Get("Content-Encoding"))
			}))
			t.Cleanup(backend.Close)
			want := func(path, want string) {
				harness.Eventually(t, path, func() bool { _, ok := seen.Load(path); return ok })
				if got, _ := seen.Load(path); got != want {
					t.Errorf("%s came as %q, want %q", path, got, want)
				}
			}
			end, opts := endingHost(t, otlpVariables(tc.vars+" ENDPOINT="+backend.URL)...)
			c := harness.Start(t, opts)
			want("/v1/metrics", tc.metrics)
			end(1)
			want("/v1/logs", tc.logs)
			if warnings := strings.Count(c.Log(), "Ignoring "+tc.warning); warnings != min(len(tc.warning), 1) {
				t.Errorf("there are %d warnings of %q", warnings, tc.warning)
			}
		})
	}
}

func TestTheTimeoutEndsARequest(t *testing.T) {
	t.Parallel()
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(backend.Close)
	// The general one is a day, and would outlast the test.
	env := append(twoContainers(t), otlpVariables("TIMEOUT=86400000 METRICS_TIMEOUT=123 ENDPOINT="+backend.URL)...)
	harness.Start(t, harness.Options{Args: []string{often}, Env: env}).WaitLog(t, "Client.Timeout exceeded")
	printed := harness.Start(t, harness.Options{Args: []string{"print-config"}, Env: env})
	wantAccepted(t, printed)
	wantLogged(t, printed, "timeout: 123ms", "timeout: 24h0m0s")
}

func TestGRPCTakesTheSameVariables(t *testing.T) {
	t.Parallel()
	gateway := harness.Start(t, harness.Options{Args: []string{"--set=service.pipelines.metrics.receivers=[otlp]"}})
	gateway.WaitReady(t)
	env := append(twoContainers(t), otlpVariables("PROTOCOL=gRPC COMPRESSION=none TIMEOUT=0 ENDPOINT=http://"+gateway.GRPCAddr)...)
	harness.Start(t, harness.Options{Args: []string{often}, Env: env})
	awaitTwoSeries(t, gateway)
}

func TestValidateWarnsOfAVariableThatIsIgnored(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Args: []string{"validate"}, Env: otlpVariables("TIMEOUT=10s ENDPOINT=http://" + harness.FreeAddr(t))})
	wantAccepted(t, c)
	wantLogged(t, c, "OTEL_EXPORTER_OTLP_TIMEOUT", "milliseconds", `"10s"`)
}

func TestTheMetricsHeadersGoOnlyToTheMetricsEndpoint(t *testing.T) {
	for vars, forLogs := range map[string]string{
		"ENDPOINT=URL":                    "",
		"ENDPOINT=URL HEADERS=x-key=all":  "all",
		"METRICS_ENDPOINT=URL/v1/metrics": "metrics",
	} {
		t.Run(vars, func(t *testing.T) {
			t.Parallel()
			var keys sync.Map
			url := serve(t, func(_ http.ResponseWriter, r *http.Request) { keys.Store(r.URL.Path, r.Header.Get("X-Key")) })
			doctor(t, otlpVariables("METRICS_HEADERS=x-key=metrics "+strings.ReplaceAll(vars, "URL", url))...).want(0)
			for path, want := range map[string]string{"/v1/metrics": "metrics", "/v1/logs": forLogs} {
				if got, _ := keys.Load(path); got != want {
					t.Errorf("%s came with %v, want %q", path, got, want)
				}
			}
		})
	}
}

func TestAnEndpointWhoseExporterIsInNoPipelineIsPointedOut(t *testing.T) {
	t.Parallel()
	const without, warning = "--set=service.pipelines.metrics.exporters=[prometheus_lite]", "is set, but its exporter is in no pipeline"
	url := serve(t, func(http.ResponseWriter, *http.Request) {})
	endpoint := "OTEL_EXPORTER_OTLP_ENDPOINT=" + url
	c := harness.Start(t, harness.Options{Args: []string{without}, Env: append(twoContainers(t), endpoint)})
	c.WaitReady(t)
	wantLogged(t, c, "Prometheus metrics", "OTEL_EXPORTER_OTLP_ENDPOINT "+warning, "add otlp_http to service::pipelines::metrics::exporters")
	if strings.Contains(c.Log(), "Exporting over") || strings.Contains(c.Log(), "Status page") {
		t.Error("the log points to an exporter that does not run")
	}
	doctor(t, without, endpoint).want(0, "log .*"+warning, "no pipeline sends").wantNo("set OTEL_EXPORTER_OTLP_ENDPOINT")
	doctor(t, "--set=service.pipelines.logs.exporters=[status]", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT="+url).want(0, "LOGS_ENDPOINT "+warning+".* add otlp_http/endings")
	doctor(t, "--set=service.pipelines.logs.receivers=[]", endpoint, "OTEL_EXPORTER_OTLP_METRICS_TIMEOUT=5000").want(0).wantNo(warning)
}
