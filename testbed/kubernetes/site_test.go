//go:build kubernetes

package kubernetes

import (
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestOneConfigMapNamesTheCluster(t *testing.T) {
	c := startCluster(t)
	c.Create(kubetest.Node("a", "pool", "cpu: '4', memory: 16Gi", ""))
	c.Kubectl(strings.Fields(strings.Split(harness.Block(t, "docs/deployment.md", "sh", "headroom-site"), "\n")[0])[1:]...)
	gateway := c.runPod("deployment/headroom-gateway", nil)
	env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "http://" + gateway.HTTPAddr, "KUBELET_ENDPOINT": "https://" + harness.FreeAddr(t), "NODE_NAME": "a"}
	c.runPod("deployment/headroom-cluster", env, "--set=receivers.kubernetes.collection_interval=1s")
	c.runPod("daemonset/headroom-node", env, "--set=receivers.headroom.root_path="+recording.MadeUp(t, 4).Root, "--set=receivers.headroom.collection_interval=1s")
	awaitText(t, "http://"+gateway.PrometheusAddr+"/metrics",
		`headroom_node_capacity\{headroom_cluster_name="prod-eu"`, `headroom_cluster_capacity\{headroom_cluster_name="prod-eu"`)
}

func TestOneConfigMapHasTheNodesSendOnlySums(t *testing.T) {
	c, host := startCluster(t), recording.MadeUp(t, 4)
	c.Create(kubetest.Node("a", "pool", "cpu: '4', memory: 16Gi", ""))
	c.Kubectl(strings.Fields("-n headroom create configmap headroom-site --from-literal=sums_only=true")...)
	host.SetGroup("docker/"+recording.ID(1), 1, 4096)
	env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": "", "KUBELET_ENDPOINT": "https://" + harness.FreeAddr(t), "NODE_NAME": "a"}
	node := c.runPod("daemonset/headroom-node", env, "--set=receivers.headroom.root_path="+host.Root)
	awaitText(t, "http://"+node.PrometheusAddr+"/metrics", `headroom_node_used\{.*"memory".*\} 4096`)
	if strings.Contains(node.Prometheus(), "container_id") {
		t.Error("a container has series of its own")
	}
}
