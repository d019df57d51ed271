// Package all lists the platforms. A new one is a folder beside this, and a line in New.
package all

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/cri"
	"github.com/otel-headroom/headroom/internal/platform/custom"
	"github.com/otel-headroom/headroom/internal/platform/docker"
	"github.com/otel-headroom/headroom/internal/platform/ecs"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/internal/platform/lxc"
	"github.com/otel-headroom/headroom/internal/platform/nomad"
	"github.com/otel-headroom/headroom/internal/platform/passwd"
	"github.com/otel-headroom/headroom/internal/platform/podman"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
	"github.com/otel-headroom/headroom/internal/platform/systemd"
	"github.com/otel-headroom/headroom/internal/platform/yarn/nodemanager"
)

// Config chooses the sources. Files are always tried. Every source that needs
// a connection or a subprocess is off while its setting is empty.
type Config struct {
	Docker       docker.Config
	PodmanSocket string
	Kubernetes   kubernetes.Config
	Slurm        slurm.Config
	NodeManager  fetch.Endpoint
	// Patterns match the paths of further containers, and Systemd makes containers of services.
	Patterns []*regexp.Regexp
	Systemd  bool
}

// Platforms is every platform. A cgroup belongs to the first that matches it.
type Platforms struct {
	List []platform.Platform
	// Sources are those of all platforms, in order of precedence, each with its Covers set.
	Sources []platform.Source
}

// New returns the platforms of a host.
func New(host platform.Host, cfg Config) *Platforms {
	all := &Platforms{List: []platform.Platform{
		kubernetes.New(host, cfg.Kubernetes),
		podman.New(host, cfg.PodmanSocket),
		ecs.New(),
		cri.CRIO(),
		cri.Containerd(),
		docker.New(host, cfg.Docker, ecs.Runtime),
		nodemanager.New(cfg.NodeManager),
		slurm.New(host, cfg.Slurm),
		nomad.New(),
		lxc.New(),
		custom.New(cfg.Patterns),
		systemd.New(cfg.Systemd),
	}}
	for _, p := range all.List {
		for _, s := range p.Sources {
			if s.Covers == nil {
				s.Covers = func(id *platform.Identity) bool { return id.Runtime == p.Runtime }
			}
			all.Sources = append(all.Sources, s)
		}
	}
	all.Sources = append(all.Sources, passwd.Source(host))
	return all
}

var ownerDir = regexp.MustCompile(`/(?:user-(\d+)\.slice|uid_(\d+))/`)

// Match tells what the cgroup at a path is, from that path alone. The platform is nil if it is nothing to read.
func (all *Platforms) Match(cgroupPath string) (platform.Identity, *platform.Platform) {
	place := platform.PlaceOf(cgroupPath)
	for i := range all.List {
		p := &all.List[i]
		id, ok := p.Match(place)
		if !ok {
			continue
		} else if id.ID == "" {
			break
		}
		id.Runtime, id.Path = p.Runtime, cgroupPath
		// A cgroup's name can be any bytes, and OTLP refuses a batch with one invalid string.
		for _, text := range []*string{&id.ID, &id.Path, &id.Holder, &id.PodUID} {
			*text = strings.ToValidUTF8(*text, "\uFFFD")
		}
		if m := ownerDir.FindStringSubmatch(cgroupPath); m != nil {
			if uid, err := strconv.ParseUint(m[1]+m[2], 10, 32); err == nil {
				id.OwnerUID = measure.Some(uint32(uid))
			}
		}
		return id, p
	}
	return platform.Identity{}, nil
}

// IsMonitor recognises the groups in which any runtime keeps its own processes.
func (all *Platforms) IsMonitor(name string) bool {
	return slices.ContainsFunc(all.List, func(p platform.Platform) bool { return p.IsMonitor != nil && p.IsMonitor(name) })
}
