package prometheusliteexporter

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// The distribution's tests compare this exporter with contrib's. These cover time, and where the two differ.

// batch makes a batch of metrics, in OTLP's JSON, from a host named h.
func batch(t *testing.T, metrics string) pmetric.Metrics {
	md, err := (&pmetric.JSONUnmarshaler{}).UnmarshalMetrics([]byte(`{"resourceMetrics": [{
		"resource": {"attributes": [{"key": "host.name", "value": {"stringValue": "h"}}]}, "scopeMetrics": [{"metrics": [` + metrics + `]}]}]}`))
	require.NoError(t, err)
	return md
}

func pageOf(t *testing.T, s *store) string {
	var text strings.Builder
	require.NoError(t, s.write(&text))
	return text.String()
}

// samplesAfter gives a store some metrics, and returns what it then serves, without comments.
func samplesAfter(t *testing.T, s *store, metrics string) (samples []string) {
	require.NoError(t, s.ConsumeMetrics(t.Context(), batch(t, metrics)))
	for line := range strings.Lines(pageOf(t, s)) {
		if line[0] != '#' && !strings.HasPrefix(line, droppedName) {
			samples = append(samples, strings.TrimSpace(line))
		}
	}
	return samples
}

func gaugeAt(at, value int, rest string) string {
	return fmt.Sprintf(`{"name": "g", "gauge": {"dataPoints": [{"timeUnixNano": %d, "asInt": %d %s}]}}`, at, value, rest)
}

func TestTheLatestPointIsServedUntilItExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(25*time.Second, zap.NewNop())
		seven := []string{`g{host_name="h"} 7`}
		assert.Equal(t, seven, samplesAfter(t, s, gaugeAt(20, 7, "")))
		time.Sleep(25 * time.Second)
		assert.Equal(t, seven, samplesAfter(t, s, gaugeAt(10, 6, "")), "an older point")
		time.Sleep(time.Second)
		assert.Empty(t, samplesAfter(t, s, ""))
		s.upkeep()
		assert.Empty(t, s.families)
		assert.Equal(t, seven, samplesAfter(t, s, gaugeAt(5, 7, "")), "after the sender's clock was set back")
		assert.Empty(t, samplesAfter(t, s, gaugeAt(30, 0, `, "flags": 1`)), "a point that marks the end")
	})
}

func TestAServiceIsServedFromOneExportToTheNext(t *testing.T) {
	for interval, lastsFor := range map[time.Duration]time.Duration{
		5 * time.Second: 25 * time.Second, time.Minute: 90 * time.Second, 80 * time.Second: 2 * time.Minute,
	} {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(25*time.Second, zap.NewNop())
			for n := 1; n <= 3; n++ {
				md := batch(t, fmt.Sprintf(`{"name": "c", "sum": {"isMonotonic": true, "aggregationTemporality": 1,
					"dataPoints": [{"timeUnixNano": "%d", "asInt": 5}]}}`, time.Now().UnixNano()))
				md.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.name", "s")
				require.NoError(t, s.ConsumeMetrics(t.Context(), md))
				time.Sleep(interval)
				assert.Equal(t, []string{fmt.Sprintf(`c_total{host_name="h",job="s"} %d`, 5*n)}, samplesAfter(t, s, ""), interval)
			}
			time.Sleep(lastsFor - interval)
			assert.Len(t, samplesAfter(t, s, ""), 1, interval)
			time.Sleep(time.Second)
			assert.Empty(t, samplesAfter(t, s, ""), interval)
		})
	}
}

func TestDeltasAreAddedUpOnce(t *testing.T) {
	s := newStore(time.Hour, zap.NewNop())
	deltas := func(at, bound int) string {
		return fmt.Sprintf(`{"name": "c", "sum": {"isMonotonic": true, "aggregationTemporality": 1, "dataPoints": [{"timeUnixNano": %[1]d, "asInt": 5}]}},
			{"name": "d", "histogram": {"aggregationTemporality": 1, "dataPoints": [
				{"timeUnixNano": %[1]d, "count": 3, "sum": 4, "explicitBounds": [%d], "bucketCounts": [1, 2]}]}}`, at, bound)
	}
	samplesAfter(t, s, deltas(10, 1))
	samplesAfter(t, s, deltas(20, 1))
	assert.Equal(t, []string{
		`c_total{host_name="h"} 10`, `d_bucket{host_name="h",le="1"} 2`, `d_bucket{host_name="h",le="+Inf"} 6`, `d_sum{host_name="h"} 8`, `d_count{host_name="h"} 6`,
	}, samplesAfter(t, s, deltas(20, 1)))
	assert.Contains(t, samplesAfter(t, s, deltas(30, 2)), `d_count{host_name="h"} 3`, "new bounds")
}

