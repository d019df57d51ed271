// Package systemd knows the cgroups of systemd's units.
package systemd

import (
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
)

// New returns the platform. If on, it makes a container of each service that holds no other container.
func New(on bool) platform.Platform {
	return platform.Platform{
		Runtime: "systemd", ReusesIDs: true, IsService: true,
		Match: func(p platform.Place) (platform.Identity, bool) {
			// systemd puts "_" before a name that could clash with a kernel file, such as cpu.service.
			// Services below a service belong to a user's own manager, and their names repeat from user to user.
			return platform.Identity{ID: strings.TrimPrefix(p.Name, "_")}, on && strings.HasSuffix(p.Name, ".service") && !strings.Contains(p.Parent+"/", ".service/")
		},
		Yields:    func(_, _ *platform.Identity) bool { return true },
		PathNames: func(id *platform.Identity) platform.Names { return platform.Names{Container: id.ID} },
	}
}

// IsHostsOwn recognises the groups that systemd makes on any host.
func IsHostsOwn(path string) bool {
	return IsPrivate(path) || strings.HasSuffix(path, ".slice") || path == "/init.scope"
}

// IsPrivate recognises a service's or a user's groups.
func IsPrivate(path string) bool {
	return strings.Contains(path, ".service/") || strings.HasSuffix(path, ".service") || strings.HasPrefix(path, "/user.slice/")
}
