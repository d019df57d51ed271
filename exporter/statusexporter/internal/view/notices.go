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

const badValue = "sends an amount that is negative or not a number. It is shown as unknown, and the sums that lack it are marked."

func age(d time.Duration) string { return Age{some(d.Round(time.Second).Seconds())}.String() }

// hostInCluster names a host whole, since another cluster may have one of the same name.
func hostInCluster(h *latest.Sender) string {
	if h.Cluster == "" {
		return hostName(h.Name)
	}
	return hostName(h.Name) + " of " + h.Cluster
}

func notices(c latest.Contents, rows int) List[Notice] {
	list := ownNotices(c)
	included := func(sums string) string {
		if lacksHosts(c) {
			return ""
		}
		return sums + " include them. "
	}
	for _, loss := range c.Losses {
		limit := "The limit of " + Number(c.MaxSeries) + " series"
		list = append(list, Notice{Text: map[latest.Loss]string{
			latest.ContainersFull: limit + " leaves some containers out of the search, the rankings and the lists of GPU users. " + included("The sums") + "Raise the status exporter's max_series.",
			latest.OwnersFull:     limit + " leaves some owners out. " + included("The hosts' sums") + "Raise the status exporter's max_series.",
			latest.Full:           limit + " is reached, so sums may be too low. Raise the status exporter's max_series.",
			latest.ContainersShed: withoutContainers(c, "some containers are left out of the search, the rankings and the lists of GPU users"),
			latest.OwnersShed:     "Memory is short, so some owners are left out. " + moreMemory,
			latest.LongLabel:      fmt.Sprintf("Some values are left out, because an id, partition, queue or resource type is longer than %d bytes.", latest.MaxLabel),
			latest.DeltaLevel:     "Some amounts are left out, because they arrive as deltas. Export up-down counters with cumulative temporality.",
		}[loss]})
	}
	for _, h := range c.Hosts {
		if h.SharesName() {
			list = append(list, Notice{hostInCluster(h), "is the name of more than one host, and only one of them counts. Give each its own host_name."})
		}
		if h.Series.HasBadValue() {
			list = append(list, Notice{hostInCluster(h), badValue})
		}
	}
	for i, name := range schedulerNames(c.Schedulers) {
		if c.Schedulers[i].Series.HasBadValue() {
			list = append(list, Notice{name, badValue})
		}
	}
	for _, s := range c.Behind {
		name := hostInCluster(s.Sender)
		if s.Scheduler {
			name = schedulerNames([]*latest.Sender{s.Sender})[0]
		}
		list = append(list, Notice{name, "is sending old reports: its values are from " + age(s.For) + " ago."})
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
		text := "has sent nothing for " + age(s.For)
		if s.Scheduler {
			schedulers, silences[s.Sender] = append(schedulers, s.Sender), text+"."
		} else {
			list = append(list, Notice{hostInCluster(s.Sender), text + ", and is left out of the sums."})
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
