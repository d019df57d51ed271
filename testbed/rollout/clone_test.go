//go:build rollout

package rollout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const module = "github.com/otel-headroom/headroom"

// publish puts the checkout's last commit in a new bare repository, and returns its URL.
func publish(t *testing.T) string {
	t.Helper()
	url := "file://" + t.TempDir()
	checkout().run(t, "git", "init", "--bare", "--initial-branch=main", strings.TrimPrefix(url, "file://"))
	checkout().run(t, "git", "push", "--no-verify", url, "HEAD:refs/heads/main")
	return url
}

func clone(t *testing.T, url string) shell {
	t.Helper()
	sh := shell{dir: filepath.Join(t.TempDir(), "any-name")}
	checkout().run(t, "git", "clone", url, sh.dir)
	return sh
}

func TestCloneAndGoGet(t *testing.T) {
	url := publish(t)
	cloned := clone(t, url)
	cloned.run(t, "make", "build")
	commit := cloned.run(t, "git", "rev-parse", "HEAD")
	contains(t, cloned.run(t, "bin/otelcol-headroom", "--version"), "version "+commit[:7])
	collector := harness.Start(t, harness.Options{Binary: filepath.Join(cloned.dir, "bin/otelcol-headroom")})
	wantsToServe(t, collector, "headroom_node_capacity{")

	// Git takes our module from the local URL, and may use no other kind.
	app := shell{dir: t.TempDir(), env: []string{
		"GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + url + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + collector.HTTPAddr,
	}}
	harness.Must(t, os.CopyFS(app.dir, os.DirFS("testdata/consumer")))
	// The example's version of the exporter, so that a later one cannot ask for a later Go.
	exporter := cloned.run(t, "go", "list", "-C", "examples", "-m", "-f", "{{.Path}}@{{.Version}}", "go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp")
	app.run(t, "go", "mod", "init", "example.com/app")
	app.run(t, "go", "get", module+"/instrumentation/dispatcher@"+commit, exporter)
	app.run(t, "go", "mod", "tidy")
	contains(t, app.run(t, "go", "list", "-m", module), commit[:12])
	if linked := app.run(t, "go", "list", "-deps", "."); strings.Contains(linked, "go.opentelemetry.io/collector") || strings.Contains(linked, "nvml") {
		t.Errorf("the SDK brings in the collector or NVML:\n%s", linked)
	}
	app.run(t, "go", "run", ".")
	wantsToServe(t, collector, `headroom_dispatcher_events_total{headroom_dispatcher_name="app",headroom_event_type="tick",job="app"} 3`)
	wantsToServe(t, collector, `headroom_cluster_capacity{headroom_partition="default",headroom_resource_type="cpu",job="app"} 8`)
}

// TestDockerContextBuilds takes the steps of the Dockerfile's first stage, with this machine's Go.
func TestDockerContextBuilds(t *testing.T) {
	context := clone(t, publish(t))
	context.run(t, "sh", "-c", "rm -rf $(cat .dockerignore)")
	context.run(t, "go", "mod", "download", "-C", "cmd/otelcol-headroom")
	context.run(t, "make", "build", "VERSION="+version)
	contains(t, context.run(t, "bin/otelcol-headroom", "--version"), "version "+version)
}

func TestAPIDiff(t *testing.T) {
	sh := clone(t, publish(t))
	apidiff := []string{"-s", "apidiff", "BASE=HEAD"}
	probe := filepath.Join(sh.dir, "semconv/probe.go")
	write(t, probe, "package semconv\nfunc Kept(int) {}\nfunc Removed() {}\n")
	write(t, filepath.Join(sh.dir, "internal/probe/probe.go"), "package probe\nfunc Hidden() {}\n")
	sh.run(t, "git", "add", ".")
	sh.run(t, "git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--no-verify", "-m", "Add probes")

	harness.Must(t, os.RemoveAll(filepath.Join(sh.dir, "internal/probe")))
	contains(t, sh.run(t, "make", apidiff...), "The exported API is the same")
	write(t, probe, "package semconv\nfunc Kept(int) {}\nfunc Removed() {}\nfunc Added() {}\n")
	contains(t, sh.run(t, "make", apidiff...), "Added: added")
	write(t, probe, "package semconv\nfunc Kept(int) {}\n")
	sh.refuses(t, "Removed: removed", "make", apidiff...)
	sh.refuses(t, "nowhere is not a commit", "make", "apidiff", "BASE=nowhere")

	// With no BASE it compares with the release, which had no probe.
	contains(t, sh.run(t, "make", "-s", "apidiff"), "Kept: added")
}
