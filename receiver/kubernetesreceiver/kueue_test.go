package kubernetesreceiver

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

func TestWhatKueuesControllerWrote(t *testing.T) {
	r := newRig(t, node("n", "on-demand", "cpu: 16", ""), pod("vision/p", "n", "cpu: 5"))
	r.scrape().WantNone(t, "", byScheduler, "kueue")
	r.Fault("kueue.x-k8s.io", kubetest.Refuse(http.StatusNotFound))
	r.PutRecorded(kubetest.KueueRecording)
	r.Fault("kueue.x-k8s.io", nil)
	points := r.untilSource("kueue", "ok", "")
	kubetest.WantKueue(t, points)
	want(t, points.Select("", byScheduler, "kubernetes"), held, figures{"on-demand vision cpu": 5})
	require.Equal(t, []string{"test"}, points.Distinct("headroom.cluster.name"))

	r.Fault("*", kubetest.Refuse(http.StatusBadGateway))
	r.Cut(true)
	require.Empty(t, kubetest.Figures(r.untilSource("kueue", "failing", "cannot be read").Select("", byScheduler, "kueue")))
}

func TestKueueWithoutSomeRights(t *testing.T) {
	r := newRig(t)
	r.PutRecorded(kubetest.KueueRecording).Fault("workloads", kubetest.Refuse(http.StatusForbidden))
	points := r.untilSource("kueue", "unavailable", "allow list and watch")
	points.Want(t, 1.5, "headroom.queue.used_capacity", byQueue, "vision", byPartition, "on-demand")
	want(t, points, waiting, figures{"* strict": 2, "* vision": 1})
	points.WantNone(t, pending)

	r = newRig(t, plain)
	r.PutRecorded(kubetest.KueueRecording).Fault("clusterqueues", kubetest.Refuse(http.StatusForbidden))
	points = r.untilSource("kueue", "unavailable", "allow list and watch")
	require.Len(t, points.Select("", byScheduler, "kueue"), 1)
	points.Want(t, 8, capacity, byType, "cpu")
}

func clusterQueue(spec, quotas string) string {
	return "{kind: ClusterQueue, metadata: {name: q}, spec: {resourceGroups: [{flavors: [{name: f, resources: [" + quotas + "]}]}], " + spec + "}}"
}

func TestAnOldKueueAndAQueueWithNoStatus(t *testing.T) {
	r := newRig(t, node("n", "p", "nvidia.com/gpu: 8", "nvidia.com/gpu.replicas: '4'"),
		clusterQueue("cohort: c", "{name: cpu, nominalQuota: 4, borrowingLimit: 500m}, {name: nvidia.com/gpu, nominalQuota: 8}"))
	r.Fault("kueue.x-k8s.io", kubetest.Reply(`{"versions":[{"version":"v1alpha1"},{"version":"v1beta1"}],"preferredVersion":{"version":"v1alpha1"}}`))
	r.Fault("clusterqueues", func(w http.ResponseWriter, req *http.Request) {
		if strings.Contains(req.URL.Path, "/v1beta1/") {
			r.Answer(w, req)
		}
	})
	points := r.scrape().Select("", byScheduler, "kueue")
	require.Equal(t, figures{"queue.guaranteed f q cpu": 4, "queue.guaranteed f q gpu": 2, "queue.limit f q cpu": 4.5}, kubetest.Figures(points))
	points.WantNone(t, held)
	points.WantNone(t, "headroom.queue.used_capacity")
	points.Want(t, 0, waiting)
}

func TestWhichWorkloadsWait(t *testing.T) {
	workload := func(name, queue string, count int, status string) string {
		return createdAgo(fmt.Sprintf("{kind: Workload, metadata: {namespace: a, name: %s}, spec: {queueName: %s, podSets: [{name: s, count: %d, template: {spec: {containers: [%s]}}}]}, status: {%s}}",
			name, queue, count, container("c", "cpu: 1"), status), 9*time.Hour)
	}
	condition := func(kind, status, reason string) string {
		return fmt.Sprintf("conditions: [{type: %s, status: %q, reason: %s, lastTransitionTime: %q}]", kind, status, reason, time.Now().Add(-time.Hour).Format(time.RFC3339))
	}
	onHold := workload("held", "open", 100, condition("QuotaReserved", "False", "OnHold"))
	r := newRig(t, clusterQueue("", "{name: cpu, nominalQuota: 1}, {name: pods, nominalQuota: 9}"),
		"{kind: LocalQueue, metadata: {namespace: a, name: open}, spec: {clusterQueue: q, stopPolicy: None}}",
		"{kind: LocalQueue, metadata: {namespace: a, name: stopped}, spec: {clusterQueue: q, stopPolicy: Hold}}",
		"{kind: LocalQueue, metadata: {namespace: b, name: elsewhere}, spec: {clusterQueue: q}}",
		workload("evicted", "open", 5, condition("Requeued", "True", "Preempted")+", reclaimablePods: [{name: s, count: 2}]"),
		onHold, workload("gated", "open", 100, condition("QuotaReserved", "False", "AdmissionGated")),
		workload("finished", "open", 100, condition("Finished", "True", "Failed")), workload("a", "stopped", 100, ""), workload("b", "elsewhere", 100, ""),
	)
	points := r.scrape()
	want(t, points, pending, figures{"* q cpu": 3, "* q pods": 3})
	points.WantNear(t, 3600, 600, age)
	// Kueue's own sum has been through its LimitRanges and transformations.
	r.Put(workload("evicted", "open", 5, "resourceRequests: [{name: s, resources: {cpu: 7}}]"))
	r.until(func(p metricstest.Points) bool { return p.Select(pending, byType, "cpu").Sum() == 7 }).WantNear(t, 9*3600, 600, age)

	r.Put(workload("evicted", "open", 5, condition("Requeued", "False", "PodsReadyTimeout")))
	r.untilCPUs(pending, 5).WantNone(t, age) // it is backing off
	r.Put(strings.Replace(onHold, "OnHold", "Pending", 1))
	r.untilCPUs(pending, 105).WantNear(t, 0, 600, age)
}
