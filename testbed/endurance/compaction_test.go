//go:build endurance

package endurance_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestTheQueuesFileShrinksAfterAnOutage(t *testing.T) {
	const mib, batches = 1 << 20, 48
	backend, state := harness.FreeAddr(t), filepath.Join(t.TempDir(), "new")
	c := harness.Start(t, harness.Options{
		Env:  []string{"HEADROOM_ROOT_PATH=" + recording.MadeUp(t, 4).Root, "STATE_DIRECTORY=" + state, "BACKEND=http://" + backend},
		Args: []string{"--config=builtin:default", "--config=yaml:" + harness.Block(t, "docs/configuration.md", "yaml", "file_storage:")},
	})
	c.WaitReady(t)
	for n := range batches {
		body := fmt.Sprintf(`{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "numbered", "description": %q, "gauge": {"dataPoints": [{"asInt": %d}]}}]}]}]}`,
			strings.Repeat("x", mib), n)
		resp, err := http.Post("http://"+c.HTTPAddr+"/v1/metrics", "application/json", strings.NewReader(body))
		harness.Must(t, err)
		resp.Body.Close()
	}
	fileSize := func() int64 {
		info, err := os.Stat(filepath.Join(state, "exporter_otlp_http_durable_metrics"))
		harness.Must(t, err)
		return info.Size()
	}
	if full := fileSize(); full < batches*mib {
		t.Fatalf("the file has only %d bytes", full)
	}

	sink := harness.NewSinkAt(t, backend)
	want := func(n int) {
		sink.Await(t, "a queued batch", func(p metricstest.Points) bool { return p.Has("numbered") }).Want(t, float64(n), "numbered")
	}
	for n := range batches {
		want(n)
	}
	harness.Eventually(t, "the file to shrink", func() bool { return fileSize() <= 32*mib })
	t.Logf("the file has %d bytes", fileSize())
	send(t, c, batches)
	want(batches)
}
