//go:build runtimes

package runtimes

import (
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// startCadvisor runs cAdvisor beside Docker, and returns its address.
func startCadvisor(t *testing.T) string {
	addr := harness.FreeAddr(t)
	// Its default interval of 1s is too much to emulate.
	args := []string{"-docker_only", "-housekeeping_interval=5s", "-allow_dynamic_housekeeping=false", addr}
	harness.Start(t, harness.Options{Binary: "/payload/cadvisor", Args: args}).WaitLog(t, "serving")
	until(t, "cAdvisor", func() bool { return harness.Get("http://"+addr+"/metrics") != "" })
	return addr
}

// scrape returns the counters and gauges at a URL, under their Prometheus names.
func scrape(t *testing.T, url string) (points metricstest.Points) {
	t.Helper()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(harness.Get(url)))
	harness.Must(t, err)
	for name, family := range families {
		for _, m := range family.GetMetric() {
			p := metricstest.Point{Name: name, Attrs: attrs{}, Value: m.GetCounter().GetValue() + m.GetGauge().GetValue()}
			for _, label := range m.GetLabel() {
				p.Attrs[label.GetName()] = label.GetValue()
			}
			points = append(points, p)
		}
	}
	return points
}
