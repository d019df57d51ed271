package node

import (
	"cmp"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
)

// labeller gives each workload its Label, and so knows which have ended.
type labeller struct {
	known  map[uint64]*labelled // by serial
	sample uint64
	given  int // in this sample
}

type labelled struct {
	label  *Label
	names  *platform.Names // those that label was built from
	last   *Workload
	sample uint64
}

func newLabeller() labeller { return labeller{known: map[uint64]*labelled{}} }

// of returns the label of w, in a host whose own partition is home.
func (l *labeller) of(w *Workload, serial uint64, id *platform.Identity, names *platform.Names, home string) *Label {
	k := l.known[serial]
	if k == nil {
		k = &labelled{}
		l.known[serial] = k
	}
	if partition := cmp.Or(names.Partition, home); k.names != names || k.label.Partition != partition {
		k.label, k.names = &Label{*id, *names}, names
		k.label.Partition = partition
	}
	k.last, k.sample = w, l.sample
	l.given++
	return k.label
}

// sweep ends a sample, and returns the last readings of the workloads that were not in it.
func (l *labeller) sweep() (ended []Workload) {
	if len(l.known) > l.given {
		for _, serial := range slices.Sorted(maps.Keys(l.known)) {
			if k := l.known[serial]; k.sample != l.sample {
				ended = append(ended, *k.last)
				delete(l.known, serial)
			}
		}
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
		if c.Platform == last || c.Platform.NamelessRemedy == "" || described[i].Withheld || isNamed(described[i]) {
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
