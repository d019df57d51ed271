// Package docker knows Docker's cgroups, its files and its Engine API.
package docker

import (
	"slices"
	"strings"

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

// Client is a platform that starts its containers through Docker, and marks them with a label.
type Client struct {
	platform.Platform
	Label string
}

// labelReader picks from a container's labels.
type labelReader struct {
	rules   platform.LabelRules
	clients []Client
}

func (l labelReader) facts(name, image string, labels map[string]string) *platform.Facts {
	f := &platform.Facts{Names: l.rules.Pick(labels)}
	f.Container, f.Image = strings.TrimPrefix(name, "/"), image
	for _, c := range l.clients {
		if labels[c.Label] != "" {
			f.StartedBy = c.Runtime
		}
	}
	return f
}

// New returns the platform. Its sources also serve its clients.
func New(host platform.Host, cfg Config, clients ...Client) platform.Platform {
	client := func(runtime platform.Runtime) int {
		return slices.IndexFunc(clients, func(c Client) bool { return c.Runtime == runtime })
	}
	covers := func(id *platform.Identity) bool { return id.Runtime == Runtime || client(id.Runtime) >= 0 }
	p := platform.Platform{
		Runtime: Runtime,
		Match: func(p platform.Place) (platform.Identity, bool) {
			return platform.Identity{ID: p.OCIID}, p.IsOCI("", "docker")
		},
		// A bare id that holds its containers' grant is a Podman pod.
		Yields: func(outer, inner *platform.Identity) bool {
			return platform.HoldsPods(outer, inner) || inner.Holder == outer.Path
		},
		Claim: func(id *platform.Identity, cg *platform.Cgroup, f *platform.Facts) platform.Claim {
			if i := client(f.StartedBy); i >= 0 {
				return clients[i].Claim(id, cg, f)
			}
			return platform.ClaimByLimits(id, cg, f)
		},
		Sources: slices.Concat(
			[]platform.Source{{Name: "docker_files", Remedy: platform.RepairFile, Covers: covers, Judges: true, Batch: 256, Ask: dockerFiles{host.Files, cfg.DataRoot, labelReader{host.Labels, clients}}.ask}},
			EngineSources(cfg.Socket, host.Labels, platform.Source{
				Name: "docker", Covers: covers, Remedy: "check that Docker listens on docker.socket, and that the collector is in the socket's group",
			}, clients...)),
	}
	if cfg.Socket == "" {
		p.NamelessRemedy = "set docker.socket, or let the collector read docker.data_root"
	}
	return p
}
