//go:build browser

package browser_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// report is made-up metrics. Attributes are written as KEY=VALUE, and a leading dot stands for "headroom.".
type report struct {
	pmetric.Metrics
	start, at time.Time
	last      pmetric.MetricSlice
}

func newReport() *report {
	return &report{Metrics: pmetric.NewMetrics(), start: time.Unix(900_000_000, 0), at: time.Now()}
}

func fullName(name string) string {
	if strings.HasPrefix(name, ".") {
		return "headroom" + name
	}
	return name
}

func putAll(to pcommon.Map, attributes []string) {
	for _, pair := range attributes {
		key, value, _ := strings.Cut(pair, "=")
		to.PutStr(fullName(key), value)
	}
}

// of begins a resource.
func (r *report) of(attributes ...string) *report {
	rm := r.ResourceMetrics().AppendEmpty()
	putAll(rm.Resource().Attributes(), attributes)
	r.last = rm.ScopeMetrics().AppendEmpty().Metrics()
	return r
}

func (r *report) point(name string, value float64, attributes ...string) *report {
	m := r.last.AppendEmpty()
	m.SetName(fullName(name))
	m.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	p := m.Sum().DataPoints().AppendEmpty()
	p.SetDoubleValue(value)
	p.SetStartTimestamp(pcommon.NewTimestampFromTime(r.start))
	p.SetTimestamp(pcommon.NewTimestampFromTime(r.at))
	putAll(p.Attributes(), attributes)
	return r
}

// cpus adds a point of the default partition's CPUs.
func (r *report) cpus(name string, value float64, attributes ...string) *report {
	return r.point(name, value, append(attributes, ".partition=default", ".resource.type=cpu")...)
}

// host adds one of 8 CPUs.
func (r *report) host(name string, used, outside float64) *report {
	return r.of("host.name="+name).cpus(".node.capacity", 8).cpus(".node.allocated", used).cpus(".node.used", used).cpus(".node.system_used", outside)
}

// hosts adds so many that are half full, from node-1 on.
func (r *report) hosts(n int) *report {
	for i := range n {
		r.host(fmt.Sprint("node-", i+1), 4, 0)
	}
	return r
}

// container adds one that has 1 GiB of memory for each CPU that it is granted or uses.
func (r *report) container(host, id string, granted, used float64, names ...string) *report {
	return r.of(append(names, "host.name="+host, "container.id="+id)...).
		cpus(".container.allocated", granted).point("container.cpu.usage", used).
		point(".container.allocated", granted*gib, ".resource.type=memory").point("container.memory.working_set", used*gib)
}

// scheduler adds one with 100 CPUs.
func (r *report) scheduler(name string) *report {
	return r.of("service.name="+name).cpus(".cluster.capacity", 100)
}

func (r *report) queue(path string, held, guaranteed, limit float64) *report {
	queue := ".queue=" + path
	return r.cpus(".queue.allocated", held, queue).cpus(".queue.guaranteed", guaranteed, queue).cpus(".queue.limit", limit, queue).
		cpus(".queue.used_capacity", held/guaranteed, queue).cpus(".queue.absolute_used_capacity", held/100, queue)
}

func (r *report) send(t *testing.T, to *harness.Collector) {
	body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(r.Metrics)
	harness.Must(t, err)
	post(t, to, "metrics", body)
}

// ending is a made-up one. Its figures are named without "headroom.end.".
type ending struct {
	resource []string
	figures  map[string]float64
	flags    map[string]bool
}

func sendEndings(t *testing.T, to *harness.Collector, endings ...ending) {
	ld := plog.NewLogs()
	for _, e := range endings {
		rl := ld.ResourceLogs().AppendEmpty()
		putAll(rl.Resource().Attributes(), e.resource)
		record := rl.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.SetEventName("headroom.container.end")
		record.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
		for name, value := range e.figures {
			record.Attributes().PutDouble("headroom.end."+name, value)
		}
		for name, value := range e.flags {
			record.Attributes().PutBool("headroom.end."+name, value)
		}
	}
	body, err := (&plog.ProtoMarshaler{}).MarshalLogs(ld)
	harness.Must(t, err)
	post(t, to, "logs", body)
}

func post(t *testing.T, to *harness.Collector, signal string, body []byte) {
	resp, err := http.Post("http://"+to.HTTPAddr+"/v1/"+signal, "application/x-protobuf", bytes.NewReader(body))
	harness.Must(t, err)
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		t.Fatalf("sending %s: %s", signal, resp.Status)
	}
}

// show opens the page of a gateway that has had one report, and that never takes a sender to have stopped.
func show(t *testing.T, r *report) (*harness.Collector, *tab) {
	gateway, b := startGateway(t, "", "--set=exporters.status.stale_after=1h"), newTab(t)
	r.send(t, gateway)
	b.open(gateway)
	return gateway, b
}
