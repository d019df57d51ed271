//go:build rollout

package rollout

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
	"github.com/otel-headroom/headroom/testbed/internal/kube"
)

const clusterObjects = `
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: nvidia}, handler: nvidia}
---
{apiVersion: v1, kind: Node, metadata: {name: plain, labels: {kubernetes.io/os: linux}}}
---
{apiVersion: v1, kind: Node, metadata: {name: windows, labels: {kubernetes.io/os: windows}}}
---
{apiVersion: v1, kind: Node, metadata: {name: gpu, labels: {kubernetes.io/os: linux, nvidia.com/gpu.present: "true"}},
  spec: {taints: [{key: nvidia.com/gpu, effect: NoSchedule}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: amd, labels: {kubernetes.io/os: linux, feature.node.kubernetes.io/amd-gpu: "true"}}}
---
{apiVersion: v1, kind: Node, metadata: {name: both,
  labels: {kubernetes.io/os: linux, nvidia.com/gpu.present: "true", feature.node.kubernetes.io/amd-gpu: "true"}}}
`

func TestManifests(t *testing.T) {
	cluster := kube.Start(t)
	cluster.StartControllers("daemonset,deployment,replicaset,serviceaccount")
	sh, program, kubectl := checkout(cluster.Env()...), kube.Tool(t, "kubectl"), cluster.Kubectl
	cluster.Create(clusterObjects)

	// The controllers make the pods, so these pass admission too. Each node must get one collector.
	expect := func(wantPods ...string) {
		const componentAndNode = `jsonpath={range .items[*]}{.metadata.labels.app\.kubernetes\.io/component}@{..matchFields[0].values[0]} {end}`
		slices.Sort(wantPods)
		var last []string
		harness.Eventually(t, "the pods "+strings.Join(wantPods, ", "), func() bool {
			if pods := slices.Sorted(strings.FieldsSeq(kubectl("get", "pods", "-o", componentAndNode))); !slices.Equal(pods, last) {
				last = pods
				t.Log(pods)
			}
			return slices.Equal(last, wantPods)
		})
	}
	apply := func(variant string) {
		kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", "deploy/kubernetes/"+variant)
	}
	apply("base")
	expect("gateway@", "cluster@", "node@gpu", "node@plain", "node@amd", "node@both")
	apply("gpu")
	expect("gateway@", "cluster@", "gpu-node@gpu", "node@plain", "node@amd", "gpu-node@both")
	apply("amd")
	expect("gateway@", "cluster@", "gpu-node@gpu", "node@plain", "amd-node@amd", "gpu-node@both")

	// The labels are those that NVIDIA's GPU Operator sets, through an upgrade of the driver and a change of MIG.
	for n, step := range []struct{ label, component string }{
		{"=true", "gpu-client"}, {"=paused-for-driver-upgrade", "node"}, {"=true", "gpu-client"}, {"=paused-for-mig-change", "node"},
		{"-", "gpu-node"}, {"=false", "node"}, {"=true", "gpu-client"},
	} {
		kubectl("label", "--overwrite", "node", "gpu", "both", "nvidia.com/gpu.deploy.client"+step.label)
		// With no scheduler, no pod is bound. When a node changes, the controller looks again only at those that are.
		kubectl("annotate", "--overwrite", "daemonsets", "--all", "step="+strconv.Itoa(n))
		expect("gateway@", "cluster@", step.component+"@gpu", "node@plain", "amd-node@amd", step.component+"@both")
	}

	t.Run("the pod that steps aside is one that the operator waits for", func(t *testing.T) {
		const selectorAndRuntime = `jsonpath={.items[0].spec.nodeSelector.nvidia\.com/gpu\.deploy\.client} {.items[0].spec.runtimeClassName}`
		if got := kubectl("get", "pods", "-l", "app.kubernetes.io/component=gpu-client", "-o", selectorAndRuntime); got != "true nvidia" {
			t.Errorf("its node selector and runtime are %q", got)
		}
	})

	t.Run("pods break the restricted standard only where they must", func(t *testing.T) {
		_, warnings, err := sh.try(program, "label", "--dry-run=server", "--overwrite", "namespace", "headroom", "pod-security.kubernetes.io/enforce=restricted")
		harness.Must(t, err)
		var got []string
		for _, m := range regexp.MustCompile(`Warning: (headroom-\S+)-\w+(?: \(and 1 other pod\))?: (.*)`).FindAllStringSubmatch(warnings, -1) {
			got = append(got, m[1]+": "+m[2])
		}
		slices.Sort(got)
		want := []string{
			"headroom-node-amd: privileged, allowPrivilegeEscalation != false, unrestricted capabilities, restricted volume types, runAsNonRoot != true, runAsUser=0",
			"headroom-node-gpu-client: host namespaces, restricted volume types, runAsNonRoot != true, runAsUser=0",
			"headroom-node: restricted volume types",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got %q, want %q, in:\n%s", got, want, warnings)
		}
	})
}
