package prometheusliteexporter

import (
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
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

const seriesEach = 40

// hostScrape has a host's containers from first up to end, each with seriesEach series whose value is the time.
func hostScrape(host string, first, end int) pmetric.Metrics {
	md := pmetric.NewMetrics()
	for i := first; i < end; i++ {
		rm := md.ResourceMetrics().AppendEmpty()
		rm.Resource().Attributes().PutStr("host.name", host)
		rm.Resource().Attributes().PutStr("container.id", fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, host, i))))
		rm.Resource().Attributes().PutStr("container.name", fmt.Sprint("web-", i))
		rm.Resource().Attributes().PutStr("container.image.name", "registry.example/shop/web:1.27")
		rm.Resource().Attributes().PutEmptySlice("container.image.tags").AppendEmpty().SetStr("1.27")
		metrics := rm.ScopeMetrics().AppendEmpty().Metrics()
		for n := range seriesEach / 2 {
			m := metrics.AppendEmpty()
			m.SetName(fmt.Sprint("container.metric", n))
			points := m.SetEmptyGauge().DataPoints()
			for _, direction := range []string{"read", "write"} {
				p := points.AppendEmpty()
				p.Attributes().PutStr("disk.io.direction", direction)
				p.SetIntValue(time.Now().Unix())
			}
		}
	}
	return md
}

func liveHeap() int {
	runtime.GC()
	runtime.GC() // a sync.Pool outlasts one
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

// keptBy returns the bytes that a new store holds after some use.
func keptBy(use func(*store)) int {
	before, s := liveHeap(), newStore(time.Hour, zap.NewNop())
	use(s)
	defer runtime.KeepAlive(s)
	return liveHeap() - before
}

func TestASeriesIsSmall(t *testing.T) {
	kept := keptBy(func(s *store) { require.NoError(t, s.ConsumeMetrics(t.Context(), hostScrape("h", 0, 500))) })
	assert.Less(t, kept/(500*seriesEach), 100)
}

func TestALargeResourceIsKeptOnce(t *testing.T) {
	const size = 1 << 20
	kept := keptBy(func(s *store) {
		md := hostScrape("h", 0, 1)
		md.ResourceMetrics().At(0).Resource().Attributes().PutStr("large", strings.Repeat("x", size))
		require.NoError(t, s.ConsumeMetrics(t.Context(), md))
	})
	assert.Less(t, kept, 2*size, "the scratch in which it was fingerprinted")
}

// largeResource has labels of nearly the most bytes that are allowed.
func largeResource() (resource []attribute) {
	for i := range 20 {
		resource = append(resource, attribute{fmt.Sprint("key", i), strings.Repeat("x", 800)})
	}
	return resource
}

func TestAResourceInAnotherOrderIsKeptOnce(t *testing.T) {
	resource := largeResource()
	kept := keptBy(func(s *store) {
		for i := range resource {
			md := pmetric.NewMetrics()
			appendResource(t, md, slices.Concat(resource[i:], resource[:i]), []sentPoint{{kind: "gauge"}})
			require.NoError(t, s.ConsumeMetrics(t.Context(), md))
		}
	})
	runtime.KeepAlive(resource)
	assert.Less(t, kept, 5*maxLabels)
}

func TestALargeResourceIsNotGatheredForEachBucket(t *testing.T) {
	const buckets = 200
	s, md := newStore(time.Hour, zap.NewNop()), pmetric.NewMetrics()
	appendResource(t, md, largeResource(), []sentPoint{{kind: "histogram"}})
	p := md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Histogram().DataPoints().At(0)
	for i := range buckets {
		p.ExplicitBounds().Append(float64(2 + i))
		p.BucketCounts().Append(0)
	}
	require.NoError(t, s.ConsumeMetrics(t.Context(), md))
	var sizes writeSizes
	require.NoError(t, s.write(&sizes))
	assert.Greater(t, len(sizes), buckets/4)
	assert.Less(t, slices.Max(sizes), 2*chunk)
}

type writeSizes []int

func (w *writeSizes) Write(p []byte) (int, error) {
	*w = append(*w, len(p))
	return len(p), nil
}

func TestChurnLeavesNothingBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		steady := hostScrape("steady", 0, 1)
		kept := keptBy(func(s *store) {
			churn := hostScrape("h", 0, 2000)
			for i, rm := range churn.ResourceMetrics().All() {
				m := rm.ScopeMetrics().At(0).Metrics().At(0)
				m.SetName(fmt.Sprint("own", i))
				m.Gauge().DataPoints().At(0).Attributes().PutInt(fmt.Sprint("key", i), 1)
			}
			require.NoError(t, s.ConsumeMetrics(t.Context(), churn))
			for range 3 {
				time.Sleep(40 * time.Minute)
				require.NoError(t, s.ConsumeMetrics(t.Context(), steady))
				s.upkeep()
			}
			assert.Equal(t, seriesEach, strings.Count(pageOf(t, s), `host_name="steady"`))
		})
		runtime.KeepAlive(steady)
		assert.Less(t, kept, 64<<10)
	})
}

func TestAMetricWithNoRoomIsNamedOnce(t *testing.T) {
	const containers = 100
	s, md, level := newStore(time.Hour, zap.NewNop()), hostScrape("h", 0, containers), pressure.DropContainers
	s.level = func() pressure.Level { return level }
	consume := func() { require.NoError(t, s.ConsumeMetrics(t.Context(), md)) }
	assert.Less(t, testing.AllocsPerRun(1, consume), float64(containers*seriesEach/2), "fewer than one for each metric")
	assert.NotContains(t, pageOf(t, s), `host_name="h"`)

	level = 0
	consume()
	assert.Equal(t, containers*seriesEach, strings.Count(pageOf(t, s), `host_name="h"`))
}

func TestManyMetricsWithNoRoomTakeLittleMemory(t *testing.T) {
	kept := keptBy(func(s *store) {
		s.level = func() pressure.Level { return pressure.DropContainers }
		md := hostScrape("h", 0, 5000)
		for i, rm := range md.ResourceMetrics().All() {
			rm.ScopeMetrics().At(0).Metrics().At(0).SetName(fmt.Sprint("container.own", i))
		}
		require.NoError(t, s.ConsumeMetrics(t.Context(), md))
	})
	assert.Less(t, kept, 128<<10)
}
