package kubernetesreceiver

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

func createdAgo(object string, d time.Duration) string {
	return kubetest.WithMetadata(object, fmt.Sprintf("creationTimestamp: %q", time.Now().Add(-d).Format(time.RFC3339)))
}

func TestThePoolThatAWaitingPodSelects(t *testing.T) {
	affinity := func(terms ...string) string {
		return "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{" + strings.Join(terms, "}, {") + "}]}}}"
	}
	term := func(operator, values string) string {
		return "matchExpressions: [{key: zone, operator: Exists}, {key: " + kubetest.PoolLabel + ", operator: " + operator + ", values: [" + values + "]}]"
	}
	named := func(name string) string {
		return "matchFields: [{key: metadata.name, operator: In, values: [" + name + "]}]"
	}
	objects := []string{plain, node("m", "q", "cpu: 1", "agentpool: alias, karpenter.sh/nodepool: both"), node("o", "r", "cpu: 1", "karpenter.sh/nodepool: both")}
	wanted := figures{}
	for i, tc := range [][2]string{
		{"", "*"},
		{"nodeSelector: {disk: ssd}", "*"},
		{"nodeSelector: {" + kubetest.PoolLabel + ": p}", "p"},
		{"nodeSelector: {karpenter.sh/nodepool: scaled-to-zero}", "scaled-to-zero"},
		{"nodeSelector: {agentpool: alias}", "q"},
		{"nodeSelector: {karpenter.sh/nodepool: both}", "*"},
		{affinity(term("In", "p")), "p"},
		{affinity(term("In", "p"), "", term("In", "p, p")), "p"},
		{affinity(term("In", "p, q")), "*"},
		{affinity(term("In", "p"), term("In", "q")), "*"},
		{affinity(term("In", "p"), term("Exists", "")), "*"},
		{affinity(term("NotIn", "p")), "*"},
		{strings.Replace(affinity(term("In", "p")), "required", "preferred", 1), "*"},
		{affinity(named("m")), "q"},
		{affinity(named("absent")), "*"},
	} {
		objects = append(objects, pod(fmt.Sprintf("case%d/p", i), "", "cpu: 1", tc[0]))
		wanted[fmt.Sprintf("%s case%d cpu", tc[1], i)] = 1
	}
	points := of(t, objects...)
	want(t, points, pending, wanted)
	require.Equal(t, []string{"p", "q", "r"}, points.Select(capacity).Distinct(byPartition))
	points.WantNone(t, held, byPartition, "*")
}

func TestWhatWaitsAndForHowLong(t *testing.T) {
	tried := func(key, reason string) string {
		return kubetest.PodOf(key, "containers: ["+container("c", "cpu: 100m")+"]", fmt.Sprintf(`conditions: [{type: PodScheduled, status: "False", reason: %q}]`, reason))
	}
	points := of(t, plain,
		createdAgo(tried("a/old", "Unschedulable"), time.Hour), createdAgo(tried("a/young", "Unschedulable"), time.Minute),
		tried("a/untried", "SchedulingGated"), tried("a/odd", "0/3 nodes are <b>available"),
		createdAgo(pod("a/gated", "", "cpu: 9", "schedulingGates: [{name: g}]"), 9*time.Hour),
		kubetest.WithMetadata(pod("a/leaving", "", "cpu: 9"), "deletionTimestamp: '2026-01-01T00:00:00Z'"),
		kubetest.WithMetadata(pod("a/terminating", "n", "cpu: 2"), "deletionTimestamp: '2026-01-01T00:00:00Z'"),
		createdAgo(pod("ahead/p", "", "cpu: 1"), -time.Hour),
	)
	want(t, points, waiting, figures{"* a Unschedulable": 2, "* a": 1, "* a _OTHER": 1, "* ahead": 1})
	want(t, points, pending, figures{"* a cpu": 0.4, "* ahead cpu": 1})
	want(t, points, held, figures{"p a cpu": 2})
	points.WantNear(t, 3600, 600, age, byQueue, "a")
	points.Want(t, 0, age, byQueue, "ahead")
}

