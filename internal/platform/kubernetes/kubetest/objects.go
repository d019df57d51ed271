package kubetest

import (
	"fmt"
	"strings"
)

// PoolLabel is one of the labels that name a pool by default.
const PoolLabel = "cloud.google.com/gke-nodepool"

// Node is a ready node with room for 110 pods. The last two arguments are the insides of YAML flow mappings.
func Node(name, pool, allocatable, labels string) string {
	if pool != "" {
		labels = strings.TrimSuffix(PoolLabel+": "+pool+", "+labels, ", ")
	}
	if !strings.Contains(allocatable, "pods:") {
		allocatable += ", pods: '110'"
	}
	return fmt.Sprintf(`{apiVersion: v1, kind: Node, metadata: {name: %q, labels: {%s}}, spec: {}, status: {capacity: {%[3]s}, allocatable: {%[3]s}, conditions: [{type: Ready, status: "True"}]}}`,
		name, labels, allocatable)
}

// Cordoned changes a Node.
func Cordoned(node string) string {
	return strings.Replace(node, "spec: {}", "spec: {unschedulable: true}", 1)
}

// WithReady gives a Node's condition another status.
func WithReady(node, status string) string { return strings.Replace(node, `"True"`, `"`+status+`"`, 1) }

// Container has these requests, the inside of a flow mapping, and any more fields.
func Container(name, requests string, more ...string) string {
	return fmt.Sprintf("{name: %s, image: none, resources: {requests: {%s}}, %s}", name, requests, strings.Join(more, ", "))
}

// PodOf is the pod NAMESPACE/NAME with this spec and status, the insides of flow mappings.
func PodOf(key, spec, status string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: %q, name: %q}, spec: {%s}, status: {%s}}`, namespace, name, spec, status)
}

// Pod has one container. It waits if node is empty. more are further fields of its spec.
func Pod(key, node, requests string, more ...string) string {
	return PodOf(key, fmt.Sprintf("nodeName: %q, containers: [%s], %s", node, Container("main", requests), strings.Join(more, ", ")), "")
}

// WithMetadata adds fields to an object's metadata.
func WithMetadata(object, fields string) string {
	return strings.Replace(object, "metadata: {", "metadata: {"+fields+", ", 1)
}

// Quota is the ResourceQuota NAMESPACE/NAME. more are further fields of its spec.
func Quota(key, hard string, more ...string) string {
	namespace, name, _ := strings.Cut(key, "/")
	return fmt.Sprintf(`{apiVersion: v1, kind: ResourceQuota, metadata: {namespace: %q, name: %q}, spec: {hard: {%s}, %s}}`, namespace, name, hard, strings.Join(more, ", "))
}
