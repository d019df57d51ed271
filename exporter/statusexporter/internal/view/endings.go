package view

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Ending is a container that has ended.
type Ending struct {
	Container
	Owner         Owner
	At            time.Time
	Ago, Duration Age

	OOMKills     Amount
	OOMSuspected bool
	Final        measure.Opt[bool]

	CPU, GPU Share // efficiency
	// Peak is the highest working set, or else, and then Cached, the kernel's peak.
	Peak, Granted, Limit Amount
	Cached               bool
}

// Endings lists the OOM kills, then those that are suspected, and then the others, each with the latest first.
type Endings struct {
	List[Ending]
	// OOMKilled counts the containers, shown or not, that are known to have had a process killed.
	OOMKilled int
}

// newEndings gives the kills and the others a number of rows each, so that neither hides the other.
func newEndings(all []*latest.Ending, kills, others int) (list Endings) {
	slices.SortStableFunc(all, func(a, b *latest.Ending) int { return cmp.Or(cmp.Compare(a.Fate, b.Fate), b.At.Compare(a.At)) })
	for _, e := range all {
		room := &kills
		switch e.Fate {
		case latest.OOMKilled:
			list.OOMKilled++
		case latest.Ordinary:
			room = &others
		}
		if *room--; *room >= 0 {
			list.Rows = append(list.Rows, newEnding(e))
		} else {
			list.More++
		}
	}
	return list
}

func newEnding(e *latest.Ending) Ending {
	c := describe(hostName(e.Host), e.ID, &e.Names)
	// The owner has a column of its own.
	c.Details = nil
	if isRemainder(e.ID, &e.Names) {
		c.Details = []string{outsideItsContainers}
	} else if job := join(" ", e.Runtime, c.job); job != "" {
		c.Details = []string{job}
	}
	return Ending{
		Container: c, Owner: newOwner(e.Owner()),
		At: e.At.UTC(), Ago: Age{some(math.Floor(max(time.Since(e.At).Seconds(), 0)))}, Duration: Age{e.Duration},
		OOMKills: plain(e.OOMKills), OOMSuspected: e.Fate == latest.OOMSuspected, Final: e.Final,
		CPU: share(e.CPUEfficiency), GPU: share(e.GPUEfficiency),
		Peak: amount(cmp.Or(e.WorkingSetPeak, e.MemoryPeak), memory), Cached: !e.WorkingSetPeak.Known() && e.MemoryPeak.Known(),
		Granted: amount(e.MemoryGranted, memory), Limit: amount(e.MemoryLimit, memory),
	}
}
