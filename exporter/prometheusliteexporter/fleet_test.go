package prometheusliteexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/common/pressure"
)

// gauges gives each name a point of 1, measured now.
func gauges(attributes string, names ...string) string {
	var all []string
	for _, name := range names {
		all = append(all, fmt.Sprintf(`{"name": %q, "gauge": {"dataPoints": [{"timeUnixNano": "%d", "asInt": 1, "attributes": [%s]}]}}`, name, time.Now().UnixNano(), attributes))
	}
	return strings.Join(all, ",")
}

func in(partition string) string {
	return fmt.Sprintf(`{"key": "headroom.partition", "value": {"stringValue": %q}}`, partition)
}

func namesOf(samples []string) (names []string) {
	for _, sample := range samples {
		names = append(names, sample[:strings.IndexByte(sample, '{')])
	}
	return names
}

func TestWhatGivesWayAsMemoryFills(t *testing.T) {
	all := []string{"container_x", "headroom_node_x", "headroom_owner_x", "hw_x", "other"}
	for level, want := range map[pressure.Level][]string{
		0.5: all, 0.6: all[1:], 0.9: {"headroom_node_x", "hw_x"},
	} {
		s := newStore(time.Hour, zap.NewNop())
		s.level = func() pressure.Level { return level }
		assert.Equal(t, want, namesOf(samplesAfter(t, s, gauges("", "container.x", "headroom.node.x", "headroom.owner.x", "hw.x", "other"))), level)
	}
}

func TestContainersThatAreThereGoOnlyIfMemoryStaysShort(t *testing.T) {
	s, level := newStore(time.Hour, zap.NewNop()), pressure.Level(0)
	s.level = func() pressure.Level { return level }
	report := gauges("", "container.x", "headroom.node.x")
	samplesAfter(t, s, report)
	for _, level = range []pressure.Level{0.75, 0.75, 0.6, 0.75, 0.75} {
		s.upkeep()
		assert.Len(t, samplesAfter(t, s, report), 2)
	}
	s.upkeep()
	assert.Equal(t, []string{"headroom_node_x"}, namesOf(samplesAfter(t, s, report)))
	assert.Contains(t, pageOf(t, s), `headroom_drop_reason="containers"} 2`)
	level = 0.3
	assert.Len(t, samplesAfter(t, s, report), 2)
}

func TestContainersThatAreRefusedTakeNoMemory(t *testing.T) {
	kept := keptBy(func(s *store) {
		require.NoError(t, s.ConsumeMetrics(t.Context(), hostScrape("first", 0, 1)))
		s.level = func() pressure.Level { return pressure.NoNewContainers }
		require.NoError(t, s.ConsumeMetrics(t.Context(), hostScrape("h", 0, 1000)))
	})
	assert.Less(t, kept, 64<<10)
}

func TestAHostsSumEndsWithTheReportThatLacksIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(time.Minute, zap.NewNop())
		samplesAfter(t, s, gauges(in("home"), "headroom.node.capacity", "hw.x", "other")+","+gauges(in("debug"), "headroom.node.allocated"))
		time.Sleep(10 * time.Second)
		assert.Equal(t, []string{"headroom_node_capacity", "hw_x", "other"}, namesOf(samplesAfter(t, s, gauges(in("home"), "headroom.node.capacity"))))
		time.Sleep(10 * time.Second)
		assert.Equal(t, []string{"headroom_node_capacity", "other"}, namesOf(samplesAfter(t, s, gauges(in("new"), "headroom.node.capacity"))))
	})
}

func TestASchedulerMayHaveAResourceForEachPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(time.Minute, zap.NewNop())
		for _, partition := range []string{"a", "b", "a", "b"} {
			time.Sleep(time.Second)
			md := batch(t, gauges("", "headroom.cluster.capacity"))
			md.ResourceMetrics().At(0).Resource().Attributes().PutStr("headroom.partition", partition)
			md.ResourceMetrics().At(0).Resource().Attributes().PutStr("container.id", "its own")
			require.NoError(t, s.ConsumeMetrics(t.Context(), md))
		}
		assert.Len(t, samplesAfter(t, s, ""), 2)
	})
}

func TestTheTypeThatMoreSendersGiveANameIsServed(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	for host, metric := range map[string]string{"a": `"gauge"`, "b": `"summary"`, "c": `"summary"`} {
		md := batch(t, `{"name": "m", `+metric+`: {"dataPoints": [{}]}}`)
		md.ResourceMetrics().At(0).Resource().Attributes().PutStr("host.name", host)
		require.NoError(t, s.ConsumeMetrics(t.Context(), md))
	}
	assert.Equal(t, []string{"m_sum", "m_count", "m_sum", "m_count"}, namesOf(samplesAfter(t, s, "")))
}

func sumOf(name string, monotonic bool, at int, value string) string {
	return fmt.Sprintf(`{"name": %q, "sum": {"isMonotonic": %t, "aggregationTemporality": 2, "dataPoints": [{"timeUnixNano": %d, "asDouble": %s}]}}`, name, monotonic, at, value)
}

