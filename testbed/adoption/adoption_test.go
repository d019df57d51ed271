//go:build adoption

// Package adoption tests the module that `make sdk` writes, as an older service would use it.
package adoption

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const module = "github.com/otel-headroom/headroom"

// project is a module, and the Go that it is built with.
type project struct{ dir, goCommand string }

func (p project) run(t *testing.T, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(p.goCommand, args...)
	cmd.Dir, cmd.Stderr, cmd.Env = p.dir, &stderr, append(os.Environ(), "GOTOOLCHAIN=local", "GOROOT=")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}

func (p project) write(t *testing.T, file, text string) {
	harness.Must(t, os.WriteFile(filepath.Join(p.dir, file), []byte(text), 0o644))
}

// versions lists the module graph, and the Go that go.mod asks for.
func (p project) versions(t *testing.T) []string {
	return append(strings.Split(p.run(t, "list", "-m", "-f", "{{.Path}} {{.Version}}", "all"), "\n"), "go "+p.run(t, "list", "-m", "-f", "{{.GoVersion}}"))
}

// writeSDK returns the module in a folder that is laid out like a checkout called headroom.
func writeSDK(t *testing.T) project {
	t.Helper()
	sdk := project{filepath.Join(t.TempDir(), "headroom/dist/headroom-sdk"), os.Getenv("OLDEST_GO")}
	if out, err := exec.Command("make", "-C", harness.Checkout(), "sdk", "SDK="+sdk.dir).CombinedOutput(); err != nil {
		t.Fatalf("make sdk: %v\n%s", err, out)
	}
	named := "go" + sdk.run(t, "list", "-m", "-f", "{{.GoVersion}}")
	if got := sdk.run(t, "env", "GOVERSION"); !strings.HasPrefix(got, named+".") {
		t.Fatalf("OLDEST_GO is %s, and the SDK names %s", got, named)
	}
	return sdk
}

// beside makes a module next to the SDK's checkout.
func beside(t *testing.T, sdk project) project {
	p := project{filepath.Join(sdk.dir, "../../../app"), sdk.goCommand}
	harness.Must(t, os.Mkdir(p.dir, 0o755))
	return p
}

// adopt takes the manual's steps, and returns the versions that are new.
func (p project) adopt(t *testing.T, main string, replace ...string) []string {
	t.Helper()
	p.run(t, "mod", "tidy")
	before := p.versions(t)
	p.write(t, "main.go", main)
	p.run(t, replace...)
	p.run(t, "mod", "tidy")
	p.run(t, "build", "-o", "app")
	after := p.versions(t)
	t.Logf("%d modules before, and %d after", len(before)-1, len(after)-1)
	return slices.DeleteFunc(after, func(version string) bool { return slices.Contains(before, version) })
}

func documentedReplace(t *testing.T) []string {
	return strings.Fields(regexp.MustCompile(`mod edit -replace \S+`).FindString(harness.Block(t, "docs/sdk.md", "sh", "go mod edit")))
}

func wantOnlyTheSDK(t *testing.T, added []string) {
	t.Helper()
	if len(added) != 1 || !strings.HasPrefix(added[0], module+" ") {
		t.Errorf("adopting the SDK added or raised %q", added)
	}
}

func TestTheModuleIsTidyAndBuildsEverywhere(t *testing.T) {
	sdk := writeSDK(t)
	sdk.run(t, "mod", "tidy", "-diff")
	for _, platform := range []string{"linux/amd64", "linux/arm", "darwin/arm64", "windows/amd64"} {
		system, arch, _ := strings.Cut(platform, "/")
		t.Setenv("GOOS", system)
		t.Setenv("GOARCH", arch)
		sdk.run(t, "vet", "./...")
	}
}

