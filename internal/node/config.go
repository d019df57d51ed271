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

	// Include, unless empty, selects the workloads to report by their whole path. Exclude then removes some, and Limit, which may be 0, bounds the rest.
	Include, Exclude []*regexp.Regexp
	Limit            int
	// Want is what to read of a workload that is reported.
	Want Want

	// Endings asks for those of the workloads that the filters let through, past the Limit too.
	Endings  bool
	Owners   account.OwnerRules
	OwnersBy OwnerNames

	// GPU's Root and Log are filled in.
	GPU gpu.Options
}

// Want selects what is read of a workload beside its CPU time and working set.
type Want struct {
	cgroup.Want
	Processes, Network bool
}

// ofRemainder is the part that adds up, and so can be known of a holder's remainder.
func (w Want) ofRemainder() Want {
	return Want{Want: cgroup.Want{Modes: w.Modes, Cache: w.Cache, Swap: w.Swap, DiskBytes: w.DiskBytes, DiskOperations: w.DiskOperations}, Processes: w.Processes}
}

// OwnerNames says which of a workload's names tell owners apart.
type OwnerNames struct{ User, Account, Namespace, Queue bool }

// OwnerOf returns whom a workload is charged to.
func (c *Config) OwnerOf(l *Label) account.Owner {
	only := func(wanted bool, name string) string {
		if wanted {
			return name
		}
		return ""
	}
	by := c.OwnersBy
	return account.Owner{
		Partition: l.Partition,
		User:      only(by.User, l.User), Account: only(by.Account, l.Account), Namespace: only(by.Namespace, l.Namespace), Queue: only(by.Queue, l.Queue),
	}
}

// includes tells whether the filters let through the workload at a cgroup path.
func (c *Config) includes(path string) bool {
	matches := func(re *regexp.Regexp) bool { return re.MatchString(path) }
	return (len(c.Include) == 0 || slices.ContainsFunc(c.Include, matches)) && !slices.ContainsFunc(c.Exclude, matches)
}
