//go:build backends

package backends

import (
	"net/http"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// The gateway's endpoint lacks Prometheus's path, so that Prometheus refuses every export.
func TestACollectorsOwnTroublesAlert(t *testing.T) {
	p := prometheus(harness.FreeAddr(t))
	gateway := startGateway(t, sendTo(string(p)))
	p.startIn(t, stage(t, nil, "targets: []", "targets: ["+gateway.PrometheusAddr+"]", "global:", "global:\n  scrape_interval: 2s"), "otlp.yaml", "--web.enable-otlp-receiver")
	const negative = `{"resourceMetrics": [{"scopeMetrics": [{"metrics": [
		{"name": "headroom.node.capacity", "gauge": {"dataPoints": [{"asInt": -1}]}}, {"name": "headroom.node.used", "gauge": {"dataPoints": [{"asInt": 1}]}}]}]}]}`
	resp, err := http.Post("http://"+gateway.HTTPAddr+"/v1/metrics", "application/json", strings.NewReader(negative))
	harness.Must(t, err)
	harness.Must(t, resp.Body.Close())
	p.expect(t, `ALERTS`, table{
		"HeadroomExportFailing otlp_http  metrics":              1,
		"HeadroomSeriesDropped otlp_http metrics_not_exported ": 1,
		"HeadroomSumsIncomplete prometheus_lite bad_value ":     1,
	}, "alertname", "headroom_collector_component", "headroom_drop_reason", "headroom_export_signal")
	if got := p.query(t, "headroom_node_used"); len(got) > 0 {
		t.Errorf("the job for the collector's own series also scraped %v", got)
	}
}
