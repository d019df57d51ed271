//go:build backends

package backends

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const alertCases = "testdata/alerts.yaml"

func TestPromtool(t *testing.T) {
	dir := harness.Checkout("deploy/prometheus")
	for _, args := range [][]string{
		{"check", "config", "--lint=all", "--lint-fatal", dir + "/scrape.yaml", dir + "/cadvisor-scrape.yaml", dir + "/otlp.yaml"},
		{"test", "rules", "testdata/rules.yaml", "testdata/partitions.yaml", "testdata/owners.yaml", alertCases},
	} {
		if out, err := exec.Command(tool(t, "promtool"), args...).CombinedOutput(); err != nil {
			t.Errorf("promtool %v: %v\n%s", args, err, out)
		}
	}
}

func TestEveryAlertHasCasesFiringAndNot(t *testing.T) {
	var file struct {
		Tests []struct {
			Cases []struct {
				Alertname string
				Firing    []yaml.Node `yaml:"exp_alerts"`
			} `yaml:"alert_rule_test"`
		}
	}
	data, err := os.ReadFile(alertCases)
	harness.Must(t, err)
	harness.Must(t, yaml.Unmarshal(data, &file))
	firing, quiet := map[string]int{}, map[string]int{}
	for _, test := range file.Tests {
		for _, c := range test.Cases {
			if len(c.Firing) > 0 {
				firing[c.Alertname]++
			} else {
				quiet[c.Alertname]++
			}
		}
	}
	alerts := regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(deployed(t, "prometheus/alerts.yaml"), -1)
	if len(alerts) != len(firing) {
		t.Errorf("%d alerts, and cases that fire for %d", len(alerts), len(firing))
	}
	for _, alert := range alerts {
		if name := alert[1]; firing[name] == 0 || quiet[name] == 0 {
			t.Errorf("%s has %d cases where it fires and %d where it does not", name, firing[name], quiet[name])
		}
	}
}