func TestNoAttributeCanSpoilThePage(t *testing.T) {
	var attributes []string
	for _, key := range []string{"a_b", "a.b", "__name__", "", "host.name"} {
		attributes = append(attributes, fmt.Sprintf(`{"key": %q, "value": {"stringValue": "%s\"\n"}}`, key, key))
	}
	assert.Equal(t, []string{`g{a_b="a.b\"\n;a_b\"\n",host_name="host.name\"\n",key__name__="__name__\"\n"} 1`},
		samplesAfter(t, newStore(time.Hour, zap.NewNop()), gaugeAt(1, 1, `, "attributes": [`+strings.Join(attributes, ",")+`]`)))
}

func TestResourcesWhoseLabelsComeToTheSameShareASeries(t *testing.T) {
	s, md := newStore(time.Hour, zap.NewNop()), pmetric.NewMetrics()
	a, b := attribute{"a", "1"}, attribute{"b", "2"}
	for i, split := range [][2][]attribute{{{a, b}, nil}, {{b, a}, nil}, {{a}, {b}}, {nil, {a, b}}, {{{"a", 1}, {"b", "overridden"}}, {b}}} {
		appendResource(t, md, split[0], []sentPoint{{kind: "counter", attributes: split[1], at: pcommon.Timestamp(i), value: 1, delta: true}})
	}
	require.NoError(t, s.ConsumeMetrics(t.Context(), md))
	assert.Equal(t, []string{`counter_total{a="1",b="2"} 5`}, samplesAfter(t, s, ""))
}

func TestASlowClientHoldsNoLockAndSeesOneMoment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(time.Minute, zap.NewNop())
		require.NoError(t, s.ConsumeMetrics(t.Context(), hostScrape("h", 100, 130)))
		want := pageOf(t, s)
		require.Greater(t, len(want), 4*chunk)

		r, w := io.Pipe()
		go func() { w.CloseWithError(s.write(w)) }()
		synctest.Wait()
		for _, first := range []int{90, 80, 110} { // series change, come, and are swept
			time.Sleep(40 * time.Second)
			s.upkeep()
			require.NoError(t, s.ConsumeMetrics(t.Context(), hostScrape("h", first, first+30)))
		}
		got, err := io.ReadAll(r)
		require.NoError(t, err)
		assert.Equal(t, want, string(got))
		assert.NotEqual(t, want, pageOf(t, s))
	})
}

func TestWhatCannotBeServedIsLoggedOnceAndCostsNothingElse(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	s := newStore(time.Hour, zap.New(core))
	for range 2 {
		assert.Equal(t, []string{`g{host_name="h"} 1`}, samplesAfter(t, s, gaugeAt(1, 1, "")+`,
			{"name": "g", "summary": {"dataPoints": [{}]}}, {"name": "", "gauge": {"dataPoints": [{}]}},
			{"name": "level", "sum": {"aggregationTemporality": 1, "dataPoints": [{}]}}`))
	}
	assert.Equal(t, 3, logs.Len())
}

func TestAKnownSeriesAllocatesNothing(t *testing.T) {
	s, md := newStore(time.Hour, zap.NewNop()), batch(t, gaugeAt(1, 1, `, "attributes": [{"key": "a", "value": {"stringValue": "b\n"}}]`))
	resource := md.ResourceMetrics().At(0).Resource().Attributes()
	resource.PutEmptySlice("container.image.tags").AppendEmpty().SetStr("1.27")
	resource.PutInt("process.pid", 12345)
	assert.Zero(t, testing.AllocsPerRun(10, func() { _ = s.ConsumeMetrics(t.Context(), md) }))
}

func TestWrongSettingsAreNamed(t *testing.T) {
	err := (&Config{}).Validate()
	assert.ErrorContains(t, err, "endpoint")
	assert.ErrorContains(t, err, "metric_expiration")
	assert.ErrorContains(t, (&Config{MetricExpiration: 25}).Validate(), "give it a unit")
}
