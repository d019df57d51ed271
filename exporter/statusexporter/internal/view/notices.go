package view

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/semconv"
)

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
			latest.ContainersFull: limit + " leaves some containers out of the search, the rankings and the lists of GPU users. The sums include them. Raise the status exporter's max_series.",
			latest.OwnersFull:     limit + " leaves some owners out. The hosts' sums include them. Raise the status exporter's max_series.",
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
	schedulers, silences := slices.Clone(c.Schedulers), map[*latest.Sender]string{}
	for _, s := range c.Silent {
		text := "has sent nothing for " + Age{some(s.For.Round(time.Second).Seconds())}.String()
		if s.Scheduler {
			schedulers, silences[s.Sender] = append(schedulers, s.Sender), text+"."
		} else {
			list = append(list, Notice{hostName(s.Name), text + ", and is left out of the sums."})
		}
	}
	for i, name := range schedulerNames(schedulers) {
		if text, silent := silences[schedulers[i]]; silent {
			list = append(list, Notice{name, text})
		} else if slices.Contains(c.Rivalled, schedulers[i]) {
			list = append(list, Notice{name, "is the name of more than one scheduler, and they overwrite each other's values. Give each its own service.instance.id or cluster name."})
		}
	}
	return listOf(list, rows, func(a, b Notice) int { return cmp.Or(natural(a.Subject, b.Subject), natural(a.Text, b.Text)) }, nil)
}
