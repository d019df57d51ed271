//go:build cost

package cost_test

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
)

// column is the costs, by side, at one number of containers. A side that did not run has none.
type column struct {
	containers int
	costs      map[string]cost
}

type table []column

// usualSize is the number of containers that the others are set against.
const usualSize = 1000

func (t table) print(to io.Writer) error {
	w := tabwriter.NewWriter(to, 0, 0, 2, ' ', 0)
	fmt.Fprintf(w, "Each process may open %d files. Networks and disks: %v.\n", openFiles(), withIO())
	each := func(figure func(cost) float64) {
		for _, side := range allSides() {
			t.row(w, side.name, "%.1f", func(c column) (float64, bool) {
				cost, ran := c.costs[side.name]
				return figure(cost), ran && figure(cost) > 0
			})
		}
	}
	t.heading(w, "CPU for each container, µs")
	each(func(c cost) float64 { return c.micros })
	t.heading(w, "Allocations for each container")
	each(func(c cost) float64 { return c.allocations })
	t.heading(w, "Series for each container")
	each(func(c cost) float64 { return c.series })

	t.heading(w, "Ratios of CPU")
	ours, copying := likeTheirs()
	for _, pair := range [][2]string{
		{ourRead, readFloor}, {theirRead, ourRead}, {theirRead, ourLeanRead}, {basicScrape, basicFloor}, {fullScrape, fullFloor}, {fullScrape, basicScrape}, {theirScrape, ours},
	} {
		t.row(w, pair[0]+" / "+pair[1], "%.1f", func(c column) (float64, bool) { return c.ratio(pair[0], pair[1]) })
	}
	if !withIO() {
		t.row(w, theirScrape+" / "+leanScrape, "%.1f", func(c column) (float64, bool) { return c.ratio(theirScrape, leanScrape) })
	}
	t.row(w, theirScrape+" / both floors", "%.1f", func(c column) (float64, bool) { return c.ratio(theirScrape, readFloor, copying) })

	if usual := slices.IndexFunc(t, func(c column) bool { return c.containers == usualSize }); usual >= 0 && len(t) > 1 {
		t.heading(w, fmt.Sprint("CPU for each container, over that at ", usualSize))
		for _, name := range []string{readFloor, ourRead, basicScrape, fullScrape} {
			t.row(w, name, "%.2f", func(c column) (float64, bool) {
				cost, ran := c.costs[name]
				return cost.micros / t[usual].costs[name].micros, ran
			})
		}
	}
	return w.Flush()
}

// ratio divides one side's CPU time by that of others together, if all of them ran.
func (c column) ratio(over string, under ...string) (float64, bool) {
	top, all := c.costs[over]
	var sum float64
	for _, name := range under {
		cost, ran := c.costs[name]
		sum, all = sum+cost.micros, all && ran
	}
	return top.micros / sum, all
}

func (t table) heading(w io.Writer, title string) {
	fmt.Fprintln(w)
	t.row(w, title, "%.0f", func(c column) (float64, bool) { return float64(c.containers), true })
}

// row prints a line, unless it would have no figure.
func (t table) row(w io.Writer, label, format string, cell func(column) (float64, bool)) {
	empty := true
	for _, c := range t {
		text := "-"
		if value, ok := cell(c); ok {
			text, empty = fmt.Sprintf(format, value), false
		}
		label += "\t" + text
	}
	if !empty {
		fmt.Fprintln(w, label)
	}
}
