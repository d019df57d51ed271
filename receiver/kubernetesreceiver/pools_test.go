package kubernetesreceiver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

func TestEachProvidersPools(t *testing.T) {
	labelled := func(name, labels string) string { return node(name, "", "cpu: 1", labels) }
	objects := []string{
		labelled("a", "cloud.google.com/gke-nodepool: gke"), labelled("b", "eks.amazonaws.com/nodegroup: eks, alpha.eksctl.io/nodegroup-name: other"),
		labelled("c", "kubernetes.azure.com/agentpool: aks"), labelled("d", "karpenter.sh/nodepool: karpenter, eks.amazonaws.com/nodegroup: ''"),
		labelled("e", "alpha.eksctl.io/nodegroup-name: eksctl"), labelled("f", "agentpool: aks"), labelled("g", "rack: '7'"),
	}
	for settings, pools := range map[string]figures{
		"":                                       {"gke cpu": 1, "eks cpu": 1, "aks cpu": 2, "karpenter cpu": 1, "eksctl cpu": 1, "default cpu": 1},
		"partition_labels: [rack, ' agentpool']": {"7 cpu": 1, "aks cpu": 1, "default cpu": 5},
		"partition_labels: []":                   {"default cpu": 7},
	} {
		want(t, newRig(t, objects...).start(settings).scrape(), capacity, pools)
	}
}

func TestNodesThatTakeNoWork(t *testing.T) {
	sized := func(name, more string) string { return node(name, "p", "cpu: 8"+more, "") }
	points := of(t,
		sized("open", ""), pod("a/0", "open", "cpu: 7900m"), sized("full", ", pods: 1"), pod("a/1", "full", "cpu: 100m"),
		sized("over", ""), pod("a/2", "over", "cpu: 9"), kubetest.Cordoned(sized("cordoned", "")),
		kubetest.Cordoned(kubetest.WithReady(sized("down", ""), "False")), kubetest.WithReady(sized("silent", ""), "Unknown"), pod("a/3", "silent", "cpu: 3"),
		"{kind: Node, metadata: {name: new}}", pod("a/4", "gone", "cpu: 50"),
	)
	want(t, points, "headroom.cluster.nodes", figures{"p ready": 3, "p cordoned": 1, "p not_ready": 1, "p unknown": 1, "default unknown": 1})
	want(t, points, capacity, figures{"p cpu": 27})
	want(t, points, unavailable, figures{"p cpu": 21})
	want(t, points, allocated, figures{"p cpu": 20})
	want(t, points, held, figures{"p a cpu": 20})
	want(t, points, largestFree, figures{"p cpu": 0.1})
}

func TestOtherResourceTypes(t *testing.T) {
	points := of(t, node("cpus", "q", "cpu: 1", ""),
		node("n", "p", "ephemeral-storage: 1Gi, hugepages-1Gi: 2Gi, hugepages-2Mi: 0, example.com/fpga: 2, attachable-volumes-aws-ebs: 39, amd.com/gpu: 1", ""),
		pod("a/p", "n", "example.com/fpga: 1, example.com/gone: 1"))
	want(t, points, capacity, figures{"q cpu": 1, "p ephemeral-storage": gib, "p hugepages-1Gi": 2 * gib, "p example.com/fpga": 2, "p gpu": 1})
	want(t, points, allocated, figures{"p example.com/fpga": 1, "p example.com/gone": 1})
	points.Want(t, 0, allocated, byPartition, "p", byType, "hugepages-1Gi")
	require.Equal(t, []string{"cpu", "gpu", "memory"}, points.Select(capacity, byPartition, "q").Distinct(byType))
}

