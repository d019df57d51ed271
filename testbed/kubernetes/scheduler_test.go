//go:build kubernetes

package kubernetes

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
	"github.com/otel-headroom/headroom/testbed/internal/kube"
)

func sample(t *testing.T, metrics, series string) float64 {
	m := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(metrics)
	require.NotNil(t, m, "no %s", series)
	v, err := strconv.ParseFloat(m[1], 64)
	require.NoError(t, err)
	return v
}

// save keeps the scheduler's own metrics, and a few of the rest.
func save(t *testing.T, name, metrics string) {
	if *record {
		kept := regexp.MustCompile(`(?m)^(# \w+ )?(scheduler_(pending|schedul)|process_|leader_).*\n`).FindAllString(metrics+"\n", -1)
		harness.Must(t, os.WriteFile(kubetest.Recording(name), []byte(strings.Join(kept, "")), 0o644))
	}
}

func TestTheSchedulersBusyTime(t *testing.T) {
	c := startCluster(t, "a")
	objects := []string{kubetest.Node("n", "p", "cpu: '20', memory: 8Gi", "")}
	for i := range 30 {
		objects = append(objects, kubetest.Pod(fmt.Sprint("a/p", i), "", "cpu: '1'"))
	}
	c.Create(objects...)
	sink := c.collect(c.withScheduler())
	points := awaitSource(t, sink, "kube_scheduler", "failing", "managed clusters hide them")
	points.WantNone(t, busyTime)
	points.Want(t, 20, capacity, byType, "cpu")

	kill := c.StartScheduler(c.schedulerAddr, "--leader-elect")
	var metrics string
	harness.Eventually(t, "the scheduler's count of its work", func() bool {
		points, metrics = sink.Fresh(t), c.fromScheduler("/metrics")
		cycles := points.Select("headroom.dispatcher.events").Sum()
		return cycles >= 30 && cycles == sample(t, metrics, "scheduler_scheduling_algorithm_duration_seconds_count") &&
			points.Select("headroom.queue.waiting", "headroom.wait.reason", "Unschedulable").Sum() == 10
	})
	save(t, "scheduler-leader.txt", metrics)
	points.WantNear(t, sample(t, metrics, "scheduler_scheduling_algorithm_duration_seconds_sum"), 1e-9, busyTime)
	points.Want(t, 0, "headroom.dispatcher.queue.size")
	require.InDelta(t, 10, sample(t, metrics, `scheduler_pending_pods{queue="unschedulable"}`), 0, "these are no backlog")
	require.True(t, points.Has("headroom.dispatcher.utilization"))

	t.Run("a standby has no figures", func(t *testing.T) {
		standby := &cluster{c.Cluster, t, harness.FreeAddr(t)}
		defer c.StartScheduler(standby.schedulerAddr, "--leader-elect")()
		awaitSource(t, standby.collect(standby.withScheduler()), "kube_scheduler", "unavailable", "standby").WantNone(t, busyTime)
		save(t, "scheduler-standby.txt", standby.fromScheduler("/metrics"))
	})

	t.Run("its certificate and its rights", func(t *testing.T) {
		other := t.TempDir()
		kube.MakeCertificate(t, other, "127.0.0.1")
		nobody := c.Write("nobody", c.Kubectl("create", "token", "default", "-n", "a"))
		for settings, want := range map[string][2]string{
			"tls: {ca_file: " + other + "/tls.crt}":                             {"failing", "not trusted"},
			"tls: {ca_file: " + other + "/tls.crt, insecure_skip_verify: true}": {"ok", ""},
			"token_file: " + nobody:                                             {"failing", "allow get on the non-resource URL /metrics"},
		} {
			sub := &cluster{c.Cluster, t, c.schedulerAddr}
			awaitSource(t, sub.collect(strings.Replace(c.withScheduler(), "}", ", "+settings+"}", 1)), "kube_scheduler", want[0], want[1])
		}
	})

	kill()
	before, restarted := points.One(t, busyTime).Start, time.Now()
	c.startScheduler()
	after := sink.Await(t, "a new incarnation", func(p metricstest.Points) bool { return p.Has(busyTime) && !p.One(t, busyTime).Start.Equal(before) })
	require.WithinRange(t, after.One(t, busyTime).Start, restarted.Add(-2*time.Second), after.One(t, busyTime).Time)
	after.WantNone(t, "headroom.dispatcher.utilization")
}
