package kubernetes

import (
	"path"
	"regexp"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

var (
	podSliceName = regexp.MustCompile(`kubepods(?:-(burstable|besteffort))?-pod([^-.]+)\.slice$`)
	podDirPath   = regexp.MustCompile(`/kubepods(?:/(burstable|besteffort))?/pod([^/]+)$`)
)

// The classes of a pod's quality of service.
const (
	guaranteed = "Guaranteed"
	burstable  = "Burstable"
	bestEffort = "BestEffort"
)

func match(p platform.Place) (platform.Identity, bool) {
	if !p.IsOCI("", "docker", "cri-containerd", "crio") {
		return platform.Identity{}, false
	}
	pod, ok := podAt(p.Parent)
	return platform.Identity{ID: p.OCIID, Holder: pod.ID, PodUID: pod.PodUID, QoS: pod.QoS}, ok
}

func matchPod(p platform.Place) (platform.Identity, bool) { return podAt(p.Path) }

// isKataOverhead recognises where Kata runs all of a pod but its vCPU threads, unless sandbox_cgroup_only is set.
func isKataOverhead(p platform.Place) bool {
	return p.OCIID != "" && strings.TrimSuffix(path.Base(p.Parent), ".slice") == "kata_overhead"
}

func isPool(p platform.Place) bool {
	return p.Name == "kubepods" || strings.HasSuffix(p.Name, "kubepods.slice")
}

// podAt tells which pod the cgroup at a path is.
func podAt(dir string) (platform.Identity, bool) {
	pod := podSliceName.FindStringSubmatch(dir)
	if pod != nil {
		pod[2] = strings.ReplaceAll(pod[2], "_", "-")
	} else if pod = podDirPath.FindStringSubmatch(dir); pod == nil {
		return platform.Identity{}, false
	}
	return podIdentity(pod[2], map[string]string{"": guaranteed, "burstable": burstable, "besteffort": bestEffort}[pod[1]]), true
}

func podIdentity(uid, qos string) platform.Identity {
	return platform.Identity{Runtime: Runtime, ID: "pod" + uid, IsHolder: true, PodUID: uid, QoS: qos}
}

var containerDir = regexp.MustCompile(`[0-9a-f]{64}[^/]*/|/lxc[^/]*/`)

// inAContainer recognises the pods of a node in a container, as with kind, whose kubelet may not be the one that is asked.
func inAContainer(podPath string) bool { return containerDir.MatchString(podPath) }
