//go:build gateway

package gateway_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	containersEach = 30
	cpusEach       = 64
	namespaces     = 5

	// These stand in a template for each host's number, and for each report's time.
	anyHost                   = "#####"
	anyTime pcommon.Timestamp = 0x1122334455667788
)

// realReport returns what the real collector sends from a made-up host, under a configuration that is added to the built-in one.
func realReport(t testing.TB, config string) pmetric.Metrics {
	h := recording.MadeUp(t, cpusEach)
	for i := range containersEach {
		group := "docker/" + recording.ID(i)
		h.SetGroup(group, 1, (i+1)<<24)
		for name, text := range map[string]string{
			"cpu.max": "200000 100000\n", "memory.max": "536870912\n", "memory.events": "oom_kill 0\n", "memory.peak": "400000000\n",
			"memory.stat": "anon 4096\nfile 4096\ninactive_file 0\n", "memory.swap.current": "0\n", "cgroup.procs": "1\n",
			"cpu.stat": "usage_usec 3000000\nuser_usec 2000000\nsystem_usec 1000000\nnr_periods 9\nnr_throttled 1\nthrottled_usec 5\n",
		} {
			h.SetFile(group, name, text)
		}
		for _, resource := range []string{"cpu", "memory", "io"} {
			h.SetFile(group, resource+".pressure", "some avg10=0.00 avg60=0.00 avg300=0.00 total=2\nfull avg10=0.00 avg60=0.00 avg300=0.00 total=1\n")
		}
	}
	bodies := make(chan []byte, 100)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil && r.URL.Path == "/v1/metrics" {
			bodies <- body
		}
	}))
	defer sink.Close()
	host := harness.Start(t, harness.Options{
		Args: []string{
			"--config=builtin:default", "--config=yaml:" + config,
			"--set=receivers.headroom.collection_interval=1s", "--set=receivers.headroom.host_name=node-" + anyHost, "--set=exporters.otlp_http.compression=none",
		},
		Env: []string{"HEADROOM_ROOT_PATH=" + h.Root, "OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL},
	})
	harness.Eventually(t, "two reports", func() bool { return len(bodies) >= 2 })
	host.Stop(t)
	<-bodies
	md, err := (&pmetric.ProtoUnmarshaler{}).UnmarshalMetrics(<-bodies)
	harness.Must(t, err)
	return md
}

// addDetail adds what a made-up host has no source for: pods' names, several owners, a network and a disk.
func addDetail(md pmetric.Metrics) {
	for i, rm := range md.ResourceMetrics().All() {
		resource, metrics := rm.Resource().Attributes(), rm.ScopeMetrics().At(0).Metrics()
		if _, ok := resource.Get("container.id"); !ok {
			for _, m := range metrics.All() {
				if strings.HasPrefix(m.Name(), "headroom.owner.") {
					forEachNamespace(m.Sum().DataPoints())
				}
			}
			continue
		}
		attributes(resource, "container.id", anyHost+recording.ID(i)[len(anyHost):], "container.image.name", "registry.example/shop/web:1.27",
			"k8s.namespace.name", fmt.Sprint("team-", i%namespaces), "k8s.container.name", "web",
			"k8s.pod.name", fmt.Sprint("web-7d9c8b6f5-", anyHost, i), "k8s.pod.uid", fmt.Sprintf("0f3c9a1e-5b7d-4c2a-9e8f-%s%07d", anyHost, i))
		counters := func(key string, values [2]string, device []string, names ...string) {
			for _, name := range names {
				m := metrics.AppendEmpty()
				m.SetName(name)
				m.SetEmptySum().SetIsMonotonic(true)
				m.Sum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
				for _, value := range values {
					p := m.Sum().DataPoints().AppendEmpty()
					p.SetIntValue(123456789)
					attributes(p.Attributes(), append(device, key, value)...)
				}
			}
		}
		counters("network.io.direction", [2]string{"receive", "transmit"}, []string{"network.interface.name", "eth0"}, "container.network.io",
			"headroom.container.network.packet.count", "headroom.container.network.packet.dropped", "headroom.container.network.errors")
		counters("disk.io.direction", [2]string{"read", "write"}, []string{"system.device", "sda"}, "container.disk.io", "headroom.container.disk.operations")
	}
}

