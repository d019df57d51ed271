package view

import (
	"cmp"
	"fmt"
	"time"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/measure"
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

// Notice is a reason to doubt the rest of the page.
type Notice struct {
	// Subject is the name of a host or scheduler, or empty. Text goes on from it.
	Subject, Text string
}

func notices(c latest.Contents, rows int) List[Notice] {
	var list []Notice
	for _, loss := range c.Losses {
		limit := "The limit of " + Number(c.MaxSeries) + " series"
		list = append(list, Notice{Text: map[latest.Loss]string{
			latest.ContainersFull: limit + " leaves some containers out of the rankings and the lists of GPU users. The sums include them. Raise the status exporter's max_series.",
			latest.Full:           limit + " is reached, so sums may be too low. Raise the status exporter's max_series.",
			latest.LongLabel:      fmt.Sprintf("Some values are left out, because an id, partition, queue or resource type is longer than %d bytes.", latest.MaxLabel),
			latest.DeltaLevel:     "Some amounts are left out, because they arrive as deltas. Export up-down counters with cumulative temporality.",
		}[loss]})
	}
	for _, h := range c.Hosts {
		if h.SharesName() {
			list = append(list, Notice{hostName(h.Name), "is the name of more than one host, and only one of them counts. Give each its own host_name."})
		}
	}
	for _, s := range schedulerSources(c.Schedulers) {
		switch s.State {
		case failing:
			list = append(list, Notice{s.Name, "is failing: " + s.Remedy + "."})
		case semconv.SourceUnavailable:
			list = append(list, Notice{s.Name, "is not shown in full: " + s.Remedy + "."})
		}
	}
	for _, s := range c.Silent {
		since := Age{measure.Some(s.For.Round(time.Second).Seconds())}.String()
		if s.Scheduler {
			list = append(list, Notice{schedulerName(s.Name, s.Instance), "has sent nothing for " + since + "."})
		} else {
			list = append(list, Notice{hostName(s.Name), "has sent nothing for " + since + ", and is left out of the sums."})
		}
	}
	return listOf(list, rows, func(a, b Notice) int { return cmp.Or(natural(a.Subject, b.Subject), natural(a.Text, b.Text)) }, nil)
}
