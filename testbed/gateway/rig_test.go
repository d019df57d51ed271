//go:build gateway

// Package gateway_test runs the real binary as a gateway, with the settings of its Kubernetes manifest.
package gateway_test

import (
	"bufio"
	"bytes"
	"html"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

type gateway struct {
	*harness.Collector
	t testing.TB
}

// start takes variables, and flags that begin with "--".
func start(t testing.TB, settings ...string) gateway {
	manifest, err := os.ReadFile(harness.Checkout("deploy/kubernetes/base/gateway.yaml"))
	harness.Must(t, err)
	limit := regexp.MustCompile(`HEADROOM_MEMORY_LIMIT_MIB, value: "(\d+)"`).FindSubmatch(manifest)
	opts := harness.Options{
		Args: []string{"--config=builtin:default", "--config=" + harness.Checkout("deploy/kubernetes/base/gateway-config.yaml")},
		Env:  []string{"HEADROOM_MEMORY_LIMIT_MIB=" + string(limit[1])},
	}
	for _, setting := range settings {
		if strings.HasPrefix(setting, "--") {
			opts.Args = append(opts.Args, setting)
		} else {
			opts.Env = append(opts.Env, setting)
		}
	}
	g := gateway{harness.Start(t, opts), t}
	g.WaitReady(t)
	return g
}

// answer is the gateway's to a report.
type answer struct {
	status int
	text   string
}

// asksForRetry is true of the statuses after which OTLP has a sender try again.
func (a answer) asksForRetry() bool { return slices.Contains([]int{429, 502, 503, 504}, a.status) }

func (g gateway) post(client *http.Client, body []byte) answer {
	resp, err := client.Post("http://"+g.HTTPAddr+"/v1/metrics", "application/x-protobuf", bytes.NewReader(body))
	if err != nil {
		return answer{text: err.Error()}
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, string(text)}
}

func (g gateway) offer(md pmetric.Metrics) answer {
	body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
	harness.Must(g.t, err)
	return g.post(http.DefaultClient, body)
}

func (g gateway) send(reports ...pmetric.Metrics) {
	g.t.Helper()
	for _, md := range reports {
		a := g.offer(md)
		require.Equal(g.t, http.StatusOK, a.status, a.text)
	}
}

// scan passes each sample at /metrics to see, and returns the size of the page.
func (g gateway) scan(see func(series []byte, value float64)) (size int) {
	req, err := http.NewRequest(http.MethodGet, "http://"+g.PrometheusAddr+"/metrics", nil)
	harness.Must(g.t, err)
	resp, err := http.DefaultClient.Do(req)
	harness.Must(g.t, err)
	defer resp.Body.Close()
	lines := bufio.NewScanner(resp.Body)
	for lines.Scan() {
		line := lines.Bytes()
		if size += len(line) + 1; line[0] != '#' {
			space := bytes.LastIndexByte(line, ' ')
			value, err := strconv.ParseFloat(string(line[space+1:]), 64)
			if err != nil {
				g.t.Fatal(err)
			}
			see(line[:space], value)
		}
	}
	harness.Must(g.t, lines.Err())
	return size
}

// values returns those of a metric's series at /metrics that have all the given texts.
func (g gateway) values(name string, texts ...string) (values []float64) {
	g.scan(func(series []byte, value float64) {
		metric, _, _ := bytes.Cut(series, []byte("{"))
		if string(metric) == name && !slices.ContainsFunc(texts, func(text string) bool { return !bytes.Contains(series, []byte(text)) }) {
			values = append(values, value)
		}
	})
	return values
}

func (g gateway) sum(name string, texts ...string) (sum float64) {
	for _, v := range g.values(name, texts...) {
		sum += v
	}
	return sum
}

func (g gateway) dropped(reason string) float64 {
	return g.sum("headroom_collector_dropped_total", `headroom_drop_reason="`+reason+`"`)
}

var markup = regexp.MustCompile(`<[^>]*>`)

func words(page string) string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(page, " "))), " ")
}

func (g gateway) page() string { return words(harness.Get("http://" + g.StatusAddr + "/")) }

var partitionCPUs = regexp.MustCompile(`(?s)<article class="card" data-partition="([^"]*)"(?: data-cluster="([^"]*)")?.*?data-resource="cpu".*?data-label="Capacity">(.*?)</td>`)

// cpusOnPage returns the capacity that the status page shows for each partition, or each "partition of cluster".
func (g gateway) cpusOnPage() map[string]string {
	cpus := map[string]string{}
	for _, m := range partitionCPUs.FindAllStringSubmatch(harness.Get("http://"+g.StatusAddr+"/"), -1) {
		cpus[strings.TrimSuffix(m[1]+" of "+m[2], " of ")] = words(m[3])
	}
	return cpus
}

// peakMiB is the most that has been resident.
func (g gateway) peakMiB() float64 {
	return harness.ProcValue(g.t, "/proc/"+strconv.Itoa(g.PID())+"/status", "VmHWM") / 1024
}

// attributes sets keys and values, which alternate.
func attributes(to pcommon.Map, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		to.PutStr(pair[0], pair[1])
	}
}

func addResource(md pmetric.Metrics, pairs ...string) pmetric.MetricSlice {
	rm := md.ResourceMetrics().AppendEmpty()
	attributes(rm.Resource().Attributes(), pairs...)
	return rm.ScopeMetrics().AppendEmpty().Metrics()
}

func addGauge(to pmetric.MetricSlice, name string, value float64, at time.Time, pairs ...string) {
	m := to.AppendEmpty()
	m.SetName(name)
	p := m.SetEmptyGauge().DataPoints().AppendEmpty()
	p.SetDoubleValue(value)
	p.SetTimestamp(pcommon.NewTimestampFromTime(at))
	attributes(p.Attributes(), pairs...)
}

// report is the least that a host sends: its CPUs, and one container that uses as many.
func report(host, partition string, cpus float64, at time.Time) pmetric.Metrics {
	md := pmetric.NewMetrics()
	addGauge(addResource(md, "host.name", host), "headroom.node.capacity", cpus, at, "headroom.partition", partition, "headroom.resource.type", "cpu")
	addGauge(addResource(md, "host.name", host, "container.id", "c", "headroom.partition", partition), "container.cpu.usage", cpus, at)
	return md
}

// shows checks that the page and /metrics both have one host, with so many CPUs in a partition.
func (g gateway) shows(partition string, cpus float64, when string) {
	g.t.Helper()
	require.Equal(g.t, map[string]string{partition: strconv.FormatFloat(cpus, 'f', -1, 64)}, g.cpusOnPage(), when)
	for _, name := range []string{"headroom_node_capacity", "container_cpu_usage"} {
		require.Equal(g.t, []float64{cpus}, g.values(name), when)
		require.Equal(g.t, []float64{cpus}, g.values(name, `headroom_partition="`+partition+`"`), when)
	}
}
