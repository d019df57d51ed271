package yarnreceiver

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

// Names, spelt out so that the tests do not take them from the code.
const (
	byType       = "headroom.resource.type"
	byPartition  = "headroom.partition"
	byQueue      = "headroom.queue"
	byState      = "headroom.node.state"
	byDispatcher = "headroom.dispatcher.name"
	byEvent      = "headroom.event.type"

	capacity   = "headroom.cluster.capacity"
	used       = "headroom.cluster.used"
	nodes      = "headroom.cluster.nodes"
	guaranteed = "headroom.queue.guaranteed"
	busy       = "headroom.dispatcher.cpu.utilization"
	busyMax    = "headroom.dispatcher.cpu.utilization.max"
	backlog    = "headroom.dispatcher.queue.size"
	events     = "headroom.dispatcher.events"
	busyTime   = "headroom.dispatcher.busy.time"

	sourceStatus = "headroom.source.status"
)

// recorded returns the replies that testbed/yarn saved of one release in one scenario.
func recorded(t testing.TB, version, scenario string) yarntest.Replies {
	return yarntest.Load(t, filepath.Join("testdata", version, scenario+".zip"))
}

// active and standby are the two ResourceManagers of one cluster.
func active(t testing.TB) yarntest.Replies  { return recorded(t, "3.5.0", "reserved") }
func standby(t testing.TB) yarntest.Replies { return recorded(t, "3.5.0", "standby") }

// wantActive checks that points are the whole of what active says.
func wantActive(t *testing.T, points metricstest.Points) {
	t.Helper()
	require.Empty(t, yarntest.Want(t, "percentage", "reserved").Diff(points))
	require.Positive(t, points.One(t, busyMax).Value)
	points.Want(t, 5, events, byEvent, "NODE_ADDED")
}

// loadConfig lays YAML over the defaults and validates it, as the collector does.
func loadConfig(settings string) (*Config, error) {
	cfg := createDefaultConfig().(*Config)
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(settings))
	if err != nil {
		return nil, err
	}
	conf, err := retrieved.AsConf()
	if err == nil {
		err = conf.Unmarshal(cfg)
	}
	if err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

// configFor has a timeout that no load on the machine reaches, unless settings give another.
func configFor(t testing.TB, settings string, endpoints ...string) *Config {
	if !strings.Contains(settings, "timeout:") {
		settings += "\ntimeout: 10m"
	}
	cfg, err := loadConfig(fmt.Sprintf("endpoints: [%s]\n%s", strings.Join(endpoints, ", "), settings))
	require.NoError(t, err)
	return cfg
}

// extensions is a host that has them.
type extensions map[component.ID]component.Component

func (e extensions) GetExtensions() map[component.ID]component.Component { return e }

// rig drives a scraper by hand.
type rig struct {
	t       testing.TB
	scraper *clusterScraper
	logs    *observer.ObservedLogs
}

func newRig(t testing.TB, settings string, endpoints ...string) *rig {
	r, err := startRig(t, configFor(t, settings, endpoints...), nil)
	require.NoError(t, err)
	return r
}

func startRig(t testing.TB, cfg *Config, host extensions) (*rig, error) {
	core, logs := observer.New(zap.InfoLevel)
	set := receivertest.NewNopSettings(metadata.Type)
	set.Logger = zap.New(core)
	s := newClusterScraper(cfg, set)
	t.Cleanup(func() { require.NoError(t, s.shutdown(context.WithoutCancel(t.Context()))) })
	return &rig{t, s, logs}, s.start(t.Context(), host)
}

// replay scrapes replies once, and wants no error.
func replay(t testing.TB, replies yarntest.Replies) metricstest.Points {
	t.Helper()
	return newRig(t, "", yarntest.Serve(t, replies).URL).scrape()
}

// try scrapes once, checks the source's status, and returns the other points.
func (r *rig) try() (metricstest.Points, error) {
	r.t.Helper()
	md, err := r.scraper.scrape(r.t.Context())
	state := "ok"
	if err != nil {
		require.ErrorAs(r.t, err, new(scrapererror.PartialScrapeError), "any other would discard the status")
		state = "failing"
	}
	points := metricstest.Flatten(md)
	points.WantSound(r.t)
	points.Want(r.t, 1, sourceStatus, "headroom.source.name", "yarn", "headroom.source.state", state)
	return slices.DeleteFunc(points, func(p metricstest.Point) bool { return p.Name == sourceStatus }), err
}

func (r *rig) scrape() metricstest.Points {
	r.t.Helper()
	points, err := r.try()
	require.NoError(r.t, err)
	return points
}

// fail scrapes once, and wants an error that has all the given texts.
func (r *rig) fail(texts ...string) metricstest.Points {
	r.t.Helper()
	points, err := r.try()
	for _, text := range texts {
		require.ErrorContains(r.t, err, text)
	}
	return points
}
