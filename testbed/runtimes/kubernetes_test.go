//go:build runtimes

package runtimes

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const containerdConf = `
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "` + image + `"
disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
`

// The kubelet runs alone, on static pods. The collector uses its TLS port, and the test its read-only one.
const (
	kubeletURL  = "http://127.0.0.1:10255"
	kubeletConf = `
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
staticPodPath: /etc/kubernetes/pods
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
address: 127.0.0.1
readOnlyPort: 10255
makeIPTablesUtilChains: false
runtimeRequestTimeout: 5m
`
	kubeletEndpoint    = `{endpoint: "https://127.0.0.1:10250", tls: {ca_file: ROOT/var/lib/kubelet/pki/kubelet.crt, server_name_override: node1}}`
	kubernetesSettings = `
partition_file: ROOT/etc/node-pool
labels: {include: [app]}
kubernetes:
  kubelet: ` + kubeletEndpoint + `
  pod_resources_socket: ROOT/var/lib/kubelet/pod-resources/kubelet.sock
`
)

// pod is a static pod. Its sandbox has the pod's limits.
type pod struct {
	name, qos, resources string
	limits               amounts
	containers           []podContainer
}

type podContainer struct {
	name, script, resources string
	limits, granted         amounts
	// grantedPlain is what the cgroup alone gives away on v2.
	grantedPlain amounts
}

func testPods() []pod {
	db, pooled := amounts{"cpu": 0.25, "memory": 128 * mib}, amounts{"cpu": 0.4, "memory": 96 * mib}
	member := func(name string) podContainer {
		return podContainer{name, idle, "{}", pooled, amounts{"cpu": 0.2, "memory": 48 * mib, "gpu": 0}, amounts{"cpu": 0.2, "memory": 48 * mib}}
	}
	return []pod{
		{"burstable", "Burstable", "null", nil, []podContainer{
			{"app", idle, "{requests: {cpu: 250m, memory: 32Mi}, limits: {cpu: 300m, memory: 96Mi, nvidia.com/gpu.shared: 1}}",
				amounts{"cpu": 0.3, "memory": 96 * mib}, amounts{"cpu": 0.25, "memory": 32 * mib, "gpu": 0.5}, nil},
			{"sidecar", idle, "{requests: {cpu: 100m}, limits: {nvidia.com/gpu.shared: 1}}", nil, amounts{"cpu": 0.1, "memory": 0, "gpu": 0.5}, nil},
		}},
		{"besteffort", "BestEffort", "null", nil, []podContainer{
			{"job", idle, "{}", nil, amounts{"cpu": 0, "memory": 0, "gpu": 0}, amounts{"cpu": 0, "memory": 0}},
		}},
		{"pooled", "Guaranteed", "{requests: {cpu: 400m, memory: 96Mi}, limits: {cpu: 400m, memory: 96Mi}}", pooled, []podContainer{member("left"), member("right")}},
		// The busy one starts last, so as not to slow the others.
		{"guaranteed", "Guaranteed", "null", db, []podContainer{
			{"db", burn, "{limits: {cpu: 250m, memory: 128Mi, nvidia.com/gpu: 2}}", db, amounts{"cpu": 0.25, "memory": 128 * mib, "gpu": 2}, db},
		}},
	}
}

func (p pod) manifest() string {
	manifest := fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, namespace: prod, labels: {app: shop, secret: x}}\n"+
		"spec:\n  hostNetwork: true\n  terminationGracePeriodSeconds: 0\n  resources: %s\n  containers:\n", p.name, p.resources)
	for _, c := range p.containers {
		// Kubernetes reads $$ as $.
		manifest += fmt.Sprintf("  - {name: %s, image: %q, imagePullPolicy: Never, command: [sh, -c, %q], resources: %s}\n",
			c.name, image, strings.ReplaceAll(c.script, "$$", c.name), c.resources)
	}
	return manifest
}

func startKubelet(t *testing.T, containerdConf, kubeletConf string, flags ...string) {
	writeFile(t, "/etc/containerd/config.toml", containerdConf)
	writeFile(t, "/etc/kubernetes/kubelet.yaml", kubeletConf)
	// A container's first process ignores SIGTERM.
	atEnd(t, `systemctl stop kubelet; systemctl kill -s KILL kubepods.slice || true; systemctl stop kubepods.slice containerd
		rm -rf /etc/containerd/config.toml /etc/kubernetes /var/lib/kubelet /var/log/{containers,pods}`, "kubelet")
	sh(t, `systemctl start containerd
		mkdir -p /tmp/archive /etc/kubernetes/pods; cd /tmp/archive; cp `+imageTar+` layer.tar
		echo '{"architecture":"amd64","os":"linux","config":{"Cmd":["/bin/sleep","9999"]},
			"rootfs":{"type":"layers","diff_ids":["sha256:'$(sha256sum layer.tar | cut -c1-64)'"]}}' >config.json
		echo '[{"Config":"config.json","RepoTags":["'$IMAGE'"],"Layers":["layer.tar"]}]' >manifest.json
		tar -c * | ctr -n k8s.io images import -
		systemd-run -q --collect -u kubelet kubelet --config /etc/kubernetes/kubelet.yaml --node-ip 192.0.2.1 `+strings.Join(flags, " "))
	until(t, "the kubelet", succeeds("test -S /var/lib/kubelet/device-plugins/kubelet.sock"))
}

// runningPod holds the ids that the kubelet and containerd gave a pod.
type runningPod struct {
	uid, sandbox string
	containers   map[string]string
}

func startPod(t *testing.T, p pod) runningPod {
	return startManifest(t, p.name, p.manifest(), len(p.containers))
}

