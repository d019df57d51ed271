package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
	"github.com/otel-headroom/headroom/internal/common/pressure"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// dated makes a batch by a clock that is off by so much.
func dated(off time.Duration, text string) pmetric.Metrics {
	md := batch(text)
	for _, rm := range md.ResourceMetrics().All() {
		for _, m := range rm.ScopeMetrics().At(0).Metrics().All() {
			m.Sum().DataPoints().At(0).SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(off)))
		}
	}
	return md
}

func TestAHostStaysOnThePageThroughAStepOfItsClock(t *testing.T) {
	for _, step := range []time.Duration{-time.Hour, -45 * time.Second, time.Hour, 24 * 365 * time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			for n := range 520 {
				time.Sleep(interval)
				var off time.Duration
				if n >= 500 {
					off = step
				}
				r.Add(dated(off, node("a", "x", 999, 1, float64(n))+fmt.Sprintf("%s.container.cpu.throttled.time %d start=1", busy("c"), 5*n)))
				if n < 499 {
					continue
				}
				if n != 500 || step > 0 {
					assert.Contains(t, figures(r.page().Partitions), fmt.Sprintf("x cpu: %d / 1 / 999", n), step)
				}
				assert.Subset(t, []string{"c 0.5"}, ranked(r.page().Rankings.Throttled), "a rate is right or unknown")
				assert.Empty(t, r.notices(), step)
			}
			assert.Len(t, r.page().Rankings.Throttled.Rows, 1)
		})
	}
}

func TestAHostThatKeepsSendingOneReportIsNotCurrent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		r.every(interval, 5, node("a", "x", 8, 1, 1))
		stuck := batch(node("a", "x", 8, 1, 1))
		for range 6 {
			time.Sleep(interval)
			r.Add(stuck)
		}
		assert.Equal(t, "a is sending old reports: its values are from 60 s ago.", r.notices())
		r.send(node("a", "x", 8, 1, 1))
		assert.Empty(t, r.notices())
	})
}

func TestSumsAreMarkedWhileReportsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(node("a", "x", 8, 2, 1), "@ service.name=s\n.cluster.capacity 8 p=x r=cpu")
		r.Board.Drop("memory_limiter", vitals.Refused, 1)
		p := r.page()
		assert.Contains(t, figures(p.Partitions), "x cpu: ≥ 1 / ≥ 2 / ≥ 8")
		assert.Contains(t, figures(p.Schedulers.Rows[0].Partitions), "x cpu: ≥ 1 / N/A / 8", "it borrows only the hosts' use")
		assert.Equal(t, "≥ 2", p.Containers.String())
		assert.Contains(t, r.notices(), "Reports are being refused")
		r.every(interval, 6, node("a", "x", 8, 2, 1))
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 1 / 2 / 8")
		assert.Empty(t, r.notices())
	})
}

func TestContainersGiveWayWhenMemoryIsShort(t *testing.T) {
	r, level := rig{latest.NewStore(100, 0)}, pressure.Level(0)
	r.Pressure = func() pressure.Level { return level }
	r.send(busy("old"))
	level = 0.75
	r.send(busy("old") + busy("new") + node("a", "x", 8, 1, 1))
	assert.Equal(t, []string{"old 1 CPU"}, ranked(r.page().Rankings.Busiest))
	for range 3 {
		r.Upkeep()
	}
	assert.Empty(t, ranked(r.page().Rankings.Busiest))
	assert.Contains(t, figures(r.page().Partitions), "x cpu: 1 / 1 / 8")
	assert.Contains(t, r.notices(), "Memory is short, so some containers are left out")
	level = 0
	for i := range 100 {
		r.send(busy(fmt.Sprint(i)))
	}
	assert.Equal(t, 90, r.page().Rankings.Reported, "what was dropped no longer counts against the limit")
}

func TestABadAmountOfAnyTypeIsMarked(t *testing.T) {
	r := newRig(node("a", "x", 8, 1, 1)+".node.capacity 2 p=x r=fpga", node("b", "x", 8, -1, 1)+".node.capacity NaN p=x r=fpga")
	assert.Subset(t, figures(r.page().Partitions), []string{"x cpu: 2 / ≥ 1 / 16", "x fpga: N/A / N/A / ≥ 2"})
	assert.Contains(t, r.notices(), "b sends an amount that is negative or not a number")
}

func TestClustersLendTheirUseToTheirOwnSchedulers(t *testing.T) {
	of := func(cluster, report string) string {
		return strings.Replace(report, "@", "@ .cluster.name="+cluster, 1)
	}
	const scheduler = "@ .scheduler.name=slurm\n.cluster.capacity 8 p=default r=cpu"
	r := newRig(of("eu", node("a", "default", 8, 0, 1)), of("us", node("a", "default", 8, 0, 2)), of("us", scheduler), of("asia", scheduler))
	p := r.page()
	assert.Equal(t, []string{"eu", "us"}, lines(p.Partitions.Rows, func(p view.Partition) string { return p.Cluster }))
	assert.Equal(t, []string{"default cpu: N/A / N/A / 8"}, figures(p.Schedulers.Rows[0].Partitions))
	assert.Equal(t, []string{"default cpu: 2 / N/A / 8"}, figures(p.Schedulers.Rows[1].Partitions))
	assert.Empty(t, r.notices(), "two clusters may each have a host of one name")
}
