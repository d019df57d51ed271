//go:build runtimes

package runtimes

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// prometheus is a running server's address, host:port.
type prometheus string

// startPrometheus runs a server on a configuration, beside the rules of deploy/prometheus.
func startPrometheus(t *testing.T, config string) prometheus {
	dir, addr := t.TempDir(), harness.FreeAddr(t)
	harness.Must(t, os.CopyFS(dir, os.DirFS("/payload/deploy")))
	writeFile(t, filepath.Join(dir, "config.yaml"), config)
	harness.Start(t, harness.Options{Binary: "/payload/prometheus", Args: []string{
		"--config.file=" + filepath.Join(dir, "config.yaml"), "--storage.tsdb.path=" + filepath.Join(dir, "data"), "--web.listen-address=" + addr,
	}}).WaitLog(t, "Server is ready")
	return prometheus(addr)
}

// watchHeadroom starts the built-in collector, with more settings, and a server that scrapes it by cadvisor-scrape.yaml.
func watchHeadroom(t *testing.T, settings string) prometheus {
	c := harness.Start(t, harness.Options{Args: []string{"--config=builtin:default", "--config=yaml:receivers: {headroom: {name_timeout: 5m, " + settings + "}}"}})
	c.WaitReady(t)
	return startPrometheus(t, strings.ReplaceAll(sh(t, "cat /payload/deploy/cadvisor-scrape.yaml"), "localhost:9464", c.PrometheusAddr))
}

// watchCadvisor starts a server that scrapes cAdvisor, with the node's name as its instance. Like kube-prometheus,
// it ignores cAdvisor's timestamps: rate() takes a long gap between those for the end of the series, and comes out too low.
func watchCadvisor(t *testing.T, addr, path string) prometheus {
	return startPrometheus(t, fmt.Sprintf(`scrape_configs:
  - {job_name: cadvisor, scrape_interval: 20s, honor_timestamps: false, metrics_path: %q, static_configs: [{targets: [%q], labels: {instance: node1}}]}`, path, addr))
}

// query returns the answer's values by their labels.
func (p prometheus) query(t *testing.T, expr string, at time.Time) amounts {
	t.Helper()
	var reply struct{ Data struct{ Result model.Vector } }
	body := harness.Get("http://" + string(p) + "/api/v1/query?" + url.Values{"query": {expr}, "time": {at.Format(time.RFC3339)}}.Encode())
	if err := json.Unmarshal([]byte(body), &reply); err != nil {
		t.Fatalf("%s: %v", expr, err)
	}
	values := amounts{}
	for _, s := range reply.Data.Result {
		values[s.Metric.String()] = float64(s.Value)
	}
	return values
}
