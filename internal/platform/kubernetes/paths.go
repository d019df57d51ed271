package kubernetes

import (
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
	id, ok := podAt(p.Parent)
	id.ID = p.OCIID
	return id, ok
}

// podAt tells which pod the cgroup at a path is.
func podAt(path string) (platform.Identity, bool) {
	pod := podSliceName.FindStringSubmatch(path)
	if pod != nil {
		pod[2] = strings.ReplaceAll(pod[2], "_", "-")
	} else if pod = podDirPath.FindStringSubmatch(path); pod == nil {
		return platform.Identity{}, false
	}
	return podIdentity(pod[2], map[string]string{"": guaranteed, "burstable": burstable, "besteffort": bestEffort}[pod[1]]), true
}

func podIdentity(uid, qos string) platform.Identity {
	return platform.Identity{Runtime: Runtime, Holder: "pod" + uid, PodUID: uid, QoS: qos}
}
