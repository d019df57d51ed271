// Package lxc knows the cgroups of LXC.
package lxc

import (
	"path"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

// New returns the platform.
func New() platform.Platform {
	return platform.Platform{
		Runtime: "lxc", Match: match, Yields: platform.HoldsPods, ReusesIDs: true,
		IsMonitor: func(name string) bool { return strings.HasPrefix(name, "lxc.monitor") || name == "lxc.pivot" },
		PathNames: func(id *platform.Identity) platform.Names { return platform.Names{Container: id.ID} },
	}
}

func match(p platform.Place) (platform.Identity, bool) {
	name, ok := strings.CutPrefix(p.Name, "lxc.payload.")
	parent := path.Base(p.Parent)
	return platform.Identity{ID: name}, ok || parent == "lxc" || parent == "lxc.payload"
}
