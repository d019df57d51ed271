package main

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// served is a running exporter that serves pages.
type served struct {
	exporter.Metrics
	addr string
}

// serve starts an exporter that keeps its series for long. Contrib's prometheus is set to label them as ours does.
func serve(t testing.TB, name string) served {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	settings := map[string]map[string]any{
		"status":          {"stale_after": "1h"},
		"prometheus_lite": {"metric_expiration": "1h"},
		"prometheus": {
			"metric_expiration": "1h", "without_scope_info": true,
			"resource_constant_labels": map[string]any{"excluded": []any{"service.name", "service.namespace", "service.instance.id", "telemetry.*"}},
		},
	}[name]
	settings["endpoint"] = free.Addr().String()
	factories, err := components()
	require.NoError(t, err)
	factory := factories.Exporters[component.MustNewType(name)]
	e, err := factory.CreateMetrics(t.Context(), exportertest.NewNopSettings(factory.Type()), configure(t, factory, settings))
	require.NoError(t, err)
	require.NoError(t, e.Start(t.Context(), componenttest.NewNopHost()))
	t.Cleanup(func() { require.NoError(t, e.Shutdown(context.Background())) })
	return served{e, free.Addr().String()}
}

func (s served) consume(t testing.TB, md pmetric.Metrics) {
	if s.Capabilities().MutatesData {
		own := pmetric.NewMetrics()
		md.CopyTo(own)
		md = own
	}
	require.NoError(t, s.ConsumeMetrics(t.Context(), md))
}

func (s served) get(t testing.TB, path string) []byte {
	resp, err := http.Get("http://" + s.addr + path)
	require.NoError(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	return page
}

const everyKind = `{"resourceMetrics": [{
"resource": {"attributes": [
	{"key": "service.name", "value": {"stringValue": "s"}}, {"key": "service.namespace", "value": {"stringValue": "n"}},
	{"key": "service.instance.id", "value": {"stringValue": "i"}}, {"key": "telemetry.sdk.name", "value": {"stringValue": "t"}},
	{"key": "1st.key/é", "value": {"stringValue": "a \"b\"\\\n"}}, {"key": "number", "value": {"intValue": 3}}]},
"scopeMetrics": [{"metrics": [
	{"name": "a.share", "unit": "1", "description": "Two\nlines \\", "gauge": {"dataPoints": [{"asDouble": 1e-9}]}},
	{"name": "a.state", "unit": "1", "sum": {"aggregationTemporality": 2, "dataPoints": [
		{"asDouble": "NaN", "attributes": [{"key": "z", "value": {"boolValue": true}}, {"key": "empty", "value": {"stringValue": ""}}]}]}},
	{"name": "a.flow", "unit": "By/s", "sum": {"aggregationTemporality": 2, "isMonotonic": true, "dataPoints": [{"asInt": 9007199254740992}]}},
	{"name": "a.wait", "unit": "s", "histogram": {"aggregationTemporality": 2, "dataPoints": [
		{"count": 6, "sum": 7.5, "explicitBounds": [0.00001, 2], "bucketCounts": [1, 2, 3]}]}},
	{"name": "a.size", "unit": "By", "exponentialHistogram": {"aggregationTemporality": 2, "dataPoints": [
		{"count": 2, "sum": 3, "positive": {"bucketCounts": [2]}}]}},
	{"name": "a.lag", "unit": "ms", "summary": {"dataPoints": [{"count": 4, "sum": 5, "quantileValues": [{"quantile": 0.5, "value": 1}]}]}}
]}]}]}`

func TestOurPrometheusTextIsContribs(t *testing.T) {
	other, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics([]byte(everyKind))
	require.NoError(t, err)
	host := scrapeOf(t, 3)
	pageOf := func(name string) []string {
		e := serve(t, name)
		e.consume(t, host)
		e.consume(t, other)
		lines := strings.Split(string(e.get(t, "/metrics")), "\n")
		return slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(line, "target_info") })
	}
	want := pageOf("prometheus")
	require.Greater(t, len(want), 100)
	require.ElementsMatch(t, want, pageOf("prometheus_lite"))
}

func FuzzPrometheusText(f *testing.F) {
	f.Add("a.b", "s", "le", "\"\xff\n")
	f.Add("1", "{x}/é", "__name__", `\`)
	f.Fuzz(func(t *testing.T, name, unit, key, value string) {
		md := pmetric.NewMetrics()
		rm := md.ResourceMetrics().AppendEmpty()
		rm.Resource().Attributes().PutStr(key, value)
		m := rm.ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
		m.SetName(name)
		m.SetUnit(unit)
		m.SetDescription(value)
		m.SetEmptyHistogram().DataPoints().AppendEmpty().Attributes().PutStr(value, key)
		e := serve(t, "prometheus_lite")
		e.consume(t, md)
		page, parser := e.get(t, "/metrics"), expfmt.NewTextParser(model.LegacyValidation)
		_, err := parser.TextToMetricFamilies(bytes.NewReader(page))
		require.NoError(t, err, "%s", page)
	})
}
