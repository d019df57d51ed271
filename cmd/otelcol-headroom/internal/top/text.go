package top

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/terminal"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// WriteText writes the whole report as tables.
func (r *Report) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, strings.Join(r.lines(size{math.MaxInt32, math.MaxInt32}), "\n"))
	return err
}

// size is a terminal's, in characters.
type size struct{ width, height int }

// lines lays the report out to fit. Every line is inert.
func (r *Report) lines(screen size) []string {
	lines := []string{terminal.Inert(fmt.Sprintf("%s  partition %s  %s  (- is unknown, or no limit)", r.Host, cmp.Or(r.Partition, "-"), r.Time.Format(time.TimeOnly)))}
	for _, s := range r.Sources {
		// Most hosts have no GPU, which is no news.
		if s.State == health.Failing || s.State == health.Unavailable && s.Name != "gpu" {
			lines = append(lines, terminal.Inert(fmt.Sprintf("%s is %s: %s", s.Name, s.State, s.Remedy)))
		}
	}
	for _, problem := range r.Problems {
		lines = append(lines, terminal.Inert(problem))
	}
	shown := r.shown()
	lines = append(lines, r.capacityTable(shown).lines(screen)...)
	if len(r.Owners) == 0 {
		return append(lines, "", "No containers.")
	}
	lines = append(lines, r.ownerTable(shown).lines(size{screen.width, max((screen.height-len(lines))/2, 5)})...)
	lines = append(lines, r.containerTable(shown).lines(size{screen.width, screen.height - len(lines)})...)
	return lines[:min(len(lines), screen.height)]
}

// shown leaves out virtual cores where they are CPUs again, and GPUs where there are none.
func (r *Report) shown() []account.Resource {
	host := &r.Resources
	differ := func(a, b amount) bool { return math.Abs(a.Or(0)-b.Or(0)) > 1e-6 }
	return slices.DeleteFunc(slices.Clone(resources[:]), func(resource account.Resource) bool {
		return resource == account.VCore && !differ(host.VCore.Capacity, host.CPU.Capacity) && !differ(host.VCore.Allocated, host.CPU.Allocated) ||
			resource == account.GPU && host.GPU.Capacity.Or(1) == 0 && host.GPU.Allocated.Or(0) == 0
	})
}

func (r *Report) capacityTable(shown []account.Resource) *table {
	t := &table{headings: [][]string{{"CAPACITY", "ALLOCATABLE", "ALLOCATED", "USED", "SYSTEM", "RESOURCE"}}}
	for _, resource := range shown {
		c, name := r.Resources.of(resource), resource.String()
		if c.UnknownGrants > 0 {
			name += fmt.Sprintf(" (grant unknown for %d)", c.UnknownGrants)
		}
		t.rows = append(t.rows, append(format(resource, c.Capacity, c.Allocatable, c.Allocated, c.Used, c.SystemUsed), name))
	}
	return t
}

func (r *Report) ownerTable(shown []account.Resource) *table {
	t := tableBy(shown, "OWNER", func(account.Resource) []string { return []string{"GRANT", "USE", "IDLE"} })
	for _, o := range r.Owners {
		var row []string
		for _, resource := range shown {
			h := o.Resources.of(resource)
			row = append(row, format(resource, h.Allocated, h.Used, h.Idle)...)
		}
		name := cmp.Or(o.whose(), "(no owner)")
		if o.Partition != r.Partition {
			name += " in " + o.Partition
		}
		t.rows = append(t.rows, append(row, name))
	}
	return t
}

func (r *Report) containerTable(shown []account.Resource) *table {
	columns := func(resource account.Resource) []string {
		if resource == account.CPU || resource == account.Memory {
			return []string{"GRANT", "USE", "LIMIT"}
		}
		return []string{"GRANT", "USE"}
	}
	t := tableBy(shown, "CONTAINER", columns)
	for _, c := range r.Containers {
		var row []string
		for _, resource := range shown {
			u := c.Resources.of(resource)
			row = append(row, format(resource, u.Allocated, u.Used, u.Limit)[:len(columns(resource))]...)
		}
		name := c.Name
		if len(name) == 64 && name == c.ID {
			name = name[:12] // as the runtime's own tools cut it
		}
		if c.Remainder {
			name += " (outside its containers)"
		}
		t.rows = append(t.rows, append(row, join(": ", c.whose(), name)))
	}
	return t
}

// tableBy starts a table with some columns for each resource, and then a name.
func tableBy(shown []account.Resource, name string, columns func(account.Resource) []string) *table {
	var above, below []string
	for _, resource := range shown {
		label := strings.ToUpper(resource.String())
		if resource == account.Memory {
			label = "MEM"
		}
		above, below = append(above, slices.Repeat([]string{label}, len(columns(resource)))...), append(below, columns(resource)...)
	}
	return &table{headings: [][]string{append(above, ""), append(below, name)}}
}

func format(resource account.Resource, amounts ...amount) (cells []string) {
	for _, a := range amounts {
		v, known := a.Get()
		unit := ""
		for _, next := range []string{"Ki", "Mi", "Gi", "Ti"} {
			if resource == account.Memory && v >= 1023.5 {
				v, unit = v/1024, next
			}
		}
		switch {
		case !known:
			cells = append(cells, "-")
		case v > 0 && v < 0.005:
			cells = append(cells, "<0.01")
		default:
			scale := math.Pow10(max(2-int(math.Log10(max(v, 1))), 0)) // about three digits
			cells = append(cells, strconv.FormatFloat(math.Round(v*scale)/scale, 'f', -1, 64)+unit)
		}
	}
	return cells
}
