package node

import (
	"cmp"
	"maps"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// workloadKey follows a workload from sample to sample: by its cgroup's lineage, or else by its id.
type workloadKey struct {
	serial uint64
	id     string
}

// naming is what a Label is made from.
type naming struct {
	key      workloadKey
	id       *platform.Identity
	names    *platform.Names
	withheld bool
	// These are the holder's, for a guest.
	hostID    *platform.Identity
	hostNames *platform.Names
}

// partition returns the workload's, in a host whose own is home.
func (n *naming) partition(home string) string {
	if n.hostNames != nil {
		home = cmp.Or(n.hostNames.Partition, home)
	}
	return cmp.Or(n.names.Partition, home)
}

func (n *naming) label(partition string) *Label {
	l := &Label{*n.id, *n.names}
	if l.Partition = partition; n.hostID != nil {
		l.Holder, l.PodUID, l.QoS = n.hostID.ID, n.hostID.PodUID, n.hostID.QoS
		l.Pod, l.Namespace, l.PodLabels = n.hostNames.Pod, n.hostNames.Namespace, n.hostNames.PodLabels
	}
	return l
}

// labeller gives each workload its Label.
type labeller struct {
	known  map[workloadKey]*labelled
	sample uint64
	given  int // in this sample
}

type labelled struct {
	label            *Label
	names, hostNames *platform.Names // those that label was built from
	sample           uint64
}

func newLabeller() labeller { return labeller{known: map[workloadKey]*labelled{}} }

func (l *labeller) of(n *naming, partition string) *Label {
	k := l.known[n.key]
	if k == nil {
		k = &labelled{}
		l.known[n.key] = k
	}
	if k.names != n.names || k.hostNames != n.hostNames || k.label.Partition != partition || k.label.Path != n.id.Path {
		k.label, k.names, k.hostNames = n.label(partition), n.names, n.hostNames
	}
	k.sample = l.sample
	l.given++
	return k.label
}

// sweep ends a sample, and forgets the workloads that were not in it.
func (l *labeller) sweep() {
	if len(l.known) > l.given {
		maps.DeleteFunc(l.known, func(_ workloadKey, k *labelled) bool { return k.sample != l.sample })
	}
	l.sample, l.given = l.sample+1, 0
}

// explainNameless logs a runtime's remedy once, unless a name for another of its containers shows that none is needed.
func explainNameless(containers []lookup.Container, described []lookup.Description, log *notices) {
	isNamed := func(d lookup.Description) bool {
		return d.Names.Container != "" || d.Names.Pod != "" || d.Names.JobName != ""
	}
	var last *platform.Platform
	for i, c := range containers {
		if c.Platform == last || c.Platform.NamelessRemedy == "" || c.Occupancy == cgroup.Vacant || described[i].Withheld || isNamed(described[i]) {
			continue
		}
		if last = c.Platform; !log.First(last.NamelessRemedy) {
			continue
		}
		named := false
		for j, other := range containers {
			named = named || other.Platform == last && isNamed(described[j])
		}
		if !named {
			log.Info("Some containers have no name", zap.String("runtime", string(last.Runtime)), zap.String("remedy", last.NamelessRemedy))
		}
	}
}
