package node

import (
	"regexp"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
)

// Config says which host to sample, and what to read of it.
type Config struct {
	// Root is where the host's root directory is mounted: a clean absolute path.
	Root string
	// Partition is the host's own, until PartitionFile has been read.
	Partition, PartitionFile string
	// Node, if it has a name, gives the partition in place of the default one.
	Node kubernetes.Node
	// CPU says how the CPUs are offered. Its Host is filled in at each sample.
	CPU account.CPUShare
	// Reserved is what the user keeps from containers.
	Reserved platform.Reservation

	Platforms all.Config
	Labels    platform.LabelRules
	// NameTimeout is the longest that a new workload is withheld for its names.
	NameTimeout time.Duration

	// Include, unless empty, selects the workloads to report by their whole path. Exclude then removes some, and Limit bounds the rest.
	Include, Exclude []*regexp.Regexp
	Limit            int
	// Want is what to read of a workload that is reported.
	Want cgroup.Want

	// GPU's Root and Log are filled in.
	GPU gpu.Options
}

// includes tells whether the filters let through the workload at a cgroup path.
func (c *Config) includes(path string) bool {
	matches := func(re *regexp.Regexp) bool { return re.MatchString(path) }
	return (len(c.Include) == 0 || slices.ContainsFunc(c.Include, matches)) && !slices.ContainsFunc(c.Exclude, matches)
}