func forEachNamespace(points pmetric.NumberDataPointSlice) {
	for i := range points.Len() {
		for n := range namespaces - 1 {
			p := points.AppendEmpty()
			points.At(i).CopyTo(p)
			p.Attributes().PutStr("k8s.namespace.name", fmt.Sprint("team-", n+1))
		}
		points.At(i).Attributes().PutStr("k8s.namespace.name", "team-0")
	}
}

// template is a report as it is sent, from which each host's is made by overwriting some bytes.
type template struct {
	body         []byte
	hosts, times []int
	series       int
}

func newTemplate(t testing.TB, config string) *template {
	md := realReport(t, config)
	addDetail(md)
	for _, rm := range md.ResourceMetrics().All() {
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			var points pmetric.NumberDataPointSlice
			if m.Type() == pmetric.MetricTypeSum {
				points = m.Sum().DataPoints()
			} else {
				points = m.Gauge().DataPoints()
			}
			for _, p := range points.All() {
				p.SetTimestamp(anyTime)
			}
		}
	}
	body, err := (&pmetric.ProtoMarshaler{}).MarshalMetrics(md)
	harness.Must(t, err)
	places := func(of []byte) (all []int) {
		for at := 0; ; at += len(of) {
			next := bytes.Index(body[at:], of)
			if at += next; next < 0 {
				return all
			}
			all = append(all, at)
		}
	}
	return &template{body, places([]byte(anyHost)), places(binary.LittleEndian.AppendUint64(nil, uint64(anyTime))), md.DataPointCount()}
}

func (tp *template) report(host int) []byte {
	body, number, now := slices.Clone(tp.body), fmt.Sprintf("%05d", host), uint64(time.Now().UnixNano())
	for _, at := range tp.hosts {
		copy(body[at:], number)
	}
	for _, at := range tp.times {
		binary.LittleEndian.PutUint64(body[at:], now)
	}
	return body
}

// fleet is hosts that each report at an interval, over a connection of their own. They never send a report again.
type fleet struct {
	sent, refused atomic.Int64
	stop          func()
}

func (tp *template) startFleet(g gateway, hosts int, interval time.Duration) *fleet {
	var running sync.WaitGroup
	stopped := make(chan struct{})
	f := &fleet{stop: sync.OnceFunc(func() { close(stopped); running.Wait() })}
	g.t.Cleanup(f.stop)
	for host := range hosts {
		running.Go(func() {
			client := &http.Client{Transport: &http.Transport{}, Timeout: 30 * time.Second}
			defer client.CloseIdleConnections()
			for next := time.Now().Add(interval * time.Duration(host) / time.Duration(hosts)); ; next = next.Add(interval) {
				select {
				case <-stopped:
					return
				case <-time.After(time.Until(next)):
				}
				if g.post(client, tp.report(host)).status != http.StatusOK {
					f.refused.Add(1)
				}
				f.sent.Add(1)
			}
		})
	}
	return f
}

// census is what one reading of /metrics has.
type census struct {
	cpus            float64
	series, details int // details are the containers' series
	bytes           int
}

func (g gateway) count() (c census) {
	c.bytes = g.scan(func(series []byte, value float64) {
		switch c.series++; {
		case bytes.HasPrefix(series, []byte("headroom_node_capacity{")) && bytes.Contains(series, []byte(`headroom_resource_type="cpu"`)):
			c.cpus += value
		case bytes.HasPrefix(series, []byte("container_")), bytes.HasPrefix(series, []byte("headroom_container_")):
			c.details++
		}
	})
	return c
}
