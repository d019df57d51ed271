package view

import (
	"cmp"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/semconv"
)

const failing = semconv.SourceFailing

// Source is one source of readings, on all the hosts where it is in the same state. A scheduler's has no hosts.
type Source struct {
	Name, State, Remedy string
	Hosts               List[string]
}

func sources(hosts []*node, schedulers []*latest.Sender, rows int) List[Source] {
	const named = 3
	groups := map[[3]string]*Source{}
	for _, n := range hosts {
		for key, series := range n.Series {
			if key.Metric != latest.SourceStatus {
				continue
			}
			s := entry(groups, [3]string{key.Labels[0], series.Notes[0], series.Notes[1]})
			s.Name, s.State, s.Remedy = key.Labels[0], series.Notes[0], series.Notes[1]
			if len(s.Hosts.Rows) < named {
				s.Hosts.Rows = append(s.Hosts.Rows, n.name)
			} else {
				s.Hosts.More++
			}
		}
	}
	list := schedulerSources(schedulers)
	for _, s := range groups {
		list = append(list, *s)
	}
	return listOf(list, rows, func(a, b Source) int {
		return cmp.Or(leading(a.State, b.State, failing, semconv.SourceUnavailable), natural(a.Name, b.Name), natural(a.Remedy, b.Remedy))
	}, nil)
}

func schedulerSources(schedulers []*latest.Sender) (list []Source) {
	for i, name := range schedulerNames(schedulers) {
		for key, series := range schedulers[i].Series {
			if key.Metric == latest.SourceStatus {
				list = append(list, Source{Name: key.Labels[0] + ": " + name, State: series.Notes[0], Remedy: series.Notes[1]})
			}
		}
	}
	return list
}

func (n *node) hasSource(name string) bool {
	return n.Series[latest.Key{Metric: latest.SourceStatus, Labels: [3]string{name}}] != nil
}

func (n *node) failing() bool {
	for key, series := range n.Series {
		if key.Metric == latest.SourceStatus && series.Notes[0] == failing {
			return true
		}
	}
	return false
}
