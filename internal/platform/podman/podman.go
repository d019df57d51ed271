// Package podman knows Podman's cgroups, its stores and its monitors.
package podman

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/docker"
)

// New returns the platform. socket is the path of the API service's socket, or "".
func New(host platform.Host, socket string) platform.Platform {
	p := platform.Platform{
		Runtime: "podman", Match: match, Yields: platform.HoldsPods, UsesCrun: true,
		IsMonitor: func(name string) bool { return strings.Contains(name, "conmon") },
		IsSandbox: func(id *platform.Identity, n *platform.Names) bool { return id.Holder != "" && isInfra(n) },
		Claim:     platform.ClaimByLimits,
		Sources: slices.Concat(
			[]platform.Source{{Name: "podman_files", Remedy: platform.RepairFile, Ask: podmanFiles{host.Files}.ask}},
			docker.EngineSources(socket, host.Labels, platform.Source{
				Name: "podman", Remedy: "start Podman's API service, and check that the collector may open podman.socket",
			})),
	}
	if socket == "" {
		p.NamelessRemedy = "set podman.socket, or let the collector see the host's /proc"
	}
	return p
}

var (
	// A pod's cgroup under Podman's systemd and cgroupfs managers.
	podDir    = regexp.MustCompile(`^(?:.*libpod_pod_[0-9a-f]{64}\.slice|[0-9a-f]{64})$`)
	infraName = regexp.MustCompile(`^[0-9a-f]{12}-infra$`)
)

func match(p platform.Place) (platform.Identity, bool) {
	if !p.IsOCI("libpod", "libpod-payload") {
		return platform.Identity{}, p.IsOCI("") && path.Base(p.Parent) == "libpod_parent" // a pod, which must not pass for Docker's
	}
	id := platform.Identity{ID: p.OCIID}
	if podDir.MatchString(path.Base(p.Parent)) {
		id.Holder = p.Parent
	}
	return id, true
}

// isInfra goes by the name that Podman gives by default, or else the image, since anyone may end a name in -infra.
func isInfra(n *platform.Names) bool {
	return infraName.MatchString(n.Container) || strings.HasSuffix(n.Container, "-infra") && strings.Contains(n.Image, "pause")
}
