package slurmreceiver

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/testkit/configtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/receiver/slurmreceiver/internal/metadata"
)

// Names, spelt out so that the tests do not take them from the code.
const (
	byType       = "headroom.resource.type"
	byPartition  = "headroom.partition"
	byQueue      = "headroom.queue"
	byReason     = "headroom.wait.reason"
	byDispatcher = "headroom.dispatcher.name"

	capacity    = "headroom.cluster.capacity"
	allocated   = "headroom.cluster.allocated"
	unavailable = "headroom.cluster.unavailable"
	largestFree = "headroom.cluster.largest_free"
	nodes       = "headroom.cluster.nodes"
	whole       = "headroom.partition.capacity"
	held        = "headroom.queue.allocated"
	pending     = "headroom.queue.pending"
	waiting     = "headroom.queue.waiting"
	age         = "headroom.queue.waiting.age"
	events      = "headroom.dispatcher.events"
	busyTime    = "headroom.dispatcher.busy.time"
	utilization = "headroom.dispatcher.utilization"

	nobody = 65534
	gib    = 1 << 30
)

var (
	node    = slurmtest.Node
	job     = slurmtest.Job
	running = slurmtest.Running
)

type replies = slurmtest.Replies

func loadConfig(settings string) (*Config, error) {
	return configtest.Load(createDefaultConfig().(*Config), settings)
}

// madeUp is the newest recording with one idle node and no job, and then the given replies.
func madeUp(t testing.TB, changes replies) replies {
	all := slurmtest.Load(t, slurmtest.Newest, time.Now())
	all[slurmtest.Nodes], all[slurmtest.Partitions], all[slurmtest.Jobs] = node("n1"), slurmtest.Partition("batch", "n[1-9]", 9), ""
	maps.Copy(all, changes)
	return all
}

// withSetting changes one line of the configuration.
func withSetting(all replies, key, value string) replies {
	all[slurmtest.Config] = regexp.MustCompile(`(?m)^`+key+` .*$`).ReplaceAllLiteralString(all[slurmtest.Config], key+" = "+value)
	return all
}

// rig drives a scraper by hand, on stand-in commands.
type rig struct {
	*slurmtest.StandIn
	t       testing.TB
	scraper *clusterScraper
	logs    *observer.ObservedLogs
	// The source's state and remedy at the last scrape.
	state, remedy string
}

func newRig(t testing.TB, settings string, all replies) *rig {
	return newRigAs(t, nobody, settings, all)
}

// newRigAs has a timeout that no load on the machine reaches, unless settings give another.
func newRigAs(t testing.TB, uid int, settings string, all replies) *rig {
	r := &rig{StandIn: slurmtest.Install(t, all), t: t}
	for key, value := range map[string]string{"timeout:": "10m", "bin_path:": r.Dir} {
		if !strings.Contains(settings, key) {
			settings += fmt.Sprintf("\n%s %s", key, value)
		}
	}
	cfg, err := loadConfig(settings)
	require.NoError(t, err)
	core, logs := observer.New(zap.InfoLevel)
	set := receivertest.NewNopSettings(metadata.Type)
	set.Logger, r.logs = zap.New(core), logs
	r.scraper, err = newClusterScraper(cfg, set, uid)
	require.NoError(t, err)
	return r
}

// withJobs and withNodes scrape once, and want no error.
func withJobs(t testing.TB, jobs ...string) metricstest.Points {
	return newRig(t, "", madeUp(t, replies{slurmtest.Jobs: strings.Join(jobs, "")})).scrape()
}

func withNodes(t testing.TB, lines ...string) metricstest.Points {
	return newRig(t, "", madeUp(t, replies{slurmtest.Nodes: strings.Join(lines, "")})).scrape()
}

func (r *rig) try() (metricstest.Points, error) {
	r.t.Helper()
	md, err := r.scraper.scrape(r.t.Context())
	points := metricstest.Flatten(md)
	points.WantSound(r.t)
	status := points.One(r.t, "headroom.source.status", "headroom.source.name", "slurm")
	r.state, r.remedy = status.Attrs["headroom.source.state"], status.Attrs["headroom.source.remedy"]
	require.Equal(r.t, r.state == "failing", scrapererror.IsPartialScrapeError(err), "%v", err)
	return points, err
}

func (r *rig) scrape() metricstest.Points {
	r.t.Helper()
	points, err := r.try()
	require.NoError(r.t, err)
	return points
}

func (r *rig) fail(text string) metricstest.Points {
	r.t.Helper()
	points, err := r.try()
	require.ErrorContains(r.t, err, text)
	return points
}

// byValue gives the values above 0 by one attribute.
func byValue(points metricstest.Points, key string) map[string]float64 {
	sums := map[string]float64{}
	for _, p := range points {
		if p.Value > 0 {
			sums[p.Attrs[key]] += p.Value
		}
	}
	return sums
}
