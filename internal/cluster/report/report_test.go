package report

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

const (
	capacity    = "headroom.cluster.capacity"
	busyTime    = "headroom.dispatcher.busy.time"
	utilization = "headroom.dispatcher.utilization"
	status      = "headroom.source.status"

	metadata = `metrics:
  headroom.cluster.capacity: {enabled: true, sum: {value_type: double}}
  headroom.queue.pending: {enabled: true, sum: {value_type: double}}
  headroom.dispatcher.busy.time: {enabled: true, sum: {value_type: double, monotonic: true}}
  headroom.dispatcher.utilization: {enabled: true, gauge: {value_type: double}}
  headroom.source.status: {enabled: true, gauge: {value_type: int}}`
)

func at(second int) time.Time { return time.Unix(1_800_000_000+int64(second), 0).UTC() }

func newReporter(t *testing.T, maxSeries int) *Reporter {
	r, err := New(receivertest.NewNopSettings(receivertest.NopType), Options[struct{}]{Metadata: []byte(metadata), MaxSeries: maxSeries})
	require.NoError(t, err)
	return r
}

func picture() *cluster.Picture {
	return &cluster.Picture{Source: health.Status{Source: "s", State: health.OK}, Partitions: map[string]*cluster.Partition{}}
}

func TestWhatIsNoAmountIsLeftOut(t *testing.T) {
	p := picture()
	p.Partitions["a"] = &cluster.Partition{Capacity: cluster.Resources{"zero": 0, "nan": math.NaN(), "inf": math.Inf(1), "negative": -1}}
	md, err := newReporter(t, 100).Report(p, at(0))
	require.NoError(t, err)
	require.Equal(t, []string{"zero"}, metricstest.Flatten(md).Distinct("headroom.resource.type"))
}

func TestQueuesGiveWayBeforePartitions(t *testing.T) {
	p := picture()
	for _, name := range []string{"a", "b"} {
		p.Partitions[name] = &cluster.Partition{Capacity: cluster.Resources{"cpu": 1, "gpu": 1}}
	}
	for path, cpus := range map[string]float64{"root.idle": 0, "root.waits.child": 1, "root.waits": 1, "root": 1} {
		p.Queues = append(p.Queues, cluster.Queue{Path: path, Partition: "a", Depth: strings.Count(path, "."), Pending: cluster.Resources{"cpu": cpus, "gpu": 0}})
	}
	for limit, want := range map[int]string{
		13: "[a b] [root root.idle root.waits root.waits.child] ", 12: "[a b] [root root.idle root.waits] some queues",
		9: "[a b] [root root.waits] some queues", 5: "[a b] [] some queues", 4: "[a] [] all queues and some partitions",
	} {
		md, err := newReporter(t, limit).Report(p, at(0))
		points := metricstest.Flatten(md)
		require.LessOrEqual(t, len(points), limit)
		require.Equal(t, 1, len(points)%2, "an entry is whole or absent")
		require.Equal(t, limit < 13, scrapererror.IsPartialScrapeError(err))
		remedy := points.One(t, status).Attrs["headroom.source.remedy"]
		const preamble = len("the limit on series is reached, so ")
		require.Contains(t, fmt.Sprint(points.Select(capacity).Distinct("headroom.partition"), points.Distinct("headroom.queue"))+" "+remedy[min(preamble, len(remedy)):], want)
	}
}

// reading is a scrape of one serial dispatcher. Times are in seconds.
type reading struct {
	now, since, busy int
	// What is wanted. A utilization of -1 is none.
	start       int
	utilization float64
}

func TestStartTimesAndUtilization(t *testing.T) {
	for name, readings := range map[string][]reading{
		"a minute's window":            {{0, -500, 100, -500, -1}, {30, -500, 130, -500, 1}, {60, -500, 130, -500, 0.5}, {90, -500, 145, -500, 0.25}},
		"a restart":                    {{0, -500, 100, -500, -1}, {30, 20, 5, 20, -1}, {60, 20, 20, 20, 0.5}},
		"a restart with higher counts": {{0, -500, 1, -500, -1}, {30, 20, 5, 20, -1}},
		"a fall with no restart":       {{0, -500, 100, -500, -1}, {30, -500, 5, 30, -1}, {60, -500, 8, 30, 0.1}},
		"a clock that is ahead":        {{0, 900, 1, 0, -1}, {30, 900, 4, 0, 0.1}},
		"a clock that is behind":       {{0, -500, 9, -500, -1}, {30, -400, 1, 30, -1}},
		"a reset at every poll":        {{0, -10, 1, -10, -1}, {30, 10, 4, 10, -1}, {60, 40, 4, 40, 0.2}, {90, 85, 4, 85, -1}},
		"more than the time passed":    {{0, -500, 0, -500, -1}, {30, -500, 45, -500, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newReporter(t, 100)
			for _, c := range readings {
				p := picture()
				d := p.Dispatcher("main")
				d.Since, d.SerialAt, d.Events["cycle"] = at(c.since), at(c.now), cluster.Handled{Time: measure.Some(time.Duration(c.busy) * time.Second)}
				md, err := r.Report(p, at(c.now))
				require.NoError(t, err)
				points := metricstest.Flatten(md)
				require.Equal(t, at(c.start), points.One(t, busyTime).Start, c)
				if c.utilization < 0 {
					points.WantNone(t, utilization)
				} else {
					points.Want(t, c.utilization, utilization)
				}

				// A scrape that sees nothing changes nothing.
				_, err = r.Report(picture(), at(c.now+1))
				require.NoError(t, err)
			}
		})
	}
}

func TestADotInANameIsNoDepth(t *testing.T) {
	p := picture()
	p.Queues = []cluster.Queue{{Path: "idle", Pending: cluster.Resources{"cpu": 0}}, {Path: "proj.x", Pending: cluster.Resources{"cpu": 1}}}
	md, _ := newReporter(t, 2).Report(p, at(0))
	require.Equal(t, []string{"proj.x"}, metricstest.Flatten(md).Distinct("headroom.queue"))
}

// A cycle of 240 s ends every 330 s, for two hours.
func TestLongCyclesGiveASteadyUtilization(t *testing.T) {
	r := newReporter(t, 100)
	for now := 0; now <= 10_000; now += 30 {
		p, cycles := picture(), int64(min(now, 7200)/330)
		d := p.Dispatcher("backfill")
		d.SerialAt, d.Events["cycle"] = at(now), cluster.Handled{Count: measure.Some(cycles), Time: measure.Some(time.Duration(cycles) * 240 * time.Second)}
		md, err := r.Report(p, at(now))
		require.NoError(t, err)
		switch points := metricstest.Flatten(md); {
		case now > 2400 && now <= 7200:
			require.InDelta(t, 240.0/330, points.One(t, utilization).Value, 0.1, now)
		case now > 9400:
			points.Want(t, 0, utilization)
		}
	}
}