func TestAnOlderServiceGetsToTheStatusPageWithNothingRaised(t *testing.T) {
	service := beside(t, writeSDK(t))
	harness.Must(t, os.CopyFS(service.dir, os.DirFS("testdata/service")))
	wantOnlyTheSDK(t, service.adopt(t, harness.Block(t, "docs/sdk.md", "go", "package main"), documentedReplace(t)...))

	collector := harness.Start(t, harness.Options{})
	collector.WaitReady(t)
	app := exec.CommandContext(t.Context(), filepath.Join(service.dir, "app"))
	app.Env, app.Stderr = []string{"OTEL_SERVICE_NAME=my-scheduler", "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + collector.HTTPAddr}, os.Stderr
	harness.Must(t, app.Start())
	t.Cleanup(func() { _ = app.Wait() }) // it is killed
	busy := regexp.MustCompile(`(?s)my-scheduler.*data-dispatcher="scheduler".*?data-label="Busy">[1-9][0-9]%`)
	harness.Eventually(t, "the busy share on the status page", func() bool { return busy.MatchString(harness.Get("http://" + collector.StatusAddr)) })
}

const usesBoth = `package main
import (
	_ "` + module + `/instrumentation/capacity"
	_ "` + module + `/instrumentation/dispatcher"
)
func main() {}`

// apiOnly makes a module that has only OpenTelemetry's API.
func apiOnly(t *testing.T, p project) project {
	p.write(t, "go.mod", "module example.com/app\ngo 1.23\nrequire go.opentelemetry.io/otel v1.32.0\n")
	p.write(t, "main.go", "package main\nimport _ \"go.opentelemetry.io/otel\"\nfunc main() {}\n")
	return p
}

func TestAProgramWithOnlyTheAPIGainsNoOtherModule(t *testing.T) {
	wantOnlyTheSDK(t, apiOnly(t, beside(t, writeSDK(t))).adopt(t, usesBoth, documentedReplace(t)...))
}

// This also shows that the other tests would see a version rise.
func TestTheWholeCheckoutStillServes(t *testing.T) {
	added := apiOnly(t, project{t.TempDir(), "go"}).adopt(t, usesBoth, "mod", "edit", "-replace", module+"="+harness.Checkout())
	for _, raised := range []string{"go ", "go.opentelemetry.io/otel "} {
		if !slices.ContainsFunc(added, func(version string) bool { return strings.HasPrefix(version, raised) }) {
			t.Errorf("%sis not among %q", raised, added)
		}
	}
}

// The tests need today's Go, for its fake clock.
func TestTheSDKsOwnTestsPassOnTheOldestOpenTelemetry(t *testing.T) {
	sdk := project{writeSDK(t).dir, "go"}
	const helpers = "internal/testkit/readertest"
	for _, folder := range []string{"instrumentation", helpers} {
		harness.Must(t, os.RemoveAll(filepath.Join(sdk.dir, folder)))
		harness.Must(t, os.CopyFS(filepath.Join(sdk.dir, folder), os.DirFS(harness.Checkout(folder))))
	}
	limit, err := os.ReadFile("testdata/limit.go")
	harness.Must(t, err)
	sdk.write(t, helpers+"/limit.go", string(limit))

	version := func(p project, path string) string { return p.run(t, "list", "-m", "-f", "{{.Version}}", path) }
	oldest, root := version(sdk, "go.opentelemetry.io/otel"), project{harness.Checkout(), "go"}
	edit := []string{"mod", "edit", "-go", root.run(t, "list", "-m", "-f", "{{.GoVersion}}"), "-require", "go.opentelemetry.io/otel/sdk/metric@" + oldest}
	for _, path := range []string{"github.com/google/go-cmp", "go.yaml.in/yaml/v3"} {
		edit = append(edit, "-require", path+"@"+version(root, path))
	}
	sdk.run(t, edit...)
	sdk.run(t, "mod", "tidy")
	for _, part := range []string{"", "/metric", "/sdk", "/sdk/metric"} {
		if got := version(sdk, "go.opentelemetry.io/otel"+part); got != oldest {
			t.Fatalf("otel%s is at %s, want %s", part, got, oldest)
		}
	}
	out := sdk.run(t, "test", "-trimpath", "-race", "-count=1", "-v", "./instrumentation/...")
	passed := strings.Count(out, "--- PASS")
	if t.Logf("%d tests passed on OpenTelemetry %s", passed, oldest); passed == 0 || strings.Contains(out, "--- SKIP") {
		t.Errorf("some did not run:\n%s", out)
	}
}
