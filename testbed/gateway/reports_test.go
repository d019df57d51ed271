//go:build gateway

package gateway_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestAClockThatStepsBack(t *testing.T) {
	g := start(t)
	before := report("a", "x", 1, time.Now())
	g.send(before)
	stepped := report("a", "x", 2, time.Now().Add(-time.Hour))
	g.send(stepped)
	g.shows("x", 1, "one old report may be one that was sent again")
	for cpus := 3.0; cpus < 6; cpus++ {
		g.send(report("a", "x", cpus, time.Now().Add(-time.Hour)))
		g.shows("x", cpus, "after the step")
		g.send(stepped, before)
		g.shows("x", cpus, "after old reports from both sides of it")
	}
}

func TestOneReportFromYearsAhead(t *testing.T) {
	g := start(t)
	old, ahead := report("a", "x", 1, time.Now().Add(-10*time.Second)), report("a", "x", 3, time.Now().AddDate(5, 0, 0))
	g.send(old, report("a", "x", 2, time.Now()), ahead, report("a", "x", 4, time.Now()))
	g.shows("x", 4, "the next report")
	g.send(old, ahead)
	g.shows("x", 4, "after both were sent again")
}

func TestAHostThatChangesPartitionCountsOnce(t *testing.T) {
	g := start(t)
	old := report("a", "old", 8, time.Now().Add(-10*time.Second))
	g.send(old, report("a", "new", 8, time.Now()))
	g.shows("new", 8, "at once")
	g.send(old)
	g.shows("new", 8, "after its old report was sent again")
	g.send(report("a", "old", 8, time.Now()))
	g.shows("old", 8, "after it moved back")
}

func TestLargeLabelsCostWhatWasSent(t *testing.T) {
	g := start(t)
	idle := g.peakMiB()
	withPoints := func(resource ...string) pmetric.Metrics {
		md := pmetric.NewMetrics()
		metrics := addResource(md, resource...)
		for i := range 3000 {
			addGauge(metrics, "large", 1, time.Now(), "n", fmt.Sprint(i))
		}
		return md
	}
	var many []string
	for i := range 1000 {
		many = append(many, fmt.Sprint("key", i), strings.Repeat("x", 1000))
	}
	long := strings.Repeat("x", 1<<20)
	g.send(withPoints("one", long+"a"), withPoints("one", long+"b"), withPoints(many...), withPoints(long, "key"), report("a", "x", 8, time.Now()))
	g.shows("x", 8, "a good host")
	assert.Len(t, g.values("large"), 6000, "two long values are shortened, and stay apart")
	assert.InDelta(t, 6000, g.dropped("too_large"), 0)
	assert.Less(t, len(g.Prometheus()), 6000*2100)
	assert.Less(t, g.peakMiB()-idle, 50.0)
	assert.Contains(t, g.Log(), "more than 16 KiB")
}

func TestANoticeNamesItsHostsCluster(t *testing.T) {
	g, md := start(t), pmetric.NewMetrics()
	addGauge(addResource(md, "host.name", "n1", "headroom.cluster.name", "eu"), "headroom.node.capacity", -1, time.Now(), "headroom.resource.type", "cpu")
	g.send(md)
	assert.Contains(t, g.page(), "n1 of eu sends an amount that is negative")
}

func TestAConflictOfTypesCostsOnlyItsSender(t *testing.T) {
	g, wrong := start(t), pmetric.NewMetrics()
	for _, host := range []string{"wrong", "worse"} {
		m := addResource(wrong, "host.name", host).AppendEmpty()
		m.SetName("headroom.node.capacity")
		m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		m.Histogram().DataPoints().AppendEmpty().SetCount(1)
	}
	g.send(wrong, report("a", "x", 8, time.Now()))
	g.shows("x", 8, "after a histogram of the same name")
	g.send(wrong)
	assert.NotContains(t, g.Prometheus(), "wrong")
	assert.InDelta(t, 2, g.dropped("type_conflict"), 0)
}

func TestABadCapacityIsMarked(t *testing.T) {
	for _, bad := range []float64{math.NaN(), -4, math.Inf(1)} {
		g := start(t)
		g.send(report("a", "x", 8, time.Now()), report("b", "x", 4, time.Now()), report("b", "x", bad, time.Now()), report("c", "y", 2, time.Now()))
		assert.Equal(t, map[string]string{"x": "≥ 8", "y": "2"}, g.cpusOnPage(), bad)
		assert.Contains(t, g.page(), "b sends an amount that is negative or not a number")
		assert.Equal(t, []float64{8, 2}, g.values("headroom_node_capacity"), bad)
		assert.InDelta(t, 2, g.dropped("bad_value"), 0, "its capacity, and its container's use")
		g.send(report("b", "x", 4, time.Now()))
		assert.Equal(t, "12", g.cpusOnPage()["x"])
	}
}

func TestScopesAndSumsAreKeptAsTheyWereSent(t *testing.T) {
	g, md := start(t), pmetric.NewMetrics()
	rm := md.ResourceMetrics().AppendEmpty()
	for name, value := range map[string]float64{"one": 100, "other": 7} {
		sm := rm.ScopeMetrics().AppendEmpty()
		sm.Scope().SetName(name)
		addGauge(sm.Metrics(), "depth", value, time.Now())
	}
	m := rm.ScopeMetrics().At(0).Metrics().AppendEmpty()
	m.SetName("wait")
	m.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	m.Histogram().DataPoints().AppendEmpty().SetCount(3)
	g.send(md)
	assert.Contains(t, g.Prometheus(), "depth{otel_scope_name=\"one\"} 100\ndepth{otel_scope_name=\"other\"} 7\n")
	assert.Contains(t, g.Prometheus(), "wait_bucket{le=\"+Inf\"} 3\nwait_count 3\n")
}

func TestTwoClustersStayApart(t *testing.T) {
	g := start(t)
	for cluster, cpus := range map[string]int{"eu": 4, "us": 8} {
		harness.Start(t, harness.Options{Args: []string{"--set=receivers.headroom.host_name=node-1"}, Env: []string{
			"HEADROOM_ROOT_PATH=" + recording.MadeUp(t, cpus).Root, "HEADROOM_CLUSTER=" + cluster, "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + g.HTTPAddr,
		}})
	}
	harness.Eventually(t, "both hosts", func() bool { return len(g.values("headroom_node_capacity", `"cpu"`)) == 2 && len(g.cpusOnPage()) == 2 })
	assert.Equal(t, map[string]string{"default of eu": "4", "default of us": "8"}, g.cpusOnPage())
	assert.Equal(t, []float64{8}, g.values("headroom_node_capacity", `"cpu"`, `headroom_cluster_name="us"`))
}