func TestAGaugeDoesNotDisplaceOneOfOurCounters(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	samplesAfter(t, s, gauges("", "headroom.node.oom_kills_total"))
	assert.Equal(t, []string{`headroom_node_oom_kills_total{host_name="h"} 7`}, samplesAfter(t, s, sumOf("headroom.node.oom_kills", true, 1, "7")))
}

func TestWhichValuesAreAmounts(t *testing.T) {
	for _, c := range []struct {
		name, value     string
		counter, served bool
	}{
		{"headroom.owner.used.time", `"NaN"`, true, false},
		{"headroom.owner.used.time", "1e20", true, true},
		{"headroom.container.allocated", "-2", false, false},
		{"container.cpu.usage", `"NaN"`, false, false},
		{"hw.gpu.utilization", `"Infinity"`, false, false},
		{"headroom.node.capacity", "1e300", false, false},
		{"hw.temperature", "-5", false, true},
		{"other", `"NaN"`, false, true},
	} {
		s := newStore(time.Hour, zap.NewNop())
		assert.Equal(t, c.served, len(samplesAfter(t, s, sumOf(c.name, c.counter, 1, c.value))) == 1, c)
		assert.Equal(t, !c.served, strings.Contains(pageOf(t, s), "bad_value"), c)
	}
}

func TestAnOldPointDoesNotFollowABadOne(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	capacity := func(at int, value string) []string {
		return samplesAfter(t, s, sumOf("headroom.cluster.capacity", false, at, value))
	}
	capacity(1, "111")
	capacity(2, "222")
	assert.Empty(t, capacity(3, `"NaN"`))
	assert.Empty(t, capacity(2, "222"))
	assert.Equal(t, []string{`headroom_cluster_capacity{host_name="h"} 444`}, capacity(4, "444"))
}

func TestScopesAreNamedOnlyWhereSeriesWouldMerge(t *testing.T) {
	type scope struct{ name, version, attribute, schema string }
	served := func(requests ...[]scope) []string {
		s, value := newStore(time.Hour, zap.NewNop()), 0
		for _, scopes := range requests {
			md := pmetric.NewMetrics()
			rm := md.ResourceMetrics().AppendEmpty()
			for _, scope := range scopes {
				value++
				sm := rm.ScopeMetrics().AppendEmpty()
				batch(t, gaugeAt(value, value, "")).ResourceMetrics().At(0).ScopeMetrics().At(0).CopyTo(sm)
				sm.Scope().SetName(scope.name)
				sm.SetSchemaUrl(scope.schema)
				if sm.Scope().SetVersion(scope.version); scope.attribute != "" {
					sm.Scope().Attributes().PutStr("pool", scope.attribute)
				}
			}
			require.NoError(t, s.ConsumeMetrics(t.Context(), md))
		}
		return samplesAfter(t, s, "")
	}
	assert.Equal(t, []string{`g{otel_scope_name="a"} 1`, `g{otel_scope_name="b"} 2`}, served([]scope{{name: "a"}}, []scope{{name: "b"}}))
	assert.Equal(t, []string{`g 1`, `g{otel_scope_name="b"} 2`}, served([]scope{{}, {name: "b"}}))
	assert.Equal(t, []string{`g{otel_scope_pool="x"} 1`, `g{otel_scope_pool="y"} 2`}, served([]scope{{attribute: "x"}, {attribute: "y"}}))
	assert.Equal(t, []string{`g{otel_scope_name="a",otel_scope_version="1"} 1`, `g{otel_scope_name="a",otel_scope_version="2"} 2`},
		served([]scope{{name: "a", version: "1"}, {name: "a", version: "2"}}))
	assert.Equal(t, []string{`g{otel_scope_schema_url="x"} 1`, `g{otel_scope_schema_url="y"} 2`}, served([]scope{{schema: "x"}, {schema: "y"}}))
	assert.Equal(t, []string{`g 2`}, served([]scope{{name: "a", version: "1"}}, []scope{{name: "a", version: "2"}}), "an upgrade")
}

func TestAHistogramHasASumOnlyIfAllItsPartsHadOne(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	after := func(at int, rest string) []string {
		return namesOf(samplesAfter(t, s, fmt.Sprintf(`{"name": "h", "histogram": {"aggregationTemporality": 1, "dataPoints": [{"timeUnixNano": %d, %s}]}},
			{"name": "e", "exponentialHistogram": {"aggregationTemporality": 2, "dataPoints": [{"count": 1}]}}`, at, rest)))
	}
	with, without := []string{"e_bucket", "e_count", "h_bucket", "h_sum", "h_count"}, []string{"e_bucket", "e_count", "h_bucket", "h_count"}
	assert.Equal(t, with, after(1, `"count": 1, "sum": 0`))
	assert.Equal(t, with, after(2, `"count": 0`))
	assert.Equal(t, without, after(3, `"count": 1`))
	assert.Equal(t, without, after(4, `"count": 1, "sum": 5`))
}

func TestALongNameIsRefused(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	assert.Equal(t, []string{strings.Repeat("n", 256)}, namesOf(samplesAfter(t, s, gauges("", strings.Repeat("n", 256), strings.Repeat("n", 257)))))
	assert.Contains(t, pageOf(t, s), `headroom_drop_reason="too_large"} 1`)
}