func startManifest(t *testing.T, name, manifest string, containers int) runningPod {
	// The kubelet ignores a file whose name starts with a dot, so it never reads half a manifest.
	writeFile(t, "/etc/kubernetes/pods/.new", manifest)
	harness.Must(t, os.Rename("/etc/kubernetes/pods/.new", "/etc/kubernetes/pods/"+name+".yaml"))
	r := runningPod{containers: map[string]string{}}
	until(t, "pod "+name, func() bool {
		var list struct {
			Items []struct {
				Metadata struct{ Name, UID string }
				Status   struct {
					ContainerStatuses []struct{ Name, ContainerID string }
				}
			}
		}
		harness.Must(t, json.Unmarshal([]byte(harness.Get(kubeletURL+"/pods")), &list))
		for _, item := range list.Items {
			for _, status := range item.Status.ContainerStatuses {
				if id, ok := strings.CutPrefix(status.ContainerID, "containerd://"); ok && item.Metadata.Name == name+"-node1" {
					r.uid, r.containers[status.Name] = item.Metadata.UID, id
				}
			}
		}
		return len(r.containers) == containers
	})
	r.sandbox = sh(t, `ctr -n k8s.io containers ls -q 'labels."io.cri-containerd.kind"==sandbox,labels."io.kubernetes.pod.uid"==`+r.uid+`'`)
	return r
}

func TestKubernetes(t *testing.T) {
	startKubelet(t, containerdConf, kubeletConf)
	offerDevices(t, "nvidia.com/gpu", "GPU-a", "GPU-b", "GPU-c")
	offerDevices(t, "nvidia.com/gpu.shared", "GPU-d::0", "GPU-d::1", "GPU-d::2", "GPU-d::3")
	writeFile(t, "/etc/node-pool", "gpu-pool\n")
	collectors := []*collector{
		onHost(t, strings.ReplaceAll(kubernetesSettings, "ROOT", "")),
		inContainer(t, strings.ReplaceAll(kubernetesSettings, "ROOT", "/hostfs"), ""),
	}

	want := state{map[string]workload{}, amounts{"gpu-pool cpu": 1, "gpu-pool memory": 256 * mib, "gpu-pool gpu": 3}}
	plain := state{map[string]workload{}, amounts{"default cpu": 0.65, "default memory": 224 * mib}}
	var db string
	for _, p := range testPods() {
		r := startPod(t, p)
		names := func(more ...string) attrs {
			a := attrs{"k8s.pod.name": p.name + "-node1", "k8s.namespace.name": "prod", "k8s.pod.uid": r.uid, "headroom.k8s.qos_class": p.qos, byPartition: "default"}
			for i := 0; i < len(more); i += 2 {
				a[more[i]] = more[i+1]
			}
			return a
		}
		want.containers[r.sandbox] = workload{
			names("headroom.container.sandbox", "true", byPartition, "gpu-pool", "container.label.app", "shop", "k8s.pod.label.app", "shop"), p.limits, amounts{"cpu": 0, "memory": 0, "gpu": 0},
		}
		plain.containers[r.sandbox] = workload{names("headroom.container.sandbox", "true"), p.limits, amounts{"cpu": 0, "memory": 0}}
		for _, c := range p.containers {
			want.containers[r.containers[c.name]] = workload{
				names("k8s.container.name", c.name, "container.name", c.name, "container.image.name", image, byTags, imageTags, byPartition, "gpu-pool", "container.label.app", "shop", "k8s.pod.label.app", "shop"),
				c.limits, c.granted,
			}
			plain.containers[r.containers[c.name]] = workload{names("k8s.container.name", c.name, "container.name", c.name), c.limits, c.grantedPlain}
			if c.name == "db" {
				db = r.containers[c.name]
			}
		}
	}
	for _, c := range collectors {
		c.expect(t, want)
		c.expectOneSeries(t, want)
	}

	// The kubelet does not read a sample at the very moment that it stamps it.
	const slack = 3 * time.Second
	settled := time.Now().Add(slack)
	var seconds, bytes float64
	var at time.Time
	until(t, "the kubelet's own figures", func() bool {
		metrics := harness.Get(kubeletURL + "/metrics/resource")
		bytes, _ = kubeletSample(metrics, "container_memory_working_set_bytes")
		seconds, at = kubeletSample(metrics, "container_cpu_usage_seconds_total")
		return at.After(settled)
	})
	for _, c := range collectors {
		c.expectCPUTime(t, db, seconds, at.Add(-slack), at.Add(slack))
		c.expectWorkingSet(t, db, bytes)
	}
	unprivileged(t).expect(t, plain)

	// A pod whose container keeps failing holds its request and its GPU while it waits to restart.
	crashing := startPod(t, pod{name: "crashing", resources: "null", containers: []podContainer{
		{name: "worker", script: "exit 1", resources: "{requests: {cpu: 500m, memory: 64Mi}, limits: {nvidia.com/gpu: 1}}"},
	}})
	want.allocated = amounts{"gpu-pool cpu": 1.5, "gpu-pool memory": 320 * mib, "gpu-pool gpu": 4}
	for _, c := range collectors {
		until(t, "a batch with the grant on the pod itself", func() bool {
			return c.expect(t, want).Select("headroom.container.allocated", byID, "pod"+crashing.uid, byType, "gpu").Sum() == 1
		})
	}
}

// kubeletSample returns container db's sample of a metric, or zeros.
func kubeletSample(metrics, name string) (value float64, at time.Time) {
	m := regexp.MustCompile(name + `\{container="db".*\} (\S+) (\d+)`).FindStringSubmatch(metrics)
	if m == nil {
		return 0, time.Time{}
	}
	value, _ = strconv.ParseFloat(m[1], 64)
	milliseconds, _ := strconv.ParseInt(m[2], 10, 64)
	return value, time.UnixMilli(milliseconds)
}
