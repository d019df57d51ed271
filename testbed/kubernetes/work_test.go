//go:build kubernetes

package kubernetes

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
)

// pool is a kind of node. Each has another provider's label.
type pool struct {
	name, label string
	// gpu is the resource of its GPUs, of which perCard make one card.
	gpu     string
	perCard float64
}

var (
	pools = []pool{
		{"general", "cloud.google.com/gke-nodepool", "", 1},
		{"train", "eks.amazonaws.com/nodegroup", "nvidia.com/gpu", 1},
		{"sliced", "karpenter.sh/nodepool", "nvidia.com/gpu", 4},
		{"instinct", "kubernetes.azure.com/agentpool", "amd.com/gpu", 1},
		{"default", "example.com/no-pool", "", 1},
	}
	namespaces = []string{"web", "research", "2024"}
)

func (p pool) selector() string { return p.label + ": " + p.name }

// work is what the test has asked of a cluster.
type work struct {
	*cluster
	r      *rand.Rand
	serial int
	nodes  map[string]pool
	pods   map[string]podFacts // by NAMESPACE/NAME
	// byKubectl counts the nodes that were checked against kubectl alone.
	byKubectl int
}

type podFacts struct {
	// selects is the zero pool if it selects none.
	selects pool
	gated   bool
	// misdescribed says that kubectl's sum differs from the scheduler's: for a pod-level request, or a part of a byte.
	misdescribed bool
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (w *work) name(prefix string) string {
	w.serial++
	return fmt.Sprint(prefix, w.serial)
}

func (w *work) addNodes(of ...pool) {
	var objects []string
	for _, p := range of {
		name := w.name("node")
		has := fmt.Sprintf("cpu: %dm, memory: %dKi, ephemeral-storage: 50Gi, hugepages-2Mi: '0', pods: '%d'",
			3000+w.r.IntN(9000), 12<<20+w.r.IntN(20<<20), pick(w.r, 2, 110, 110, 110))
		if p.gpu != "" {
			has += fmt.Sprintf(", %s: '%v'", p.gpu, 2*p.perCard)
		}
		w.nodes[name] = p
		objects = append(objects, kubetest.Node(name, "", has, fmt.Sprintf("%s, %s: %s, nvidia.com/gpu.replicas: '%v'", p.selector(), hostname, name, p.perCard)))
	}
	w.Create(objects...)
}

func (w *work) addPods(n int) {
	var objects []string
	for range n {
		key := pick(w.r, namespaces...) + "/" + w.name("pod")
		var object string
		object, w.pods[key] = w.randomPod(key)
		objects = append(objects, object)
	}
	w.Create(objects...)
}

func (w *work) randomPod(key string) (object string, f podFacts) {
	r := w.r
	oneIn := func(n int) bool { return r.IntN(n) == 0 }
	container := func(more ...string) string {
		memory := pick(r, "64Mi", "1Gi", "500M", "1e8", "1.5Gi", "128974848")
		if oneIn(30) {
			memory, f.misdescribed = "644245094400m", true
		}
		// A limit with no request is one.
		text := kubetest.Container(w.name("c"), fmt.Sprintf("cpu: %dm, memory: '%s'", r.IntN(900), memory), more...)
		return strings.Replace(text, "requests", pick(r, "requests", "requests", "limits"), 1)
	}
	var containers, inits, spec []string
	for range 1 + r.IntN(2) {
		containers = append(containers, container())
	}
	for range r.IntN(4) {
		inits = append(inits, container(pick(r, "", "restartPolicy: Always")))
	}
	if !oneIn(3) {
		f.selects = pick(r, pools[:4]...)
		spec = append(spec, pick(r, "nodeSelector: {"+f.selects.selector()+"}", fmt.Sprintf(
			"affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: %s, operator: In, values: [%s]}]}]}}}",
			f.selects.label, f.selects.name)))
	}
	switch {
	case f.selects.gpu != "" && oneIn(2):
		containers = append(containers, "{name: gpu, image: none, resources: {limits: {"+f.selects.gpu+": 1}}}")
	case oneIn(6):
		containers = append(containers, kubetest.Container("scratch", "ephemeral-storage: 3Gi"))
	case oneIn(5):
		spec = append(spec, "runtimeClassName: heavy")
	case oneIn(8):
		spec, f.misdescribed = append(spec, "resources: {requests: {cpu: 4600m}}"), true
	case oneIn(4):
		containers = append(containers, kubetest.Container("huge", "cpu: '64'"))
	}
	if f.gated = oneIn(10); f.gated {
		spec = append(spec, "schedulingGates: [{name: example.com/gate}]")
	} else if oneIn(20) {
		spec = append(spec, "schedulerName: absent")
	}
	spec = append(spec, "containers: ["+strings.Join(containers, ", ")+"]", "initContainers: ["+strings.Join(inits, ", ")+"]")
	return kubetest.PodOf(key, strings.Join(spec, ", "), ""), f
}

// stir finishes, deletes and ungates some pods.
func (w *work) stir(n int) {
	bound := w.boundPods()
	for range n {
		key := pick(w.r, slices.Sorted(maps.Keys(w.pods))...)
		namespace, name, _ := strings.Cut(key, "/")
		switch f := w.pods[key]; {
		case f.gated:
			w.Kubectl("patch", "pod", name, "-n", namespace, "--type=json", "-p", `[{"op":"remove","path":"/spec/schedulingGates"}]`)
			f.gated = false
			w.pods[key] = f
		case !bound[key] || w.r.IntN(3) == 0:
			w.deletePod(key)
			delete(w.pods, key)
		case w.r.IntN(3) == 0: // with no kubelet it stays, terminating
			w.Kubectl("delete", "pod", name, "-n", namespace, "--wait=false")
		default:
			w.patchStatus("pod", key, "phase: "+pick(w.r, "Succeeded", "Failed"))
			delete(w.pods, key)
		}
	}
}

func (w *work) boundPods() map[string]bool {
	bound := map[string]bool{}
	for key := range strings.FieldsSeq(w.Kubectl("get", "pods", "-A", "--field-selector=spec.nodeName!=", "-o", "jsonpath={range .items[*]}{.metadata.namespace}/{.metadata.name} {end}")) {
		bound[key] = true
	}
	return bound
}

// loseNode takes a node out of service in one of four ways. The node controller would add the taints.
func (w *work) loseNode(how int) {
	switch node := pick(w.r, slices.Sorted(maps.Keys(w.nodes))...); how % 4 {
	case 0:
		w.Kubectl("cordon", node)
	case 1, 2:
		w.Kubectl("taint", "--overwrite", "node", node, "node.kubernetes.io/not-ready=:NoSchedule")
		w.patchStatus("node", node, `conditions: [{type: Ready, status: "`+[]string{"False", "Unknown"}[how%2]+`"}]`)
	case 3: // its pods stay, bound to nothing
		w.Kubectl("delete", "node", node)
		delete(w.nodes, node)
	}
}
