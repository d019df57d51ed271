// Package docker knows Docker's cgroups, its files and its Engine API.
package docker

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/platform"
)

// Runtime is also given to a bare 64-digit id under a parent that names no runtime.
const Runtime platform.Runtime = "docker"

// Config says how to reach Docker.
type Config struct {
	// DataRoot is the daemon's data-root on the host.
	DataRoot string
	Socket   string
}

// New returns the platform. Its sources also serve the runtimes that start their containers through Docker.
func New(host platform.Host, cfg Config, clients ...platform.Runtime) platform.Platform {
	covers := func(id *platform.Identity) bool { return id.Runtime == Runtime || slices.Contains(clients, id.Runtime) }
	p := platform.Platform{
		Runtime: Runtime,
		Match: func(p platform.Place) (platform.Identity, bool) {
			return platform.Identity{ID: p.OCIID}, p.IsOCI("", "docker")
		},
		// A bare id that holds its containers' grant is a Podman pod.
		Yields: func(outer, inner *platform.Identity) bool {
			return platform.HoldsPods(outer, inner) || inner.Holder == outer.Path
		},
		Claim: platform.ClaimByLimits,
		Sources: slices.Concat(
			[]platform.Source{{Name: "docker_files", Remedy: platform.RepairFile, Covers: covers, Judges: true, Batch: 256, Ask: dockerFiles{host.Files, cfg.DataRoot, host.Labels}.ask}},
			EngineSources(cfg.Socket, host.Labels, platform.Source{
				Name: "docker", Covers: covers, Remedy: "check that Docker listens on docker.socket, and that the collector is in the socket's group",
			})),
	}
	if cfg.Socket == "" {
		p.NamelessRemedy = "set docker.socket, or let the collector read docker.data_root"
	}
	return p
}
