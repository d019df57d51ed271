//go:build backends

// Package backends tests the rules, alerts and dashboard in deploy against a real Prometheus.
package backends

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func tool(t *testing.T, name string) string {
	t.Helper()
	dir := os.Getenv("PROMETHEUS_DIR")
	if dir == "" {
		t.Fatal("PROMETHEUS_DIR is not set: use make test-backends")
	}
	return filepath.Join(dir, name)
}

func deployed(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(harness.Checkout("deploy", name))
	harness.Must(t, err)
	return string(data)
}

// prometheus is a running server's address, host:port.
type prometheus string

// stage copies deploy/prometheus to a new directory, sped up and pointed at targets.
func stage(t *testing.T, targets []string, oldNew ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	const fast = "interval: 2s"
	edit := strings.NewReplacer(append(oldNew, "interval: 15s", fast, "interval: 20s", fast, "interval: 4m", fast, "localhost:9464", strings.Join(targets, ", "))...)
	files, err := os.ReadDir(harness.Checkout("deploy/prometheus"))
	harness.Must(t, err)
	for _, f := range files {
		harness.Must(t, os.WriteFile(filepath.Join(dir, f.Name()), []byte(edit.Replace(deployed(t, "prometheus/"+f.Name()))), 0o600))
	}
	return dir
}

// start runs the server on a configuration from deploy/prometheus.
func (p prometheus) start(t *testing.T, config string, targets []string, flags ...string) {
	t.Helper()
	p.startIn(t, stage(t, targets), config, flags...)
}

func (p prometheus) startIn(t *testing.T, dir, config string, flags ...string) {
	t.Helper()
	server := harness.Start(t, harness.Options{
		Binary:  tool(t, "prometheus"),
		Args:    append(flags, "--config.file="+config, "--web.listen-address="+string(p)),
		Prepare: func(cmd *exec.Cmd) { cmd.Dir = dir },
	})
	server.WaitLog(t, "Server is ready")
}

// call returns the data of an API call, and fails the test if Prometheus refuses it.
func call[T any](t *testing.T, p prometheus, path string, params url.Values) T {
	t.Helper()
	resp, err := (&http.Client{Timeout: harness.Patience}).Get("http://" + string(p) + "/api/v1/" + path + "?" + params.Encode())
	harness.Must(t, err)
	defer resp.Body.Close()
	var reply struct {
		Error string
		Data  T
	}
	harness.Must(t, json.NewDecoder(resp.Body).Decode(&reply))
	if reply.Error != "" {
		t.Fatalf("%s %v: %s", path, params, reply.Error)
	}
	return reply.Data
}

type sample struct {
	labels map[string]string
	value  float64
}

func (p prometheus) query(t *testing.T, expr string) []sample {
	t.Helper()
	data := call[struct {
		Result []struct {
			Metric map[string]string
			Value  [2]json.RawMessage // the time, and the value in quotes
		}
	}](t, p, "query", url.Values{"query": {expr}})
	var samples []sample
	for _, r := range data.Result {
		value, err := strconv.ParseFloat(strings.Trim(string(r.Value[1]), `"`), 64)
		harness.Must(t, err)
		samples = append(samples, sample{r.Metric, value})
	}
	return samples
}

// table maps the values of some labels, joined by spaces, to a sample's value.
type table map[string]float64

func (p prometheus) table(t *testing.T, expr string, labels ...string) table {
	t.Helper()
	got := table{}
	for _, s := range p.query(t, expr) {
		var values []string
		for _, label := range labels {
			values = append(values, s.labels[label])
		}
		key := strings.Join(values, " ")
		for _, taken := got[key]; taken; _, taken = got[key] {
			key += " again"
		}
		got[key] = s.value
	}
	return got
}

type rule struct{ Name, Query, Health, LastError string }

// rules returns those that were loaded from the named files.
func (p prometheus) rules(t *testing.T, files ...string) (rules []rule) {
	t.Helper()
	for _, group := range call[struct{ Groups []struct{ Rules []rule } }](t, p, "rules", url.Values{"file[]": files}).Groups {
		rules = append(rules, group.Rules...)
	}
	return rules
}
