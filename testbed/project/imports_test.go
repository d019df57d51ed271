// Package project_test checks the repository itself: its imports, its vocabulary and its docs.
package project_test

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const module = "github.com/otel-headroom/headroom/"

// inCheckout runs a command, or an assignment and a command, at the top of the repository.
func inCheckout(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("env", args...)
	cmd.Dir, cmd.Stderr = harness.Checkout(), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func read(t *testing.T, path string) string {
	t.Helper()
	b, err := os.ReadFile(harness.Checkout(path))
	harness.Must(t, err)
	return string(b)
}

func TestImportsPointOneWay(t *testing.T) {
	// For the packages under each path: which of ours they may link, and which others they may not.
	rules := []struct{ from, ours, banned string }{
		{"semconv", "^$", "^go.opentelemetry.io/(collector|otel/sdk)"},
		{"instrumentation", "^semconv$|^instrumentation/internal/", "^go.opentelemetry.io/(collector|otel/sdk)"},
		{"internal/common/httpserver", "^internal/common/ticking$", "^$"},
		{"internal/common/vitals", "^internal/common/(health|pressure)$", "^go.opentelemetry.io/"},
		{"internal/common/shared", "^$", "^go.opentelemetry.io/collector/pdata/p(metric|log)"},
		{"internal/testkit/metricstest", "^$", "^$"},
		{"internal/platform/yarn/yarntest", "^internal/|^semconv$", "^$"},
		{"internal/platform/slurm/slurmtest", "^internal/testkit/metricstest$", "^$"},
		{"internal/platform/kubernetes/kubetest", "^internal/testkit/metricstest$", "^$"},
		{"internal/platform/kubernetes/kubeapi", "^$", "^go.opentelemetry.io/"},
		{"internal/platform/kubernetes/podspec", "^$", "^go.opentelemetry.io/"},
		{"internal/testkit/readertest", "^$", "^go.opentelemetry.io/collector"},
		{"internal/testkit/platformtest", "^internal/|^semconv$", "^go.opentelemetry.io/collector"},
		{"internal/common/setting", "^$", "^go.opentelemetry.io/collector/pdata"},
		{"internal/common", "^$", "^go.opentelemetry.io/"},
		{"internal/linux", "^internal/(linux|common)/", "^go.opentelemetry.io/"},
		{"internal/gpu/all", "^internal/(gpu|linux|common)", "^go.opentelemetry.io/"},
		{"internal/gpu/nvidia", "^internal/(gpu$|linux|common)", "^go.opentelemetry.io/"},
		// The rest knows no vendor but itself.
		{"internal/gpu", "^internal/(gpu$|linux|common)", "^go.opentelemetry.io/|^github.com/NVIDIA/"},
		// These two know no scheduler.
		{"internal/cluster/report", "^internal/(cluster$|common/)|^semconv$", "^$"},
		{"internal/cluster", "^internal/common/", "^go.opentelemetry.io/"},
		{"internal/platform", "^internal/(platform|cluster$|linux|common)|^semconv$", "^go.opentelemetry.io/collector"},
		{"internal/node/account", "^internal/common/measure$|^semconv$", "^go.opentelemetry.io/collector"},
		// These two know the platforms' vocabulary, and no platform.
		{"internal/node/grant", "^internal/(node/account|platform|platform/fetch|linux/.*|common/.*)$|^semconv$", "^go.opentelemetry.io/collector"},
		{"internal/node/lookup", "^internal/(platform|platform/fetch|linux/.*|common/.*)$", "^go.opentelemetry.io/"},
		{"internal/node", "^internal/(node|platform|gpu$|linux|common)|^semconv$", "^go.opentelemetry.io/collector"},
		{"internal/", "^internal/|^semconv$", "^go.opentelemetry.io/collector/pdata"},
		{"receiver/headroomreceiver", "^internal/|^semconv$|^receiver/headroomreceiver/", "^$"},
		{"receiver/yarnreceiver", "^internal/|^semconv$|^instrumentation/|^receiver/yarnreceiver/", "^$"},
		{"receiver/slurmreceiver", "^internal/|^semconv$|^receiver/slurmreceiver/", "^$"},
		{"receiver/kubernetesreceiver", "^internal/|^semconv$|^receiver/kubernetesreceiver/", "^k8s.io/client-go/(informers|kubernetes|tools/cache)"},
		{"exporter/statusexporter", "^internal/common/|^semconv$|^exporter/statusexporter/", "^$"},
		{"exporter/prometheusliteexporter", "^internal/common/|^semconv$|^exporter/prometheusliteexporter/", "^$"},
	}
	var listing string
	for _, dir := range []string{".", "receiver/kubernetesreceiver"} {
		listing += inCheckout(t, "go", "list", "-C", dir, "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	}
	for line := range strings.Lines(listing) {
		fields := strings.Fields(line)
		from := strings.TrimPrefix(fields[0], module)
		i := slices.IndexFunc(rules, func(r struct{ from, ours, banned string }) bool { return strings.HasPrefix(from, r.from) })
		if i < 0 {
			t.Errorf("no rule covers %s", from)
			continue
		}
		ours, banned := regexp.MustCompile(rules[i].ours), regexp.MustCompile(rules[i].banned)
		for _, dep := range fields[1:] {
			if own, isOurs := strings.CutPrefix(dep, module); isOurs && !ours.MatchString(own) || !isOurs && banned.MatchString(dep) {
				t.Errorf("%s links %s", from, dep)
			}
		}
	}
}

func TestTheSDKLinksOnlyTheAPIAndBuildsEverywhere(t *testing.T) {
	// xxhash comes with the API's attribute package, and the other three with its global provider.
	allowed := []string{
		"", strings.TrimSuffix(module, "/"), "go.opentelemetry.io/otel", "go.opentelemetry.io/otel/metric",
		"go.opentelemetry.io/otel/trace", "go.opentelemetry.io/otel/log", "github.com/cespare/xxhash/v2",
		"github.com/go-logr/logr", "github.com/go-logr/stdr", "go.opentelemetry.io/auto/sdk",
	}
	for _, system := range []string{"linux", "darwin", "windows"} {
		inCheckout(t, "GOOS="+system, "go", "build", "./instrumentation/...", "./semconv")
		modules := inCheckout(t, "GOOS="+system, "go", "list", "-deps", "-f", "{{with .Module}}{{.Path}}{{end}}", "./instrumentation/...", "./semconv")
		for linked := range strings.FieldsSeq(modules) {
			if !slices.Contains(allowed, linked) {
				t.Errorf("on %s the SDK links %s", system, linked)
			}
		}
	}
}

func TestTheRootModuleRequiresNoPeer(t *testing.T) {
	for _, peer := range []string{"k8s.io/client-go", "cadvisor", "opencontainers/cgroups"} {
		if strings.Contains(read(t, "go.mod"), peer) {
			t.Errorf("go.mod requires %s", peer)
		}
	}
}

func TestManifestsNameTheVersionsThatAreBuilt(t *testing.T) {
	manifests := read(t, "cmd/otelcol-headroom/manifest.yaml") + harness.Block(t, "docs/configuration.md", "yaml", "dist:")
	required := read(t, "cmd/otelcol-headroom/go.mod")
	modules := regexp.MustCompile(`gomod: (\S+ \S+)`).FindAllStringSubmatch(manifests, -1)
	for _, m := range modules {
		if !strings.Contains(required, "\t"+m[1]+"\n") {
			t.Errorf("the distribution's go.mod does not require %s", m[1])
		}
	}
	if len(modules) == 0 {
		t.Error("the manifests name no module")
	}
}
