package view

import (
	"slices"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/vitals"
)

// Export is one of the collector's own exports.
type Export struct {
	vitals.Export
	// Lost counts what its exporter has dropped since the collector started.
	Lost int
}

func exports(c latest.Contents) (list []Export) {
	for _, e := range c.Exports {
		row := Export{Export: e}
		for _, d := range c.Drops {
			if d.Component == e.Component && d.Reason == vitals.NotExported(e.Signal) {
				row.Lost = d.Points
			}
		}
		list = append(list, row)
	}
	return list
}

// lacksHosts reports whether reports may be missing from the page's sums.
func lacksHosts(c latest.Contents) bool {
	wholeReports := []vitals.Reason{vitals.Refused, vitals.Busy, vitals.Oversize}
	return slices.Contains(c.Losses, latest.Full) ||
		slices.ContainsFunc(c.Drops, func(d vitals.Drop) bool { return slices.Contains(wholeReports, d.Reason) && d.Lately() })
}

const (
	moreMemory = "Give this collector more memory, or set containers.sums_only on the hosts."
	moreCPU    = "Give it more CPU, or set containers.sums_only on the hosts."
)

// withoutContainers gives the cause, one effect and the remedy of containers' series giving way.
func withoutContainers(c latest.Contents, effect string) string {
	if c.Overrun {
		return "This collector has fallen behind, so " + effect + ". " + moreCPU
	}
	return "Memory is short, so " + effect + ". " + moreMemory
}

// ownNotices tells what the collector's other components have dropped lately, and which exports fail.
func ownNotices(c latest.Contents) (list []Notice) {
	for _, e := range c.Exports {
		if e.State == health.Failing {
			list = append(list, Notice{Text: "The export of " + e.Signal + " by " + e.Component + " is failing: " + e.Remedy + "."})
		}
	}
	for _, d := range c.Drops {
		if d.Component == c.Component || !d.Lately() {
			continue
		}
		text := map[vitals.Reason]string{
			vitals.Refused:      "Reports are being refused for want of memory, so the sums are incomplete and values may be old. " + moreMemory,
			vitals.Busy:         "Reports arrive faster than this collector can take them, so the sums are incomplete and values may be old. " + moreCPU,
			vitals.Oversize:     "Reports are being refused for their size, so the sums may be incomplete. Raise the OTLP receiver's limit, or set containers.sums_only on the largest hosts.",
			vitals.NoRoomDetail: withoutContainers(c, d.Component+" leaves out some containers' series"),
			vitals.NoRoomOwner:  "Memory is short, so " + d.Component + " leaves out some owners' series. " + moreMemory,
			vitals.NoRoomOther:  "Memory is short, so " + d.Component + " leaves out some series that are not Headroom's. Give this collector more memory.",
		}[d.Reason]
		if text != "" {
			list = append(list, Notice{Text: text})
		}
	}
	return list
}
