// Package all lists the platforms. A new one is a folder beside this, and a line in New.
package all

import (
	"regexp"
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
		cri.NewCRIO(),
		cri.NewContainerd(),
		docker.New(host, cfg.Docker, docker.Client{Platform: ecs.New(), Label: ecs.TaskLabel}),
		nodemanager.New(cfg.NodeManager),
		slurm.New(host, cfg.Slurm),
		nomad.New(),
		lxc.New(),
		custom.New(cfg.Patterns),
		systemd.New(cfg.Systemd),
	}}
	for _, p := range all.List {
		for _, s := range p.Sources {
			covers := s.Covers
			if covers == nil {
				covers = func(id *platform.Identity) bool { return id.Runtime == p.Runtime }
			}
			s.Covers = func(id *platform.Identity) bool { return (s.Holders || !id.IsHolder) && covers(id) }
			all.Sources = append(all.Sources, s)
		}
	}
	all.Sources = append(all.Sources, passwd.Source(host))
	return all
}

var ownerDir = regexp.MustCompile(`/(?:user-(\d+)\.slice|uid_(\d+))/`)

// Match tells which container the cgroup at a place is, from its path alone. The platform is nil if it is none.
func (all *Platforms) Match(place platform.Place) (platform.Identity, *platform.Platform) {
	for i := range all.List {
		if id, ok := all.List[i].Match(place); ok && id.ID == "" {
			break
		} else if ok {
			return completed(id, &all.List[i], place)
		}
	}
	return platform.Identity{}, nil
}

// MatchHolder is Match for the cgroup of a pod or task.
func (all *Platforms) MatchHolder(place platform.Place) (platform.Identity, *platform.Platform) {
	for i := range all.List {
		if holders := all.List[i].Holders; holders != nil {
			if id, ok := holders.Match(place); ok {
				return completed(id, &all.List[i], place)
			}
		}
	}
	return platform.Identity{}, nil
}

func completed(id platform.Identity, p *platform.Platform, place platform.Place) (platform.Identity, *platform.Platform) {
	id.Runtime, id.Path = p.Runtime, place.Path
	// A cgroup's name can be any bytes, and OTLP refuses a batch with one invalid string.
	for _, text := range []*string{&id.ID, &id.Path, &id.Holder, &id.PodUID} {
		*text = strings.ToValidUTF8(*text, "\uFFFD")
	}
	if m := ownerDir.FindStringSubmatch(place.Path); m != nil && !id.IsHolder {
		if uid, err := strconv.ParseUint(m[1]+m[2], 10, 32); err == nil {
			id.OwnerUID = measure.Some(uint32(uid))
		}
	}
	return id, p
}

// Find returns the first platform that passes a test, or nil.
func (all *Platforms) Find(test func(*platform.Platform) bool) *platform.Platform {
	for i := range all.List {
		if test(&all.List[i]) {
			return &all.List[i]
		}
	}
	return nil
}

// IsMonitor recognises the groups in which any runtime keeps its own processes.
func (all *Platforms) IsMonitor(name string) bool {
	return all.Find(func(p *platform.Platform) bool { return p.IsMonitor != nil && p.IsMonitor(name) }) != nil
}
