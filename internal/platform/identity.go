package platform

import (
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Runtime is the system that started a container: a value of container.runtime.name.
type Runtime string

// Identity is what a cgroup's path says about its container. It is comparable.
type Identity struct {
	Runtime Runtime
	// ID is the runtime's id: 64 hex digits, a YARN container id, a Slurm job's
	// directory name, Nomad's ALLOC.TASK, or the name of an LXC container or a unit.
	ID string
	// Path is the cgroup's path from the root of its hierarchy, with a leading slash.
	Path string
	// Holder is the id of the pod or task that holds the container's grant. It is empty if the container holds its own.
	Holder string
	// IsHolder marks such a pod or task itself. Its Path is empty if it has no cgroup.
	IsHolder bool
	// PodUID is a Kubernetes pod's UID, with dashes if it has any.
	PodUID string
	// QoS is a Kubernetes pod's class: Guaranteed, Burstable or BestEffort.
	QoS string
	// OwnerUID is the user whose slice or Slurm directory holds the container.
	OwnerUID measure.Opt[uint32]
}

// Owner returns OwnerUID as text, or "".
func (id *Identity) Owner() string {
	if uid, ok := id.OwnerUID.Get(); ok {
		return strconv.FormatUint(uint64(uid), 10)
	}
	return ""
}

// Place is a cgroup's path, taken apart.
type Place struct {
	Path, Parent, Name string
	// OCIID is set if the name is an OCI runtime's: [PREFIX-]ID[.scope], with an id of 64 hex digits.
	OCIID, Prefix string
}

var (
	ociName = regexp.MustCompile(`^(?:([a-z_-]+)[-_])?([0-9a-f]{64})(?:\.scope)?$`)
	// A runtime on the cgroupfs driver takes a systemd-style parent literally.
	mismatchedName = regexp.MustCompile(`^(.+\.slice):([a-z-]+):([0-9a-f]{64})$`)
)

// PlaceOf takes a cgroup's path apart.
func PlaceOf(cgroupPath string) Place {
	parent, name := path.Split(cgroupPath)
	p := Place{Path: cgroupPath, Parent: strings.TrimSuffix(parent, "/"), Name: name}
	if m := ociName.FindStringSubmatch(name); m != nil {
		p.Prefix, p.OCIID = m[1], m[2]
	} else if m := mismatchedName.FindStringSubmatch(name); m != nil {
		p.Parent, p.Prefix, p.OCIID = parent+m[1], m[2], m[3]
	}
	return p
}

// IsOCI reports whether the name is an OCI container's, with one of the prefixes.
func (p Place) IsOCI(prefixes ...string) bool {
	return p.OCIID != "" && slices.Contains(prefixes, p.Prefix)
}
