// Package workload tells from a cgroup's path which container it is, and picks
// one level of the cgroup tree for each container.
package workload

import "github.com/otel-headroom/headroom/internal/common/measure"

// Runtime is the system that started a container.
type Runtime string

// The runtimes that a path can reveal.
const (
	Docker     Runtime = "docker" // also a bare 64-digit id under a parent that names no runtime
	Podman     Runtime = "podman"
	Containerd Runtime = "containerd" // outside a pod
	CRIO       Runtime = "cri-o"      // outside a pod
	Kubernetes Runtime = "kubernetes"
	YARN       Runtime = "yarn"
	Slurm      Runtime = "slurm"
	Nomad      Runtime = "nomad"
	LXC        Runtime = "lxc"
	ECS        Runtime = "ecs"
	Systemd    Runtime = "systemd"
	Custom     Runtime = "custom" // matched by one of the user's patterns
)

// Identity is what a cgroup's path says about its container. It is comparable.
type Identity struct {
	Runtime Runtime
	// ID is the runtime's id: 64 hex digits, a YARN container id, a Slurm job's
	// directory name, Nomad's ALLOC.TASK, or the name of an LXC container or a unit.
	ID string
	// Path is the cgroup's path from the root of its hierarchy, with a leading slash.
	Path string
	// PodUID is a Kubernetes pod's UID, with dashes if it has any.
	PodUID string
	// QoS is a Kubernetes pod's class: Guaranteed, Burstable or BestEffort.
	QoS string
	// OwnerUID is the user whose slice or Slurm directory holds the container.
	OwnerUID measure.Opt[uint32]
}