// The labels are those of NVIDIA's feature discovery, AMD's node labeller and GKE. Each node has a pod that holds one of what it offers.
func TestGPUsAreWholeCards(t *testing.T) {
	const gfd, gke = "nvidia.com/gpu.", "cloud.google.com/gke-"
	for _, tc := range []struct {
		offers, labels, kind string
		capacity, allocated  float64
	}{
		{"nvidia.com/gpu: 8", "", "gpu", 8, 1},
		{"nvidia.com/gpu: 8", "nvidia.com/mig.strategy: single, " + gfd + "product: NVIDIA-A100, " + gfd + "replicas: many", "gpu", 8, 1},
		{"nvidia.com/gpu: 6", gfd + "replicas: '3', " + gfd + "count: '2', " + gfd + "product: Tesla-T4-SHARED", "gpu", 2, 0.333333333},
		{"nvidia.com/gpu: 2", gfd + "replicas: '4', " + gfd + "count: '2'", "gpu", 2, 1}, // the plugin has yet to restart
		{"nvidia.com/gpu: 8", gfd + "product: Tesla-T4-SHARED", "nvidia.com/gpu.shared", 8, 1},
		{"nvidia.com/gpu.shared: 8, nvidia.com/gpu: 0", gfd + "replicas: '4'", "gpu", 2, 0.25},
		{"nvidia.com/gpu.shared: 8", "", "nvidia.com/gpu.shared", 8, 1},
		{"nvidia.com/gpu: 1, nvidia.com/gpu.shared: 4", gfd + "replicas: '4'", "gpu", 2, 1},
		{"nvidia.com/gpu: 56", gfd + "product: A100-SXM4-40GB-MIG-1g.5gb, " + gfd + "count: '56', " + gfd + "replicas: '1'", "nvidia.com/mig-1g.5gb", 56, 1},
		{"nvidia.com/gpu: 14", gfd + "product: A100-MIG-1g.5gb-SHARED, " + gfd + "count: '7', " + gfd + "replicas: '2'", "nvidia.com/mig-1g.5gb", 7, 0.5},
		{"nvidia.com/mig-3g.20gb: 2", gfd + "replicas: '4'", "nvidia.com/mig-3g.20gb", 2, 1},
		{"nvidia.com/mig-3g.20gb: 8", "nvidia.com/mig-3g.20gb.replicas: '4'", "nvidia.com/mig-3g.20gb", 2, 0.25},
		{"nvidia.com/gpu: 8", gke + "max-shared-clients-per-gpu: '8', " + gke + "gpu-sharing-strategy: time-sharing", "gpu", 1, 0.125},
		{"nvidia.com/gpu: 7", gke + "gpu-partition-size: 1g.5gb", "nvidia.com/mig-1g.5gb", 7, 1},
		{"amd.com/gpu: 8", "amd.com/compute-memory-partition: spx_nps1", "gpu", 8, 1},
		{"amd.com/spx_nps1: 8", "", "gpu", 8, 1},
		{"amd.com/gpu: 64", "amd.com/compute-memory-partition: cpx_nps4", "amd.com/cpx_nps4", 64, 1},
		{"amd.com/cpx_nps4: 64", "", "amd.com/cpx_nps4", 64, 1},
	} {
		t.Run(tc.offers+" "+tc.labels, func(t *testing.T) {
			one := strings.Split(tc.offers, ":")[0] + ": 1"
			points := of(t, node("n", "p", tc.offers, tc.labels), pod("a/bound", "n", one), pod("a/waits", "", one))
			want(t, points, capacity, figures{"p " + tc.kind: tc.capacity})
			want(t, points, allocated, figures{"p " + tc.kind: tc.allocated})
			want(t, points, held, figures{"p a " + tc.kind: tc.allocated})
			want(t, points, pending, figures{"* a " + tc.kind: tc.allocated})
		})
	}
}

func TestAnUnhealthyCardsReplicasAreStillReplicas(t *testing.T) {
	n := node("n", "p", "nvidia.com/gpu: 2", "nvidia.com/gpu.count: '2', nvidia.com/gpu.replicas: '2'")
	want(t, of(t, strings.Replace(n, "capacity: {nvidia.com/gpu: 2", "capacity: {nvidia.com/gpu: 4", 1)), capacity, figures{"p gpu": 1})
}

