package node

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// workloadKey follows a workload from sample to sample: by its cgroup's serial, or else by its id.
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
		l.Pod, l.Namespace = n.hostNames.Pod, n.hostNames.Namespace
	}
	return l
}

// labeller gives each workload its Label, and so knows which have ended.
type labeller struct {
	known  map[workloadKey]*labelled
	sample uint64
	given  int // in this sample
}

type labelled struct {
	label            *Label
	names, hostNames *platform.Names // those that label was built from
	last             *Workload       // nil if it has nothing to end
	sample           uint64
}

func newLabeller() labeller { return labeller{known: map[workloadKey]*labelled{}} }

// of returns the label of w. If ends is set and the next sample lacks w, it has ended.
func (l *labeller) of(w *Workload, n *naming, partition string, ends bool) *Label {
	k := l.known[n.key]
	if k == nil {
		k = &labelled{}
		l.known[n.key] = k
	}
	if k.names != n.names || k.hostNames != n.hostNames || k.label.Partition != partition || k.label.Path != n.id.Path {
		k.label, k.names, k.hostNames = n.label(partition), n.names, n.hostNames
	}
	if k.last, k.sample = nil, l.sample; ends {
		k.last = w
	}
	l.given++
	return k.label
}

// sweep ends a sample, and returns the last readings of the workloads that were not in it.
func (l *labeller) sweep() (ended []Workload) {
	if len(l.known) > l.given {
		maps.DeleteFunc(l.known, func(_ workloadKey, k *labelled) bool {
			if k.sample != l.sample && k.last != nil {
				ended = append(ended, *k.last)
			}
			return k.sample != l.sample
		})
		slices.SortFunc(ended, func(a, b Workload) int { return strings.Compare(a.Path, b.Path) })
	}
	l.sample, l.given = l.sample+1, 0
	return ended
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
