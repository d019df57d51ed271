package yarnreceiver

import (
	"context"
	"net/http"
	"regexp"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// redirect makes a server send what a standby does not answer itself to base.
func redirect(s *yarntest.Server, base string) {
	for _, name := range []string{"metrics", "nodes", "scheduler"} {
		s.Handle(name, func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, base+r.URL.RequestURI(), http.StatusTemporaryRedirect)
		})
	}
}

// edit replaces the number under a key in one reply.
func edit(t *testing.T, replies yarntest.Replies, name, key string, value int64) yarntest.Replies {
	number := regexp.MustCompile(`("` + key + `" ?: ?)-?\d+`)
	require.Regexp(t, number, replies[name])
	replies[name] = number.ReplaceAllString(replies[name], "${1}"+strconv.FormatInt(value, 10))
	return replies
}

func TestTheActiveOneIsFoundWhateverTheOtherDoes(t *testing.T) {
	for name, spoil := range map[string]func(*yarntest.Server){
		"stands by": func(*yarntest.Server) {},
		"hangs":     func(s *yarntest.Server) { s.Handle("info", hang) },
		"fails":     func(s *yarntest.Server) { s.Handle("info", status(http.StatusServiceUnavailable)) },
		"hangs up": func(s *yarntest.Server) {
			s.Handle("info", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
		},
		"is no RM": func(s *yarntest.Server) { s.Set(yarntest.Replies{"info": "<html>"}) },
	} {
		t.Run(name, func(t *testing.T) {
			other, leader := yarntest.Serve(t, standby(t)), yarntest.Serve(t, active(t))
			spoil(other)
			wantActive(t, newRig(t, "", other.URL, leader.URL).scrape())
			wantActive(t, newRig(t, "", leader.URL, other.URL).scrape())
		})
	}
}

func TestStandbysGiveNoPoints(t *testing.T) {
	for _, version := range versions(t, "standby") {
		one, two := yarntest.Serve(t, recorded(t, version, "standby")), yarntest.Serve(t, recorded(t, version, "standby"))
		r := newRig(t, "", one.URL, two.URL)
		assert.Empty(t, r.fail("no active ResourceManager", one.URL+" is not active but STANDBY", two.URL+" is not active but STANDBY"))

		// Nor do they when they cannot say what they are.
		one.Handle("info", status(http.StatusInternalServerError))
		two.Handle("info", status(http.StatusInternalServerError))
		redirect(one, two.URL)
		assert.Empty(t, r.fail("no active ResourceManager", "500 Internal Server Error"))
	}
}

func TestAFailoverStartsTheCountersAgain(t *testing.T) {
	one, two := yarntest.Serve(t, active(t)), yarntest.Serve(t, standby(t))
	r := newRig(t, "", one.URL, two.URL)
	added := func() metricstest.Point { return r.scrape().One(t, events, byEvent, "NODE_ADDED") }
	first := added()
	assert.Equal(t, first.Start, added().Start)

	// The new ResourceManager's clock may be behind ours, or ahead.
	for _, since := range []time.Time{time.Now().Add(-time.Hour), time.Now().Add(time.Hour)} {
		before := added()
		one.Set(standby(t))
		two.Set(edit(t, active(t), "info", "startedOn", since.UnixMilli()))
		one, two = two, one
		after := added()
		assert.Equal(t, before.Series(), after.Series())
		assert.True(t, after.Start.After(before.Time), "starts at %v, last seen at %v", after.Start, before.Time)
		assert.Equal(t, after.Start, added().Start)
	}
}

func TestACounterThatFallsGetsANewStart(t *testing.T) {
	server := yarntest.Serve(t, active(t))
	r := newRig(t, "", server.URL)
	before := r.scrape().One(t, events, byEvent, "NODE_ADDED")
	server.Handle("jmx", status(http.StatusBadGateway))
	r.fail("502")
	server.Set(edit(t, active(t), "jmx", "NODE_ADDED_event_count", 1))
	after := r.scrape().One(t, events, byEvent, "NODE_ADDED")
	assert.EqualValues(t, 1, after.Value)
	assert.True(t, after.Start.After(before.Time))
}

// stepDown serves a ResourceManager that says once that it is active, and is a standby from then on.
func stepDown(t *testing.T, successor string) *yarntest.Server {
	was, is := active(t), standby(t)
	s := yarntest.Serve(t, is)
	redirect(s, successor)
	var asked atomic.Bool
	s.Handle("info", func(w http.ResponseWriter, r *http.Request) {
		if asked.Swap(true) {
			yarntest.Body(is["info"])(w, r)
		} else {
			yarntest.Body(was["info"])(w, r)
		}
	})
	return s
}

func TestAFailoverDuringAScrapeGivesNoZeros(t *testing.T) {
	successor := yarntest.Serve(t, active(t))
	successor.Handle("info", hang)
	points := newRig(t, "", stepDown(t, successor.URL).URL, successor.URL).fail("discarded a reply from /jmx", "STANDBY")
	assert.Empty(t, yarntest.Want(t, "percentage", "reserved").Diff(points))
	points.WantNone(t, busyMax)
	points.WantNone(t, events)
}

func TestRedirectsAreFollowedOnlyToConfiguredEndpoints(t *testing.T) {
	stranger := yarntest.Serve(t, nil)
	for name := range active(t) {
		stranger.Handle(name, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) })
	}
	assert.Empty(t, newRig(t, "", stepDown(t, stranger.URL).URL).fail(stranger.URL, "not another of the configured endpoints"))

	// One server behind a gateway's two paths is two servers.
	gateway := yarntest.Serve(t, standby(t))
	gateway.Handle("info", hang)
	gateway.Handle("nodes", func(_ http.ResponseWriter, r *http.Request) { t.Errorf("asked for %s", r.URL) })
	newRig(t, "", stepDown(t, gateway.URL+"/yarn2").URL, gateway.URL+"/yarn").fail("not another of the configured endpoints")

	front := yarntest.Serve(t, nil)
	front.Handle("info", http.RedirectHandler(stranger.URL+"/ws/v1/cluster/info", http.StatusFound).ServeHTTP)
	redirect(front, stranger.URL)
	assert.Empty(t, newRig(t, "", front.URL).fail("no active ResourceManager", "redirected to "+stranger.URL))
}

func TestARedirectLoopEnds(t *testing.T) {
	two := yarntest.Serve(t, standby(t))
	one := stepDown(t, two.URL)
	redirect(two, one.URL)
	assert.Empty(t, newRig(t, "", one.URL, two.URL).fail("not another of the configured endpoints"))
}

func TestShutdownDoesNotWaitForAHungResourceManager(t *testing.T) {
	server := yarntest.Serve(t, active(t))
	asked := make(chan struct{})
	server.Handle("nodes", func(w http.ResponseWriter, r *http.Request) {
		close(asked)
		hang(w, r)
	})
	sink := &consumertest.MetricsSink{}
	cfg := configFor(t, "initial_delay: 0s\ncollection_interval: 1h", server.URL)
	r, err := NewFactory().CreateMetrics(t.Context(), receivertest.NewNopSettings(metadata.Type), cfg, sink)
	require.NoError(t, err)
	require.NoError(t, r.Start(t.Context(), extensions{}))
	<-asked
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	require.NoError(t, r.Shutdown(ctx))
	require.NoError(t, ctx.Err())
	assert.Zero(t, sink.DataPointCount())
}
