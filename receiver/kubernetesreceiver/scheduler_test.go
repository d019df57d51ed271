package kubernetesreceiver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

const (
	busyTime    = "headroom.dispatcher.busy.time"
	utilization = "headroom.dispatcher.utilization"
)

func TestTheSchedulersFigures(t *testing.T) {
	r := newRig(t, plain)
	serve := func(busy float64, started int) {
		r.Fault("metrics", kubetest.Reply(fmt.Sprintf(`# TYPE scheduler_scheduling_algorithm_duration_seconds histogram
scheduler_scheduling_algorithm_duration_seconds_sum %v
scheduler_scheduling_algorithm_duration_seconds_count 7
scheduler_scheduling_attempt_duration_seconds_sum{result="scheduled"} 900
scheduler_pending_pods{queue="active"} 3
scheduler_pending_pods{queue="backoff"} 20
scheduler_pending_pods{queue="unschedulable"} 100
process_start_time_seconds %d`, busy, started)))
	}
	serve(2.5, 1_700_000_000)
	points := r.start("scheduler: {endpoint: " + r.URL + "/}").scrape()
	points.Want(t, 2.5, busyTime, "headroom.dispatcher.name", "scheduler")
	points.Want(t, 7, "headroom.dispatcher.events")
	points.Want(t, 3, "headroom.dispatcher.queue.size")
	points.WantNone(t, utilization)
	require.EqualValues(t, 1_700_000_000, points.One(t, busyTime).Start.Unix())
	r.scrape().Want(t, 0, utilization)
	serve(9000, 1_700_000_000)
	r.scrape().Want(t, 1, utilization)

	serve(9001, 1_700_000_500) // another process, which has done more
	after := r.scrape()
	after.WantNone(t, utilization)
	require.True(t, after.One(t, busyTime).Start.After(points.One(t, busyTime).Time))
}

func TestWhyTheSchedulersFiguresAreMissing(t *testing.T) {
	r := newRig(t, plain)
	r.untilSource("kube_scheduler", "unavailable", "needs scheduler.endpoint")
	require.Zero(t, r.Requests("list metrics"))

	r.start("scheduler: {endpoint: " + r.URL + "}")
	for _, tc := range []struct {
		reply               http.HandlerFunc
		state, remedy, text string
	}{
		{kubetest.Reply(kubetest.Recorded(t, "scheduler-leader.txt")), "ok", "", ""},
		{kubetest.Reply(kubetest.Recorded(t, "scheduler-standby.txt")), "unavailable", "standby", ""},
		{kubetest.Reply("apiserver_request_total 1\n"), "unavailable", "managed clusters", ""},
		{kubetest.Reply("scheduler_scheduling_algorithm_duration_seconds_sum NaN\n"), "unavailable", "managed clusters", ""},
		{kubetest.Refuse(http.StatusNotFound), "unavailable", "managed clusters", ""},
		{kubetest.Refuse(http.StatusForbidden), "failing", "allow get on the non-resource URL /metrics", "403 Forbidden"},
		{http.RedirectHandler("/version", http.StatusFound).ServeHTTP, "failing", "cannot be read", "302 Found"},
		{kubetest.Reply("scheduler_pending_pods{queue=\n"), "failing", "cannot be read", "text format parsing error"},
		{kubetest.Reply(strings.Repeat("#", 17<<20)), "failing", "cannot be read", "larger than 16 MiB"},
	} {
		r.Fault("metrics", tc.reply)
		points := r.untilSource("kube_scheduler", tc.state, tc.remedy)
		require.Contains(t, fmt.Sprint(r.err), tc.text)
		require.Equal(t, tc.state == "ok", points.Has(busyTime))
		points.Want(t, 8, capacity, byType, "cpu")
	}
}

func TestASchedulerThatHangsCostsOnlyItsOwnFigures(t *testing.T) {
	t.Parallel()
	r := newRig(t, plain)
	r.Fault("own-path", kubetest.Hang)
	r.start("collection_interval: 1s\nscheduler: {endpoint: "+r.URL+"/own-path}").untilCPUs(capacity, 8)
	require.ErrorContains(t, r.err, "no full reply within 2s")
}

func TestNoCredentialsGoToASchedulerInTheClear(t *testing.T) {
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { sent.Store(r.URL.Path + r.Header.Get("Authorization")) }))
	t.Cleanup(server.Close)
	newRig(t).start("scheduler: {endpoint: " + server.URL + "}").scrape()
	require.Equal(t, "/metrics", sent.Load())
}
