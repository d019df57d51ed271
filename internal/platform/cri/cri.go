// Package cri knows the cgroups of containerd and CRI-O outside any pod.
package cri

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

// NewContainerd returns the platform of containerd's containers.
func NewContainerd() platform.Platform {
	return platform.Platform{Runtime: "containerd", Match: withPrefix("cri-containerd", "nerdctl"), Yields: platform.HoldsPods, Claim: platform.ClaimByLimits}
}

// NewCRIO returns the platform of CRI-O's containers.
func NewCRIO() platform.Platform {
	return platform.Platform{
		Runtime: "cri-o", Match: withPrefix("crio"), UsesCrun: true, Claim: platform.ClaimByLimits,
		IsMonitor: func(name string) bool { return strings.HasPrefix(name, "crio-conmon-") },
	}
}

func withPrefix(prefixes ...string) func(platform.Place) (platform.Identity, bool) {
	return func(p platform.Place) (platform.Identity, bool) {
		return platform.Identity{ID: p.OCIID}, p.IsOCI(prefixes...)
	}
}
