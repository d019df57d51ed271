package kubernetesreceiver

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/scraper/scrapererror"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/configtest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/receiver/kubernetesreceiver/internal/metadata"
)

// Names, spelt out so that the tests do not take them from the code.
const (
	byType      = "headroom.resource.type"
	byPartition = "headroom.partition"
	byQueue     = "headroom.queue"
	byScheduler = "headroom.scheduler.name"

	capacity    = "headroom.cluster.capacity"
	allocated   = "headroom.cluster.allocated"
	unavailable = "headroom.cluster.unavailable"
	largestFree = "headroom.cluster.largest_free"
	held        = "headroom.queue.allocated"
	pending     = "headroom.queue.pending"
	limit       = "headroom.queue.limit"
	waiting     = "headroom.queue.waiting"
	age         = "headroom.queue.waiting.age"
	status      = "headroom.source.status"

	gib = 1 << 30
)

var (
	node      = kubetest.Node
	pod       = kubetest.Pod
	container = kubetest.Container

	// plain is the node n in the pool p.
	plain = node("n", "p", "cpu: 8, memory: 16Gi", "")
)

type figures = map[string]float64

func loadConfig(settings string) (*Config, error) {
	return configtest.Load(createDefaultConfig().(*Config), settings)
}

// rig drives a scraper by hand, on a stand-in API server.
type rig struct {
	*kubetest.Server
	*kubetest.Listener
	t       testing.TB
	scraper *clusterScraper
	// err is the last scrape's.
	err error
}

func newRig(t testing.TB, objects ...string) *rig {
	server := kubetest.New(t).Put(objects...)
	return &rig{Server: server, Listener: kubetest.Listen(t, server), t: t}
}

// start has time-outs that no load on the machine reaches, unless settings give others.
func (r *rig) start(settings string) *rig {
	for key, value := range map[string]string{"timeout: ": "10m", "collection_interval: ": "30m", "kubeconfig: ": r.Kubeconfig} {
		if !strings.Contains(settings, key) {
			settings += "\n" + key + value
		}
	}
	cfg, err := loadConfig(settings)
	require.NoError(r.t, err)
	s, err := newClusterScraper(cfg, receivertest.NewNopSettings(metadata.Type))
	require.NoError(r.t, err)
	require.NoError(r.t, s.start(r.t.Context(), nil))
	r.t.Cleanup(func() {
		require.NoError(r.t, s.shutdown(r.t.Context()))
		<-s.stopped
	})
	r.scraper = s
	return r
}

func (r *rig) try() metricstest.Points {
	r.t.Helper()
	if r.scraper == nil {
		r.start("")
	}
	md, err := r.scraper.scrape(r.t.Context())
	points := metricstest.Flatten(md)
	points.WantSound(r.t)
	require.Equal(r.t, points.Has(status, "headroom.source.state", "failing"), scrapererror.IsPartialScrapeError(err), "%v", err)
	r.err = err
	return points
}

func (r *rig) scrape() metricstest.Points {
	r.t.Helper()
	points := r.try()
	require.NoError(r.t, r.err)
	return points
}

// until scrapes until a change has come through the watch.
func (r *rig) until(done func(metricstest.Points) bool) metricstest.Points {
	r.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); ; time.Sleep(5 * time.Millisecond) {
		points := r.try()
		if done(points) {
			return points
		}
		require.True(r.t, time.Now().Before(deadline), "gave up at %v:\n%s", r.err, points)
	}
}

func (r *rig) untilCPUs(metric string, want float64) metricstest.Points {
	r.t.Helper()
	return r.until(func(p metricstest.Points) bool { return p.Has(metric) && p.Select(metric, byType, "cpu").Sum() == want })
}

func (r *rig) untilSource(source, state, remedy string) metricstest.Points {
	r.t.Helper()
	return r.until(func(p metricstest.Points) bool { return hasSource(p, source, state, remedy) })
}

func hasSource(p metricstest.Points, source, state, remedy string) bool {
	found := p.Select(status, "headroom.source.name", source, "headroom.source.state", state)
	return len(found) == 1 && strings.Contains(found[0].Attrs["headroom.source.remedy"], remedy)
}

// untilDown waits for the nodes to fail. Each resource has a watch of its own, so the source may fail
// by another one first, while the nodes and pods are still current and rightly reported.
func (r *rig) untilDown(remedy string) metricstest.Points {
	r.t.Helper()
	return r.until(func(p metricstest.Points) bool {
		return hasSource(p, "kubernetes", "failing", remedy) && strings.Contains(r.err.Error(), " nodes: ")
	})
}

// acceptOnly refuses every other token.
func (r *rig) acceptOnly(token string) {
	r.Fault("*", func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") == "Bearer "+token {
			r.Answer(w, req)
		} else {
			kubetest.Refuse(http.StatusUnauthorized)(w, req)
		}
	})
	r.Cut(true)
}

// of scrapes some objects once.
func of(t testing.TB, objects ...string) metricstest.Points { return newRig(t, objects...).scrape() }

// want checks all of a metric's values above 0, by what follows its name in [kubetest.Figures].
func want(t testing.TB, points metricstest.Points, metric string, values figures) {
	t.Helper()
	got := figures{}
	for key, v := range kubetest.Figures(points.Select(metric)) {
		_, key, _ = strings.Cut(key, " ")
		got[key] = v
	}
	require.Equal(t, values, got, metric)
}
