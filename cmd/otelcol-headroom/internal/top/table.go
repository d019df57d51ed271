package top

import (
	"fmt"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/cmd/otelcol-headroom/internal/terminal"
)

// table has figures, and a name in its last column, where its width and direction disturb nothing.
type table struct{ headings, rows [][]string }

// lines starts with an empty line, and ends with a count if there is no room for some rows.
func (t *table) lines(room size) []string {
	rows, more := t.rows, 0
	if fit := room.height - len(t.headings) - 1; len(rows) > fit {
		rows = rows[:max(fit-1, 0)]
		more = len(t.rows) - len(rows)
	}
	rows = slices.Concat(t.headings, rows)
	widths := make([]int, len(rows[0])-1)
	for _, row := range rows {
		for i := range widths {
			widths[i] = max(widths[i], len(row[i]))
		}
	}
	lines := []string{""}
	for _, row := range rows {
		var line strings.Builder
		for i, width := range widths {
			fmt.Fprintf(&line, "%*s ", width, row[i])
		}
		lines = append(lines, strings.TrimRight(line.String()+" "+elide(terminal.Inert(row[len(widths)]), room.width-line.Len()-1), " "))
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more: see top --once", more))
	}
	return lines
}

// elide cuts out the middle of a name, since names tend to differ at one end.
func elide(name string, width int) string {
	const least = 12
	runes := []rune(name)
	if width = max(width, least); len(runes) <= width {
		return name
	}
	head := (width - 2) / 2
	return string(runes[:head]) + ".." + string(runes[len(runes)-(width-2-head):])
}
