//go:build runtimes

package runtimes

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const (
	cniContainerdConf = containerdConf + `[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
conf_dir = "/etc/kubernetes/cni"
`
	cniConf = `{"cniVersion": "1.0.0", "name": "pods", "plugins": [
	{"type": "bridge", "bridge": "pods0", "ipam": {"type": "host-local", "subnet": "203.0.113.0/24"}}]}`
	kubeletCadvisor = "/metrics/cadvisor"
)

// startKubeletWithNetwork starts a kubelet whose pods each get a veth.
func startKubeletWithNetwork(t *testing.T, kubeletConf string, flags ...string) {
	writeFile(t, "/etc/kubernetes/cni/pods.conflist", cniConf)
	startKubelet(t, cniContainerdConf, kubeletConf, flags...)
}

// startNetworkedPod starts a pod with a network of its own, whose containers can run /payload/load on the scratch disks.
// It returns the host's end of its veth too.
func startNetworkedPod(t *testing.T, namespace, name string, containers ...podContainer) (r runningPod, veth string) {
	manifest := fmt.Sprintf("apiVersion: v1\nkind: Pod\nmetadata: {name: %s, namespace: %s}\nspec:\n  terminationGracePeriodSeconds: 0\n"+
		"  volumes: [{name: payload, hostPath: {path: /payload}}]\n  containers:\n", name, namespace)
	for _, c := range containers {
		manifest += fmt.Sprintf("  - {name: %s, image: %q, imagePullPolicy: Never, command: [sh, -c, %q], resources: %s,\n"+
			"     securityContext: {privileged: true}, volumeMounts: [{name: payload, mountPath: /payload}]}\n",
			c.name, image, strings.ReplaceAll(c.script, "$$", c.name), c.resources)
	}
	r = startManifest(t, name, manifest, len(containers))
	return r, hostEnd(t, sh(t, "ctr -n k8s.io tasks ls | awk '/^"+r.sandbox+"/ {print $2}'"))
}

// TestKubernetesTraffic has a pod whose three containers each send a known amount when they start.
func TestKubernetesTraffic(t *testing.T) {
	startKubeletWithNetwork(t, kubeletConf)
	collectors := []*collector{
		onHost(t, "kubernetes: {kubelet: "+strings.ReplaceAll(kubeletEndpoint, "ROOT", "")+"}"),
		// This one has only the logs' links, which never name a sandbox, so the sandbox's series wait for all of name_timeout.
		inContainer(t, "name_timeout: 30s", "--user 65534"),
	}
	sender := func(name string, frames int) podContainer {
		return podContainer{name: name, script: fmt.Sprintf("/payload/load -frames %d; exec sleep 9999", frames), resources: "{}"}
	}
	r, veth := startNetworkedPod(t, "prod", "trio", sender("first", 1000), sender("second", 200), sender("third", 40))
	sh(t, "/payload/load -frames 600 -frame-size 500 -link "+veth)

	const ownBytes = 4000 // ARP and IPv6, which the CNI plugin turns on
	expect := func(sent float64) {
		for _, c := range collectors {
			c.expectFigures(t, r.sandbox, func() (figures []figure) {
				theirs := scrape(t, kubeletURL+kubeletCadvisor).Select("", "pod", "trio-node1", "interface", "eth0")
				for direction, known := range (amounts{"transmit": sent, "receive": 600 * 500}) {
					figures = append(figures, figure{"container.network.io", []string{byDirection, direction}, known, known + ownBytes,
						amounts{"the kubelet": only(theirs.Select("container_network_" + direction + "_bytes_total"))}})
				}
				return figures
			})
		}
	}
	expect(1240 * 1000)
	sh(t, "ctr -n k8s.io tasks kill -s KILL "+r.containers["first"])
	until(t, "the first container's restart", func() bool {
		return slices.ContainsFunc(collectors[0].fresh(t).Select("container.cpu.time", "k8s.pod.uid", r.uid, "k8s.container.name", "first").Distinct(byID),
			func(id string) bool { return id != r.containers["first"] })
	})
	expect(2240 * 1000)

	// From its first point on, each batch has the pod's traffic once, on the sandbox, and counted from the same start.
	for _, c := range collectors {
		var seen []string
		for _, batch := range c.batches {
			var owners []string
			for _, p := range batch.Select("container.network.io", "k8s.pod.uid", r.uid, byDirection, "transmit") {
				owners = append(owners, fmt.Sprint(p.Attrs[byID], " since ", p.Start))
			}
			if len(owners) > 0 || len(seen) > 0 {
				seen = append(seen, strings.Join(owners, " and "))
			}
		}
		t.Logf("the collector %s has the pod's traffic in %d batches", c.name, len(seen))
		if seen = slices.Compact(seen); len(seen) != 1 || !strings.HasPrefix(seen[0], r.sandbox) {
			t.Errorf("its sandbox is %s, and the traffic's owners were, in turn: %q", r.sandbox, seen)
		}
	}
}
