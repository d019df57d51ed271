// Package systemd knows the cgroups of systemd's units.
package systemd

import (
	"path"
	"strings"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// New returns the platform. If on, it makes a container of each service that holds no other container.
func New(on bool) platform.Platform {
	return platform.Platform{
		Runtime: "systemd", ReusesIDs: true, IsService: true, Persists: true,
		Match: func(p platform.Place) (platform.Identity, bool) {
			// systemd puts "_" before a name that could clash with a kernel file, such as cpu.service.
			// Services below a service belong to a user's own manager, and their names repeat from user to user.
			return platform.Identity{ID: strings.TrimPrefix(p.Name, "_")}, on && strings.HasSuffix(p.Name, ".service") && !strings.Contains(p.Parent+"/", ".service/")
		},
		Yields:    func(_, _ *platform.Identity) bool { return true },
		PathNames: func(id *platform.Identity) platform.Names { return platform.Names{Container: id.ID} },
	}
}

// IsPrivate recognises a service's or a user's groups.
func IsPrivate(path string) bool {
	return strings.Contains(path, ".service/") || strings.HasSuffix(path, ".service") || strings.HasPrefix(path, "/user.slice/")
}

// IsOrdinary recognises the groups that systemd makes on any host. What a service makes below its own is not one of them.
func IsOrdinary(g *cgroup.Group) bool {
	switch path.Ext(g.Name) {
	case ".service", ".mount", ".socket", ".swap":
		return true
	case ".slice": // systemd runs nothing in a slice itself, but older PBS does
		return len(g.Children) > 0
	case ".scope":
		return g.Name == "init.scope" || strings.HasPrefix(g.Name, "session-")
	}
	return false
}
