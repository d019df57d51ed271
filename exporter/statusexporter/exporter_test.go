package statusexporter

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/metadata"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/page"
)

func TestConfig(t *testing.T) {
	load := func(settings map[string]any) (*Config, error) {
		cfg := createDefaultConfig().(*Config)
		if err := confmap.NewFromStringMap(settings).Unmarshal(cfg); err != nil {
			return nil, err
		}
		return cfg, confmap.Validate(cfg)
	}
	cfg, err := load(map[string]any{"stale_after": "5m", "max_series": 7})
	require.NoError(t, err)
	assert.Equal(t, []any{"localhost:9465", 5 * time.Minute, 7}, []any{cfg.ServerConfig.NetAddr.Endpoint, cfg.StaleAfter, cfg.MaxSeries})

	for key, values := range map[string][]any{
		"endpoint": {"", "9465", "http://localhost:9465", "localhost:99999"}, "stale_after": {"-1s", 30}, "max_series": {0, -1}, "max_serie": {1},
	} {
		for _, value := range values {
			_, err := load(map[string]any{key: value})
			assert.ErrorContains(t, err, key, "with %v", value)
		}
	}
}

func TestServesWhileItConsumes(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	start := func() (exporter.Metrics, error) {
		cfg := createDefaultConfig().(*Config)
		cfg.ServerConfig.NetAddr.Endpoint = taken.Addr().String()
		e, err := NewFactory().CreateMetrics(t.Context(), exportertest.NewNopSettings(metadata.Type), cfg)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, e.Shutdown(t.Context())) })
		return e, e.Start(t.Context(), componenttest.NewNopHost())
	}
	_, err = start()
	require.ErrorContains(t, err, "listen tcp "+taken.Addr().String())
	require.NoError(t, taken.Close())
	e, err := start()
	require.NoError(t, err)

	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			assert.NoError(t, e.ConsumeMetrics(t.Context(), batch(gpuHost)))
			resp, err := http.Get("http://" + taken.Addr().String())
			if assert.NoError(t, err) {
				defer resp.Body.Close()
				body, _ := io.ReadAll(resp.Body)
				assert.Contains(t, string(body), "train/main")
			}
		})
	}
	clients.Wait()
}

func TestRoutes(t *testing.T) {
	r := newRig(gpuHost)
	for request, want := range map[string]int{
		"GET /": 200, "HEAD /": 200, "GET /page.css": 200, "GET /page.js": 200, "GET /icon.svg": 200,
		"GET /page.html": 404, "GET /metrics": 404, "POST /": 405,
	} {
		method, target, _ := strings.Cut(request, " ")
		w := httptest.NewRecorder()
		page.NewHandler(r.Store, "").ServeHTTP(w, httptest.NewRequest(method, target, nil))
		assert.Equal(t, want, w.Code, request)
		assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
	}
	assert.Contains(t, r.get(t, "/?host=a"), "train/main")
	other := r.get(t, "/?host=%3Cb%3Eb")
	assert.Contains(t, other, "No host of this name")
	assert.NotContains(t, other, "<b>")
}

// everything has X in each name that the page shows.
const everything = `
	@ host.name=X
	.node.capacity 8 p=X r=X
	.node.allocated 1 p=XX r=cpu
	.source.status 1 .source.name=X .source.state=X .source.remedy=X
	.gpu.info 1 hw.id=X .gpu.index=X hw.model=X
	.gpu.info 1 hw.id=XX hw.parent=X .gpu.mig.profile=X
	hw.status 1 hw.id=X hw.type=gpu hw.state=X
	@ host.name=X container.id=X container.name=X container.runtime.name=X q=X user.name=X .job.id=X
	container.cpu.usage 1
	.container.allocated 2 r=cpu
	.container.gpu.utilization 1 hw.id=X
	@ host.name=XX
	.node.capacity 8 p=X r=cpu
	@ service.name=X service.instance.id=X
	.dispatcher.utilization 0.5 .dispatcher.name=X
	.cluster.capacity 1 p=X r=X
	.cluster.nodes 1 p=X .node.state=X
	.queue.guaranteed 1 p=X r=X q=X
	.queue.pending 1 p=X r=X q=X.X
	.queue.absolute_used_capacity 1 p=X q=X
	`

func FuzzPage(f *testing.F) {
	for _, name := range []string{`"><evil>`, `'evil="1`, "</title><evil>", "\xff\x00", strings.Repeat("é", 128)[1:], "."} {
		f.Add(strings.ReplaceAll(everything, "X", name))
	}
	f.Add(gpuHost)
	f.Add(node("a", "x", 5e-324, 1e19, 1e19) + "@\n.queue.absolute_used_capacity 1e19\n.queue.used_capacity 1e-320\n.dispatcher.utilization 1e19")
	length := regexp.MustCompile(`(?:width|left):([^%"]*)%`)
	f.Fuzz(func(t *testing.T, text string) {
		r := newRig(text)
		html := r.get(t, "/") + r.get(t, "/?q=e") + r.get(t, "/?container=1")
		require.True(t, utf8.ValidString(html))
		require.NotContains(t, html, "<evil")
		require.NotContains(t, html, `evil="`)
		for _, word := range []string{"NaN", "Inf", "ZgotmplZ"} {
			require.True(t, strings.Contains(text, word) || !strings.Contains(html, word), "the page has %s", word)
		}
		if !strings.Contains(text, ":") {
			for _, match := range length.FindAllStringSubmatch(html, -1) {
				require.Regexp(t, `^(100|\d\d?(\.\d)?)$`, match[1])
			}
		}
	})
}

// BenchmarkFullGateway renders the page of a store at its default limit, and gives the store's size.
func BenchmarkFullGateway(b *testing.B) {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	before := heap()
	r := rig{latest.NewStore(createDefaultConfig().(*Config).MaxSeries, time.Hour)}
	for host := range 1000 {
		report := node(fmt.Sprint("node-", host), "x", 64, 1, 1)
		for c := range 25 {
			report += fmt.Sprintf(`@ host.name=node-%d container.id=%064x k8s.namespace.name=shop k8s.pod.name=checkout-7d9f8b6c5-x2x9z k8s.container.name=api
				container.cpu.usage %[2]d
				container.memory.working_set %[2]d
				.container.cpu.throttled.time 1
				.container.oom_kills 0
				.container.limit 40 r=cpu
				.container.limit 40 r=memory
				.container.allocated 40 r=cpu
				.container.allocated 40 r=memory
				`, host, c)
		}
		r.send(report)
	}
	size := heap() - before
	require.Contains(b, r.notices(), "The limit of 200,000 series")
	for name, target := range map[string]string{"overview": "/", "search": "/?q=checkout"} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r.get(b, target)
			}
			b.ReportMetric(size/(1<<20), "MiB")
		})
	}
}