func TestAPodsAgeStartsWhenItIsUngated(t *testing.T) {
	ungated := createdAgo(pod("a/p", "", "cpu: 1"), 5*time.Hour)
	r := newRig(t, strings.Replace(ungated, "spec: {", "spec: {schedulingGates: [{name: g}], ", 1))
	r.scrape().WantNone(t, waiting)
	r.Put(ungated)
	r.untilCPUs(pending, 1).WantNear(t, 0, 600, age)

	r.Fault("watch pods", kubetest.Refuse(503))
	r.Cut(true)
	r.untilSource("kubernetes", "failing", "")
	r.Fault("watch pods", nil)
	r.untilCPUs(pending, 1).WantNear(t, 0, 600, age) // a new list does not lose it

	r.Put(createdAgo(pod("a/p", "", "cpu: 2"), time.Hour)) // another pod of that name
	r.untilCPUs(pending, 2).WantNear(t, 3600, 600, age)
}

func TestDemandEndsWithOneZero(t *testing.T) {
	r := newRig(t, plain, pod("a/p", "", "cpu: 1"), pod("b/p", "", "cpu: 1, example.com/fpga: 1"), kubetest.Quota("b/q", "cpu: 4"))
	r.scrape()
	r.Put(pod("a/p", "n", "cpu: 1"))
	r.untilCPUs(allocated, 1).Want(t, 0, pending, byQueue, "a", byPartition, "*", byType, "cpu")
	r.Delete("pods", "b/p")
	points := r.untilCPUs(pending, 0)
	points.Want(t, 0, waiting, byQueue, "b")
	points.Want(t, 0, pending, byType, "example.com/fpga")
	points = r.scrape()
	points.WantNone(t, pending)
	points.Want(t, 0, waiting, byQueue, "a")
	points.WantNone(t, "", byType, "example.com/fpga")
	points.WantNone(t, "", byQueue, "a", byPartition, "*")
}

func TestTheLeastQuotaWithNoScopeIsTheLimit(t *testing.T) {
	quota := kubetest.Quota
	points := of(t, plain,
		quota("a/one", "requests.cpu: 10, cpu: 8, memory: 4Gi, limits.memory: 1Gi, requests.nvidia.com/gpu: 4, requests.amd.com/gpu: 2"),
		quota("a/two", "requests.cpu: 7500m, requests.memory: 8Gi, requests.nvidia.com/gpu: 3, hugepages-2Mi: 2Mi, requests.ephemeral-storage: 1k", "scopeSelector: {}"),
		quota("a/scoped", "cpu: 1", "scopes: [Terminating]"), quota("a/selected", "cpu: 1", "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: Exists}]}"),
		quota("b/counts", "pods: 5, count/jobs.batch: 1, requests.storage: 1Gi, gold.storageclass.storage.k8s.io/requests.storage: 1Gi, limits.nvidia.com/gpu: 1, nvidia.com/gpu: 1"),
		quota("c/none", "requests.cpu: 0"),
	)
	want(t, points, limit, figures{"* a cpu": 7.5, "* a memory": 4 * gib, "* a gpu": 5, "* a hugepages-2Mi": 2 << 20, "* a ephemeral-storage": 1000})
	points.WantNone(t, "", byQueue, "b")
	points.Want(t, 0, limit, byQueue, "c")
}

func TestOneUserCannotCrowdOutTheOthers(t *testing.T) {
	objects := []string{node("n", "p", "cpu: 1, z.example.com/real: 1", ""), pod("z/p", "", "cpu: 1"), pod("a/real", "", "z.example.com/real: 1")}
	for i := range 200 {
		objects = append(objects, kubetest.PodOf(fmt.Sprint("a/p", i), "containers: ["+container("c", fmt.Sprintf("example.com/r%d: 1", i))+"]",
			fmt.Sprintf(`conditions: [{type: PodScheduled, status: "False", reason: R%d}]`, i)))
	}
	points := newRig(t, objects...).start("max_series: 120").scrape()
	require.Len(t, points.Select(pending, byQueue, "a"), 64)
	require.Len(t, points.Select(waiting, byQueue, "a"), 17)
	require.InDelta(t, 201, points.Select(waiting, byQueue, "a").Sum(), 0)
	points.Want(t, 1, pending, byType, "z.example.com/real")
	points.Want(t, 1, pending, byQueue, "z", byType, "cpu")
}
