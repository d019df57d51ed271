//go:build kubernetes

package kubernetes

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestRandomWork(t *testing.T) {
	t.Logf("seed %d", *seed)
	w := &work{cluster: startCluster(t, "web", "research", "'2024'"), r: rand.New(rand.NewPCG(*seed, 0)), nodes: map[string]pool{}, pods: map[string]podFacts{}}
	w.Create("{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: heavy}, handler: heavy, overhead: {podFixed: {cpu: 250m, memory: 120Mi}}}")
	killScheduler := w.startScheduler()
	byPool, byNode := w.collect(w.withScheduler()), w.collect("partition_labels: ["+hostname+"]")
	reached := map[string]bool{}
	agree := func() metricstest.Points {
		t.Helper()
		w.agree(byNode, func(node string) string { return node }, func(podFacts) string { return "*" })
		points, want := w.agree(byPool, func(node string) string { return w.nodes[node].name }, func(f podFacts) string { return cmp.Or(f.selects.name, "*") })
		for f := range want {
			reached[f.Metric+" "+f.Of] = true
		}
		return points
	}
	probe := func(points metricstest.Points) {
		t.Helper()
		for _, p := range pools {
			if w.hasNodesOf(p) {
				w.wantLargestFree(points, p.name, p.selector())
			}
		}
	}

	w.addNodes(slices.Concat(pools, pools)...)
	w.addPods(45)
	probe(agree())
	for round := range 4 {
		w.stir(12)
		w.loseNode(round)
		switch round {
		case 1: // the collectors miss what happens while they wait to try again
			w.KillAPIServer()
			for _, sink := range []*harness.Sink{byPool, byNode} {
				require.False(t, awaitSource(t, sink, "kubernetes", "failing", "cannot be read").Has(capacity))
			}
			w.StartAPIServer()
		case 2:
			killScheduler()
			killScheduler = w.startScheduler()
		}
		w.addNodes(pick(w.r, pools...))
		w.addPods(20)
		if points := agree(); round == 3 {
			probe(points)
		}
	}
	for _, figure := range []string{"cluster.allocated gpu", "cluster.unavailable cpu", "queue.pending cpu", "queue.waiting "} {
		require.True(t, reached[figure], "the work did not reach %s", figure)
	}
	require.Greater(t, w.byKubectl, 20)
}

// During a resize, neither the spec nor what the scheduler publishes says what it holds. So it is asked with pods.
func TestResizedPods(t *testing.T) {
	c := startCluster(t, "a")
	c.startScheduler()
	sink := c.collect("")
	status := func(list, cpus string) string {
		return list + ": [{name: c, image: none, imageID: '', ready: true, restartCount: 0, resources: {requests: {cpu: '" + cpus + "'}}, allocatedResources: {cpu: '" + cpus + "'}}]"
	}
	two, main := "["+kubetest.Container("c", "cpu: '2'")+"]", "["+kubetest.Container("main", "cpu: '1'")+"]"
	cases := []struct {
		name, spec, status string
		holds              float64
	}{
		{"growing", "containers: " + two, status("containerStatuses", "1"), 2},
		{"shrinking", "containers: " + two, status("containerStatuses", "3"), 3},
		{"infeasible", "containers: " + two, status("containerStatuses", "1") + `, conditions: [{type: PodResizePending, status: "True", reason: Infeasible}]`, 1},
		{"sidecar", "containers: " + main + ", initContainers: [" + kubetest.Container("c", "cpu: '2'", "restartPolicy: Always") + "]", status("initContainerStatuses", "4"), 5},
		{"init", "containers: " + main + ", initContainers: " + two, status("initContainerStatuses", "4"), 2},
		{"unstarted", "containers: " + two, "containerStatuses: [{name: c, image: none, imageID: '', ready: false, restartCount: 0, allocatedResources: {cpu: '3'}}]", 2},
	}
	for _, pod := range cases {
		c.Create(kubetest.Node(pod.name, pod.name, "cpu: '8', memory: 8Gi", ""), kubetest.PodOf("a/"+pod.name, "nodeName: "+pod.name+", "+pod.spec, ""))
		c.patchStatus("pod", "a/"+pod.name, pod.status)
	}
	points := awaitCPUs(t, sink, allocated, 15)
	for _, pod := range cases {
		points.Want(t, pod.holds, allocated, byPartition, pod.name, byType, "cpu")
		c.wantLargestFree(points, pod.name, kubetest.PoolLabel+": "+pod.name)
	}
}

func TestQuotasAndAges(t *testing.T) {
	c := startCluster(t, "a")
	c.StartControllers("resourcequota")
	sink := c.collect("")
	c.Create(
		kubetest.Quota("a/wide", "requests.cpu: '10', limits.cpu: '5', requests.nvidia.com/gpu: '4', requests.storage: 1Gi, pods: '9'"),
		kubetest.Quota("a/narrow", "cpu: 3500m"), kubetest.Quota("a/scoped", "cpu: '1'", "scopes: [Terminating]"),
	)
	admitted := func(name, cpus string, spec string) bool {
		return c.TryCreate(kubetest.PodOf("a/"+name, "containers: [{name: c, image: none, resources: {limits: {cpu: "+cpus+"}}}], "+spec, "")) == nil
	}
	c.Kubectl("wait", "--for=jsonpath={.status.used}", "resourcequota", "--all", "-n", "a", "--timeout=90s")
	harness.Eventually(t, "the first pod to be admitted", func() bool { return admitted("gated", "3500m", "schedulingGates: [{name: g}]") })
	require.False(t, admitted("more", "1m", ""), "the API server's limit is 3.5 CPUs too")
	require.Equal(t, table{{"queue.limit", "*", "a", "cpu"}: 3.5, {"queue.limit", "*", "a", "gpu"}: 4}, tableOf(sink.Fresh(t)))

	time.Sleep(2 * time.Second) // so that its creation is told from its ungating
	ungated := time.Now()
	c.Kubectl("patch", "pod", "gated", "-n", "a", "--type=json", "-p", `[{"op":"remove","path":"/spec/schedulingGates"}]`)
	age := awaitCPUs(t, sink, "headroom.queue.pending", 3.5).One(t, "headroom.queue.waiting.age", byQueue, "a")
	require.WithinRange(t, age.Time.Add(-time.Duration(age.Value*float64(time.Second))), ungated, age.Time)
}
