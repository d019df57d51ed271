package kubernetesreceiver

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// Each test is a fault that was reported of another program, on github.com.
// Three more, about watches, are in internal/platform/kubernetes/kubeapi, where time is made up.

// kubernetes/kube-state-metrics#440
func TestReportCompletedJobsOverfillANode(t *testing.T) {
	ended := func(key, phase string) string {
		return kubetest.PodOf(key, "nodeName: n, containers: ["+container("c", "cpu: 6")+"]", "phase: "+phase)
	}
	r := newRig(t, plain, ended("a/done", "Succeeded"), ended("a/failed", "Failed"), ended("a/job", "Running"))
	want(t, r.scrape(), allocated, figures{"p cpu": 6})
	r.Put(ended("a/job", "Succeeded"))
	r.untilCPUs(allocated, 0).Want(t, 8, largestFree, byType, "cpu")
}

// kubernetes/kube-state-metrics#1095
func TestReportSumsMissInitContainersAndMixInWaitingPods(t *testing.T) {
	inits := "initContainers: [" + container("i", "cpu: 3, memory: 1Gi") + ", " + container("j", "cpu: 2") + "]"
	points := of(t, plain, pod("a/bound", "n", "cpu: 1, memory: 2Gi", inits), pod("a/waits", "", "cpu: 4"))
	want(t, points, allocated, figures{"p cpu": 3, "p memory": 2 * gib})
	want(t, points, pending, figures{"* a cpu": 4})
}

// kubernetes-sigs/headlamp#7679
func TestReportSidecarsAreMissing(t *testing.T) {
	sidecar, plainInit := container("s", "cpu: 500m", "restartPolicy: Always"), container("i", "cpu: 2")
	want(t, of(t, plain,
		pod("alone/p", "n", "cpu: 1", "initContainers: ["+sidecar+"]"),
		pod("before/p", "n", "cpu: 1", "initContainers: ["+sidecar+", "+plainInit+"]"),
		pod("after/p", "n", "cpu: 1", "initContainers: ["+plainInit+", "+sidecar+"]"),
	), held, figures{"p alone cpu": 1.5, "p before cpu": 2.5, "p after cpu": 2})
}

// kubernetes/kubectl#1815
func TestReportPodLevelRequestsFillANodeThatLooksFree(t *testing.T) {
	points := of(t, plain, pod("a/p", "n", "memory: 1Gi", "resources: {requests: {cpu: 7750m}}", "overhead: {cpu: 250m}"))
	want(t, points, allocated, figures{"p cpu": 8, "p memory": gib})
	points.Want(t, 0, largestFree, byType, "cpu")
}

// openeverest/openeverest#3047
func TestReportMemoryInThousandthsIsNaN(t *testing.T) {
	want(t, of(t, plain, pod("a/p", "n", "memory: 644245094400m")), allocated, figures{"p memory": 644_245_095})
}

// kubernetes-sigs/kubernetes-mixin#770
func TestReportCordonedNodesPassForSpareRoom(t *testing.T) {
	points := of(t, plain, kubetest.Cordoned(node("c", "p", "cpu: 64", "")), pod("a/p", "c", "cpu: 4"), pod("a/q", "n", "cpu: 7")).Select("", byType, "cpu")
	require.Equal(t, figures{
		"cluster.capacity p cpu": 12, "cluster.allocated p cpu": 11, "cluster.unavailable p cpu": 60, "cluster.largest_free p cpu": 1, "queue.allocated p a cpu": 11,
	}, kubetest.Figures(points))
}

// opencost/opencost#2862
func TestReportTheReplicasLabelSkewsAGPUNode(t *testing.T) {
	for _, replicas := range []string{"0", "1", "4"} {
		offered := map[string]string{"0": "1", "1": "1", "4": "4"}[replicas]
		of(t, node("n", "p", "nvidia.com/gpu: "+offered, "nvidia.com/gpu.count: '1', nvidia.com/gpu.replicas: '"+replicas+"'")).Want(t, 1, capacity, byType, "gpu")
	}
}

// kubernetes/kube-state-metrics#694
func TestReportDeletedPodsAreServedAfterAnOutage(t *testing.T) {
	r := newRig(t, plain, pod("a/old", "n", "cpu: 5"), kubetest.Quota("a/q", "cpu: 9"))
	want(t, r.scrape(), allocated, figures{"p cpu": 5})
	r.Fault("*", kubetest.Refuse(http.StatusServiceUnavailable))
	r.Cut(false)
	require.Empty(t, kubetest.Figures(r.untilDown("cannot be read")))
	r.Delete("pods", "a/old")
	r.Put(pod("b/new", "n", "cpu: 2"))
	r.Expire()
	r.Fault("*", nil)
	want(t, r.untilSource("kubernetes", "ok", ""), held, figures{"p b cpu": 2})
}

// open-telemetry/opentelemetry-collector-contrib#26120
func TestReportARotatedTokenIsRefusedUntilARestart(t *testing.T) {
	r := newRig(t, plain)
	r.Write("token", "first\r\n")
	r.SetUser("{tokenFile: token}")
	r.acceptOnly("first")
	r.scrape()
	r.until(func(metricstest.Points) bool { return r.Requests("watch pods") > 0 }) // or it might be on its way with the old token
	r.Write("token", "second")
	r.acceptOnly("second")
	r.Put(pod("a/p", "n", "cpu: 1"))
	r.untilCPUs(allocated, 1)
	require.Equal(t, 1, r.Requests("list pods"), "it took no new list")
}

// open-telemetry/opentelemetry-collector-contrib#16820
func TestReportOneMissingResourceStopsTheCollector(t *testing.T) {
	for code, remedy := range map[int]string{http.StatusNotFound: "does not serve", http.StatusForbidden: "resourcequotas"} {
		r := newRig(t, plain, pod("a/p", "n", "cpu: 1"), kubetest.Quota("a/q", "cpu: 9"))
		r.Fault("resourcequotas", kubetest.Refuse(code))
		points := r.untilSource("kubernetes", "unavailable", remedy)
		want(t, points, held, figures{"p a cpu": 1})
		points.WantNone(t, limit)
		r.Fault("resourcequotas", nil)
		r.untilCPUs(limit, 9)
	}
}
