// Package lookup learns what a cgroup cannot say about its container: its
// names, its owner and partition, and what it was granted.
//
// Each source runs on a goroutine of its own and is asked only about
// containers it has not yet described. A scrape reads the cached answers.
package lookup

import (
	"crypto/tls"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// Config chooses the sources. Files under Root are always tried. Every source
// that needs a connection or a subprocess is off while its setting is empty.
type Config struct {
	// Root is where the host's root directory is mounted.
	Root string
	// HostName is the host's own name, not that of the collector's container.
	HostName string
	// DockerDataRoot is Docker's data-root on the host.
	DockerDataRoot string
	DockerSocket   string
	PodmanSocket   string

	Kubelet            Endpoint
	PodResourcesSocket string
	NodeManager        Endpoint

	// Scontrol is the program and leading arguments that run Slurm's scontrol.
	Scontrol []string
	// SlurmNode is this host's NodeName. If empty, it is taken from the job's
	// cgroup path, or else is the short host name.
	SlurmNode string

	Labels LabelRules
	// NameTimeout is the longest that a new container is held for its names.
	NameTimeout time.Duration
	// PartitionFile holds the name of the host's partition.
	PartitionFile string
}

// Endpoint is an HTTP server to ask.
type Endpoint struct {
	URL string
	// TokenFile holds a bearer token. It is read for each request, as tokens rotate.
	TokenFile string
	TLS       *tls.Config
}

// LabelRules picks from a container's or pod's labels. All others are dropped as they are read.
type LabelRules struct {
	Include   []string // keys to export
	Partition string   // the key whose value is the container's partition
	Queue     string   // the key whose value is its queue
}

// Container is one container in one scrape. The caller fills in the first
// three fields, and [Resolver.Describe] the rest.
type Container struct {
	Identity workload.Identity
	// Incarnation changes when the cgroup is made again under the same path.
	Incarnation uint64
	Cgroup      Cgroup

	// Names is never nil and never modified: when a name is learnt, the pointer changes.
	Names  *Names
	Grants Grants
	// Held is true while a new container's name is expected. Its own points
	// should wait, but it counts in the node's sums.
	Held bool
}

// Cgroup holds the settings of a container's cgroup that can reveal a grant.
type Cgroup struct {
	// Own limits are set on the container's cgroup itself, not inherited.
	Own Limits
	// Parent limits are set on the cgroup just above, which may be a pod's.
	Parent Limits
	// CPUSet is the size of the cpuset, if one was set.
	CPUSet measure.Opt[measure.CPUs]
	Shares measure.Opt[uint64] // v1's cpu.shares
	Weight measure.Opt[uint64] // v2's cpu.weight
}

// Limits are a cgroup's CPU quota and memory limit; unknown if unlimited.
type Limits struct {
	CPU    measure.Opt[measure.CPUs]
	Memory measure.Opt[measure.Bytes]
}

// Names says what a container is called and whose it is. Empty means unknown.
type Names struct {
	Container string
	Image     string

	Pod       string
	Namespace string
	// Sandbox marks a pod's pause or infra container.
	Sandbox bool

	User      string
	UserID    string
	Partition string
	Queue     string

	JobID   string // a Slurm job, YARN application or Nomad allocation
	JobName string
	ArrayID string // a Slurm array task as users see it, such as 2_7
	Account string
	Task    string // a Nomad task

	Labels []Label // in the order of LabelRules.Include
}

// Label is an allow-listed label.
type Label struct{ Key, Value string }

// Grants is what a container was given. What several containers share is
// divided among them, so that grants can be summed.
type Grants struct {
	CPU    measure.Opt[measure.CPUs]
	VCores measure.Opt[float64] // only where the scheduler counts in vcores
	Memory measure.Opt[measure.Bytes]
	GPUs   measure.Opt[float64] // in cards, of which a MIG instance is a part
}

// GPU is one of the host's cards or MIG instances, by each of the names that runtimes use for it.
type GPU struct {
	UUID string
	// An instance has the Index and Minor of its card.
	Index int
	Minor measure.Opt[int]

	// The rest is for an instance.
	MIG         bool
	Profile     string // such as 1g.10gb
	MIGIndex    int
	GPUInstance measure.Opt[int]
	// Cards is its part of the card. Of those in one GPU instance, only one has it.
	Cards float64
}

// Health is the outcome of a source's latest look-up.
type Health struct {
	Source string
	// Err is nil if the source works or has had nothing to do.
	Err    error
	Remedy string
}
