//go:build kubernetes

package kubernetes

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestFaults(t *testing.T) {
	c := startCluster(t, "a")
	c.Create(kubetest.Node("n", "p", "cpu: '8', memory: 8Gi", ""), kubetest.Pod("a/one", "n", "cpu: '1'"), kubetest.Quota("probes/q", "cpu: '6'"))
	sink := c.collect("")
	points := awaitCPUs(t, sink, allocated, 1)
	require.Equal(t, []string{"kubernetes"}, points.Distinct("headroom.scheduler.name"), "there is no Kueue")

	t.Log("a token is revoked, and then replaced")
	c.Kubectl("delete", "serviceaccount", "headroom-cluster")
	c.Kubectl("create", "serviceaccount", "headroom-cluster")
	awaitSource(t, c.collect(""), "kubernetes", "failing", "credentials").WantNone(t, capacity)
	c.renewToken()
	c.Create(kubetest.Pod("a/two", "n", "cpu: '2'"))
	awaitCPUs(t, sink, allocated, 3)

	t.Log("resources are forbidden, and then allowed")
	allow := func(resources string) {
		c.Kubectl("patch", "clusterrole", "headroom-cluster", "--type=merge", "-p", `rules: [{apiGroups: [""], verbs: [list, watch], resources: [`+resources+`]}]`)
	}
	allow("nodes")
	limited := c.collect("")
	points = awaitSource(t, limited, "kubernetes", "failing", "list and watch pods")
	require.Equal(t, table{{"cluster.capacity", "p", "", "cpu"}: 8, {"cluster.capacity", "p", "", "memory"}: 8 << 30, {"cluster.nodes", "p", "", "ready"}: 1}, tableOf(points))
	points.WantNone(t, allocated)
	require.Equal(t, []string{"kubernetes"}, points.Distinct("headroom.scheduler.name"), "a group that is absent and forbidden is absent")
	allow("nodes, pods")
	points = awaitSource(t, limited, "kubernetes", "unavailable", "resourcequotas")
	points.Want(t, 3, allocated, byType, "cpu")
	points.WantNone(t, "headroom.queue.limit")
	allow("nodes, pods, resourcequotas")
	awaitSource(t, limited, "kubernetes", "ok", "").Want(t, 6, "headroom.queue.limit")

	t.Log("the API server stops answering, and its connections stay open")
	c.SignalAPIServer(syscall.SIGSTOP)
	sink.Fresh(t)
	sink.Await(t, "the figures to end", func(p metricstest.Points) bool { return !p.Has(capacity) })
	c.SignalAPIServer(syscall.SIGCONT)
	c.deletePod("a/one")
	awaitCPUs(t, sink, allocated, 2)
}

// A watch from a version that the new etcd has not reached would be silent.
func TestARestore(t *testing.T) {
	c := startCluster(t)
	c.Create(kubetest.Node("before", "p", "cpu: '8', memory: 8Gi", ""))
	_, sink := harness.Scrape(t, "kubernetes", "collection_interval: 300ms\nkubeconfig: "+c.Kubeconfig, harness.Options{})
	awaitCPUs(t, sink, capacity, 8)
	c.Wipe()
	c.Create(kubetest.Node("after", "p", "cpu: '3', memory: 8Gi", ""))
	awaitCPUs(t, sink, capacity, 3)
}
