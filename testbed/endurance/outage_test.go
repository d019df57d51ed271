//go:build endurance

package endurance_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// send gives the collector a numbered batch. Its answer of 200 says that the batch is queued.
func send(t *testing.T, c *harness.Collector, number int) {
	body := fmt.Sprintf(`{"resourceMetrics": [{"scopeMetrics": [{"metrics": [{"name": "numbered", "gauge": {"dataPoints": [{"asInt": %d}]}}]}]}]}`, number)
	resp, err := http.Post("http://"+c.HTTPAddr+"/v1/metrics", "application/json", strings.NewReader(body))
	harness.Must(t, err)
	if resp.Body.Close(); resp.StatusCode != http.StatusOK {
		t.Fatalf("batch %d was refused: %s", number, resp.Status)
	}
}

// nameOf tells batches apart: ours by number, and the receiver's by time.
func nameOf(batch metricstest.Points) string {
	return fmt.Sprint(batch.Select("numbered").Sum(), batch[0].Time.UnixNano())
}

// journaled names the batches that the file exporter wrote, but for the last few, which a kill may have caught half way.
func journaled(t *testing.T, path string) (names []string) {
	b, err := os.ReadFile(path)
	harness.Must(t, err)
	lines := bytes.Split(b, []byte("\n"))
	for _, line := range lines[:max(len(lines)-3, 0)] {
		md, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics(line)
		harness.Must(t, err)
		names = append(names, nameOf(metricstest.Flatten(md)))
	}
	return names
}

func TestQueuedBatchesOutliveAnOutageAndAKill(t *testing.T) {
	host := recording.MadeUp(t, 4)
	host.SetGroup("docker/"+recording.ID(1), 1, 1)
	backend, state := harness.FreeAddr(t), t.TempDir()
	queued := map[string]bool{}
	// live runs a collector through half of the outage.
	live := func(first int) (c *harness.Collector, journal string) {
		journal = filepath.Join(t.TempDir(), "journal")
		c = harness.Start(t, harness.Options{
			Env: []string{"HEADROOM_ROOT_PATH=" + host.Root, "STATE_DIRECTORY=" + state, "BACKEND=http://" + backend},
			Args: []string{
				"--config=builtin:default", "--config=yaml:" + harness.Block(t, "docs/configuration.md", "yaml", "file_storage:"),
				"--set=receivers.headroom.collection_interval=1s", "--set=exporters.file.path=" + journal,
				"--set=service.pipelines.metrics/journal={receivers: [headroom], exporters: [file]}",
			},
		})
		c.WaitReady(t)
		for i := range size(30, 6) {
			send(t, c, first+i)
			queued[fmt.Sprint(first+i, 0)] = true
			time.Sleep(time.Second)
		}
		return c, journal
	}
	killed, journal := live(100)
	killed.Signal(syscall.SIGKILL)
	killed.Wait(t)
	scrapes := journaled(t, journal)
	for _, name := range scrapes {
		queued[name] = true
	}
	if len(scrapes) == 0 {
		t.Fatal("no scrape was journaled before the kill")
	}
	live(200)

	t.Logf("%d batches were queued, %d of them scrapes from before the kill", len(queued), len(scrapes))
	harness.NewSinkAt(t, backend).Await(t, "every queued batch", func(batch metricstest.Points) bool {
		delete(queued, nameOf(batch))
		return len(queued) == 0
	})
}
