package harness

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

// StartKubernetesCluster runs builtin:kubernetes on a stand-in API server. It has what Kueue and kube-scheduler were
// recorded to say, and one pool, ml: a node of 16 CPUs of which 14 are allocated, and another that is cordoned.
func StartKubernetesCluster(t testing.TB, env ...string) *Collector {
	t.Helper()
	const has = "cpu: 16, memory: 16Gi, nvidia.com/gpu: 4, ephemeral-storage: 100Gi"
	server := kubetest.New(t).PutRecorded(kubetest.KueueRecording).Put(
		kubetest.Node("c", "ml", has, ""), kubetest.Cordoned(kubetest.Node("d", "ml", has, "")),
		kubetest.Pod("vision/train", "c", "cpu: 12, memory: 12Gi, nvidia.com/gpu: 2"), kubetest.Pod("web/shop", "c", "cpu: 2, memory: 1Gi"),
		kubetest.WithMetadata(kubetest.Pod("vision/next", "", "cpu: 8, nvidia.com/gpu: 2", "nodeSelector: {"+kubetest.PoolLabel+": ml}"), "creationTimestamp: '2020-01-01T00:00:00Z'"),
		kubetest.Pod("vision/any", "", "cpu: 4"), kubetest.Quota("vision/q", "requests.cpu: 24, requests.nvidia.com/gpu: 4"),
	)
	server.Fault("metrics", kubetest.Reply(kubetest.Recorded(t, "scheduler-leader.txt")))
	l := kubetest.Listen(t, server)
	c := Start(t, Options{Env: append(env, "KUBECONFIG="+l.Kubeconfig), Args: []string{
		"--config=builtin:kubernetes", "--set=receivers.kubernetes.collection_interval=1s", "--set=receivers.kubernetes.scheduler.endpoint=" + l.URL,
	}})
	c.WaitReady(t)
	return c
}
