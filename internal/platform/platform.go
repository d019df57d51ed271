// Package platform is the vocabulary in which runtimes and schedulers describe
// their containers. Each folder below it holds all that is known of one of them.
package platform

import (
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// Platform is all that the host's model needs to know of one runtime or scheduler. Only Runtime and Match are required.
type Platform struct {
	Runtime Runtime
	// Match reports whether a cgroup is this platform's, from its path alone. It
	// gives a zero Identity for one that is, but is not to be read.
	Match func(Place) (Identity, bool)
	// IsMonitor recognises the groups in which the runtime keeps its own processes.
	IsMonitor func(name string) bool
	// Yields reports whether a container found inside one of ours is to be reported instead of it.
	// As a rule the outer one wins: it is what the scheduler granted.
	Yields func(outer, inner *Identity) bool
	// CpusetOf returns the group that has a container's cpuset, if that can be another than its own.
	CpusetOf func(*cgroup.Group) *cgroup.Group

	// ReusesIDs says that two containers can have one id, and that a container can gain child groups at any time.
	ReusesIDs bool
	// UsesCrun says that the processes may be in a child group named "container", whatever its siblings.
	UsesCrun bool
	// IsService says that the containers are the services of the host itself.
	IsService bool

	// RunsInPlace says that a container's work is always in its own cgroup, which so is never a placeholder.
	RunsInPlace bool
	// FitsHost says that its CPU grants do not as a rule add up to more than the host has. While they do, its sources are asked again.
	FitsHost bool
	// HasSteps says that a container's cgroup can be empty for a while before it ends.
	HasSteps bool
	// Persists says that a container counts for as long as its cgroup exists, with or without a process.
	Persists bool

	// Sources are in order of precedence.
	Sources []Source
	// PathNames returns the names that a container's identity gives.
	PathNames func(*Identity) Names
	// IsSandbox decides from all that the sources say of a container.
	IsSandbox func(*Identity, *Names) bool
	// NamelessRemedy says how to get names, unless the configuration already does that.
	NamelessRemedy string

	// Claim works out what a container was given.
	Claim func(*Identity, *Cgroup, *Facts) Claim
	// Holders is set if a container's [Identity.Holder] has a grant and a use of its own.
	Holders *Holders
	// Reserves is set if the platform can tell what it keeps from its containers.
	Reserves *Reserves
}

// Holders describes a platform's pods or tasks.
type Holders struct {
	// Match reports whether a cgroup is a holder's own. Its ID is what the containers have as their Holder.
	Match func(Place) (Identity, bool)
	// Annex, if set, reports whether a cgroup elsewhere belongs to the holder that has a child with the same OCI id.
	Annex func(Place) bool
	// Grant is what the scheduler holds for it, whether or not a container runs.
	Grant func(*Identity, *Cgroup, *Facts) Limits
	// ShareNetwork says that a holder has a network namespace, which outlasts its containers.
	ShareNetwork bool
}

// NamesIn returns the names that a container's identity gives.
func (p *Platform) NamesIn(id *Identity) Names {
	names := Names{UserID: id.Owner()}
	if p.PathNames != nil {
		own := p.PathNames(id)
		names.Fill(&own)
	}
	return names
}

// Host is what every platform's sources are given.
type Host struct {
	Files fetch.Root
	// Name is the host's own name, not that of the collector's container.
	Name   string
	Labels LabelRules
	// Explain logs, once, what a source has to do without.
	Explain func(what string, cause error, remedy string)
}

// HoldsPods is a [Platform.Yields] for a container that pods make a Kubernetes node, as with kind, minikube and k3d.
func HoldsPods(_, inner *Identity) bool { return inner.PodUID != "" }
