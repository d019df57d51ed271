//go:build backends

package backends

import (
	"encoding/json"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query, AllValue string }
	}
	Panels []struct {
		ID          int
		Type, Title string
		GridPos     struct{ X, Y, W, H int }
		Datasource  struct{ UID string }
		Targets     []struct{ Expr, LegendFormat string }
	}
}

func readDashboard(t *testing.T) (d dashboard) {
	t.Helper()
	harness.Must(t, json.Unmarshal([]byte(deployed(t, "grafana/headroom.json")), &d))
	return d
}

func TestDashboardLayout(t *testing.T) {
	panels := readDashboard(t).Panels
	for i, p := range panels {
		if p.Type != "row" && (len(p.Targets) == 0 || p.Datasource.UID != "${datasource}") {
			t.Errorf("%s has no query, or does not follow the datasource variable", p.Title)
		}
		for _, other := range panels[:i] {
			a, b := p.GridPos, other.GridPos
			if p.ID == other.ID || a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H {
				t.Errorf("%s has the id or the place of %s", p.Title, other.Title)
			}
		}
	}
}

var (
	labelValues = regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	legendLabel = regexp.MustCompile(`\{\{(\w+)\}\}`)
)

// checkDashboard expands the variables as Grafana does for "All", and runs every query.
func checkDashboard(t *testing.T, p prometheus) {
	d := readDashboard(t)
	choices := map[string][]string{"partition": {"all", "cpu", "debug", "default", "empty", "gpu", "mixed", "ml"}, "host": {"a", "b", "c"}}
	all := []string{"$__rate_interval", "2m"}
	for _, v := range d.Templating.List {
		if v.Type == "datasource" {
			continue
		}
		m := labelValues.FindStringSubmatch(v.Query)
		if m == nil {
			t.Fatalf("variable %s is not a label_values query", v.Name)
		}
		if got := call[[]string](t, p, "label/"+m[2]+"/values", url.Values{"match[]": {m[1]}}); !slices.Equal(got, choices[v.Name]) {
			t.Errorf("variable %s offers %q, want %q", v.Name, got, choices[v.Name])
		}
		all = append(all, "$"+v.Name, v.AllValue)
	}
	onlyML := strings.NewReplacer(append([]string{"$partition", "ml"}, all...)...)

	queries := 0
	for _, panel := range d.Panels {
		for _, target := range panel.Targets {
			queries++
			settles(t, func() string {
				if problem := unfitToDraw(p.query(t, strings.NewReplacer(all...).Replace(target.Expr)), target.LegendFormat); problem != "" {
					return fmt.Sprintf("%s: %s: %s", panel.Title, target.Expr, problem)
				}
				return ""
			})
			for _, s := range p.query(t, onlyML.Replace(target.Expr)) {
				if other := s.labels[partition]; other != "" && other != "ml" {
					t.Errorf("%s shows partition %s when only ml is chosen", panel.Title, other)
				}
			}
		}
	}
	t.Logf("%d queries returned data", queries)
}

// unfitToDraw wants some series, all with real values and legends that tell them apart.
func unfitToDraw(samples []sample, legendFormat string) (problem string) {
	if len(samples) == 0 {
		return "no data"
	}
	seen := map[string]bool{}
	for _, s := range samples {
		legend := strings.TrimSpace(legendLabel.ReplaceAllStringFunc(legendFormat, func(m string) string { return s.labels[strings.Trim(m, "{}")] }))
		switch {
		case math.IsNaN(s.value) || math.IsInf(s.value, 0) || s.value < 0:
			return fmt.Sprintf("%v is %v", s.labels, s.value)
		case legend == "" || seen[legend]:
			return fmt.Sprintf("the legend %q does not identify %v", legend, s.labels)
		}
		seen[legend] = true
	}
	return ""
}