func TestReplicasStayReplicasWhenTheDevicePluginGoes(t *testing.T) {
	for labels, holds := range map[string]figures{
		"nvidia.com/gpu.replicas: '4'": {"p gpu": 2}, "nvidia.com/gpu.product: A100-MIG-1g.5gb": {"p nvidia.com/mig-1g.5gb": 8},
	} {
		want(t, of(t, node("n", "p", "nvidia.com/gpu: 0", labels), pod("a/p", "n", "nvidia.com/gpu: 8")), allocated, holds)
	}
}

func TestOnlyTheAutoscalersTaintsCloseANode(t *testing.T) {
	tainted := func(name, key string) string {
		return strings.Replace(node(name, "p", "cpu: 1", ""), "spec: {}", "spec: {taints: [{key: "+key+", effect: NoSchedule}]}", 1)
	}
	points := of(t, tainted("a", "nvidia.com/gpu"), tainted("b", "karpenter.sh/disrupted"), tainted("c", "ToBeDeletedByClusterAutoscaler"))
	want(t, points, "headroom.cluster.nodes", figures{"p ready": 1, "p cordoned": 2})
}

func TestWhereNodesDifferARequestIsTheMostItCouldGet(t *testing.T) {
	sliced := func(name, pool string, replicas int) string {
		return node(name, pool, fmt.Sprint("nvidia.com/gpu: ", replicas), fmt.Sprintf("nvidia.com/gpu.replicas: '%d'", replicas))
	}
	mig := func(name, pool, profile string) string {
		return node(name, pool, "nvidia.com/gpu: 2", "nvidia.com/gpu.product: A100-MIG-"+profile)
	}
	objects := []string{sliced("a", "sliced", 4), sliced("b", "sliced", 2), sliced("c", "whole", 1), mig("d", "whole", "1g.5gb"), mig("e", "mig", "1g.5gb"), mig("f", "mig", "3g.20gb")}
	for _, pool := range []string{"sliced", "whole", "mig", "''"} {
		objects = append(objects, pod("a/for"+pool, "", "nvidia.com/gpu: 1", "nodeSelector: {"+kubetest.PoolLabel+": "+pool+"}"))
	}
	want(t, of(t, objects...), pending, figures{"sliced a gpu": 0.5, "whole a gpu": 1, "mig a nvidia.com/gpu": 1, "* a gpu": 1})
}

// Two containers swap their CPUs. Up to 1.36 each holds the larger of its two amounts.
func TestTheRuleForResizesFollowsTheRelease(t *testing.T) {
	swapping := kubetest.PodOf("a/p", "nodeName: n, containers: ["+container("x", "cpu: 1")+", "+container("y", "cpu: 3")+"]",
		"containerStatuses: ["+container("x", "cpu: 3")+", "+container("y", "cpu: 1")+"]")
	for version, cpus := range map[string]float64{`{"minor":"36"}`: 6, `{"minor":"37+"}`: 4, "hidden": 6} {
		r := newRig(t, plain, swapping)
		r.Fault("version", kubetest.Reply(version))
		want(t, r.scrape(), allocated, figures{"p cpu": cpus})
	}
}

func TestAQuantityThatCannotBeReadSpoilsOnlyItsOwnSums(t *testing.T) {
	r := newRig(t, plain, pod("a/odd", "n", "cpu: '1e999', memory: 1Gi"), pod("b/fine", "n", "cpu: 1"), pod("c/vast", "", "memory: 5Ei"))
	points := r.untilSource("kubernetes", "failing", "log names it")
	require.ErrorContains(t, r.err, `pods "a/odd": resource "cpu": "1e999" is not a quantity`)
	want(t, points, held, figures{"p a memory": gib, "p b cpu": 1})
	want(t, points, pending, figures{"* c memory": 5 << 60})
	points.WantNone(t, allocated, byType, "cpu")
	points.WantNone(t, largestFree, byType, "cpu")
	r.Delete("pods", "a/odd")
	r.untilSource("kubernetes", "ok", "").Want(t, 1, allocated, byType, "cpu")
}
