package host_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func writeFile(t *testing.T, name, text string) (path string) {
	path = filepath.Join(t.TempDir(), name)
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestHelpListsTheCommandsAndTheManualsVariables(t *testing.T) {
	t.Parallel()
	c := harness.Start(t, harness.Options{Args: []string{"--help"}})
	wantAccepted(t, c)
	wantLogged(t, c, "With no arguments", "\n  top ", "\n  doctor ", "\n  validate ", "\n  print-config ", "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_RESOURCE_ATTRIBUTES")
	for _, file := range []string{"docs/configuration.md", "cmd/otelcol-headroom/default.yaml"} {
		text, err := os.ReadFile(harness.Checkout(file))
		harness.Must(t, err)
		wantLogged(t, c, regexp.MustCompile(`HEADROOM_[A-Z_]+`).FindAllString(string(text), -1)...)
	}
}

func TestAYAMLErrorNamesItsFileAndLine(t *testing.T) {
	for name, tc := range map[string]struct{ text, want string }{
		"tab":       {"receivers:\n  headroom:\n    partition: a\n\thost_name: b\n", "line 4: found a tab"},
		"fence":     {"```yaml\nreceivers: {}\n```\n", "line 1: "},
		"duplicate": {"receivers:\n  headroom: {}\n\n  headroom: {}\n", `line 4: mapping key "headroom" already defined`},
		"list":      {"# Mine.\n- receivers\n", "line 2: a configuration must be a map"},
		"text":      {"HEADROOM_PARTITION=a\n", "line 1: a configuration must be a map"},
		"indent":    {"receivers:\n  headroom:\n    partition: a\n    cluster: b\n   host_name: c\n  otlp: {}\n", "line 5: "},
		"latin1":    {"receivers:\r\n  headroom:\r\n    cluster: z\xfcrich\r\n", "line 3: "},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := writeFile(t, "site.yaml", tc.text)
			commands := []string{"validate --config=" + path}
			if name == "tab" {
				commands = append(commands, "--config=file:"+path, "top --config "+path, "doctor --config="+path, "print-config --config="+path)
			}
			for _, command := range commands {
				wantRefused(t, harness.Start(t, harness.Options{Args: strings.Fields(command + " --config=builtin:default")}), path+": "+tc.want)
			}
		})
	}
}

// The manual warns of this.
func TestAReloadOfAWrongFileEndsTheCollectorAndNamesTheFile(t *testing.T) {
	t.Parallel()
	path := writeFile(t, "site.yaml", "# Nothing yet.\n")
	c := harness.Start(t, harness.Options{Args: []string{often, "--config=builtin:default", "--config=" + path}, Env: twoContainers(t)})
	awaitTwoSeries(t, c)
	harness.Must(t, os.WriteFile(path, []byte("receivers:\n\theadroom:\n"), 0o600))
	c.Signal(syscall.SIGHUP)
	wantRefused(t, c, path+": line 2: ")
}

func TestAFileOfPlainTextIsStillASecret(t *testing.T) {
	t.Parallel()
	const secret = "@not: [yaml"
	got := make(chan string, 1000)
	backend := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { got <- r.Header.Get("X-Key") }))
	t.Cleanup(backend.Close)
	site := writeFile(t, "site.yaml", "exporters:\n  otlp_http:\n    headers:\n      x-key: ${file:"+writeFile(t, "key", secret)+"}\n")
	harness.Start(t, harness.Options{
		Args: []string{often, "--config=builtin:default", "--config=" + site}, Env: append(twoContainers(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+backend.URL),
	})
	harness.Eventually(t, "a request", func() bool { return len(got) > 0 })
	if key := <-got; key != secret {
		t.Errorf("got %q", key)
	}
}

func TestYARNInOneCommand(t *testing.T) {
	t.Parallel()
	serve := func(scenario string) string {
		return yarntest.Serve(t, yarntest.Load(t, harness.Checkout("receiver/yarnreceiver/testdata/3.5.0", scenario+".zip"))).URL
	}
	sink := harness.NewSink(t)
	harness.Start(t, harness.Options{Args: []string{"--config=builtin:yarn"}, Env: []string{
		"HEADROOM_YARN_ENDPOINT=" + serve("standby") + ", " + strings.TrimPrefix(serve("reserved"), "http://"), "HEADROOM_CLUSTER=hadoop", "OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL,
	}})
	wantOnAll(t, sink.Await(t, "the queues", func(p metricstest.Points) bool { return p.Has("headroom.queue.guaranteed") }), clusterName, "hadoop")

	validate := []string{"validate", "--config=builtin:yarn"}
	wantAccepted(t, harness.Start(t, harness.Options{Args: validate}))
	wantRefused(t, harness.Start(t, harness.Options{Args: validate, Env: []string{"HEADROOM_YARN_ENDPOINT=ftp://rm"}}), "HEADROOM_YARN_ENDPOINT")
}

func TestAnEmptyKeyLeavesTheBuiltInConfigurationAsItIs(t *testing.T) {
	t.Parallel()
	env := append(otlpVariables("HEADERS=a=b ENDPOINT=http://"+harness.FreeAddr(t)), "HEADROOM_PARTITION=gpu", "HEADROOM_YARN_ENDPOINT=rm1")
	printed := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), harness.Binary(t), append([]string{"print-config"}, args...)...)
		cmd.Env = env
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Errorf("%v: %v: %s", args, err, out)
		}
		return string(out)
	}
	for base, texts := range map[string][]string{
		"--config=builtin:default": {
			"receivers:\n  headroom:\n    # collection_interval: 10s\n", "receivers:\nprocessors:\nexporters:\nextensions:\nservice:\n",
			"receivers:\n  otlp:\n    protocols:\nprocessors:\n  memory_limiter:\nexporters:\n  otlp_http:\n    headers:\n",
			"service:\n  telemetry:\n  pipelines:\n    metrics:\n    logs:\n",
		},
		"--config=builtin:yarn": {"receivers:\n  yarn:\n"},
	} {
		want := printed(base)
		for _, text := range texts {
			if got := printed(base, "--config="+writeFile(t, "site.yaml", text)); got != want {
				t.Errorf("%q changes %s", text, base)
			}
		}
	}
	if got := printed("--set=receivers.headroom=", "--set=exporters.debug=", "--set=service.pipelines.metrics.exporters=[otlp_http, debug]"); !strings.Contains(got, "partition: gpu") {
		t.Errorf("the partition is lost:\n%s", got)
	}
}

func TestVariablesFromAFileWithCarriageReturns(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	c := harness.Start(t, harness.Options{
		Args: []string{"print-config"}, Env: []string{"HEADROOM_PARTITION= 007\r", "HEADROOM_ROOT_PATH=" + root + "\r", "HEADROOM_MEMORY_LIMIT_MIB=512\r"},
	})
	wantAccepted(t, c)
	wantLogged(t, c, `partition: "007"`, "root_path: "+root+"\n", "limit_mib: 512\n")
}

func TestAWrongMemoryLimitNamesItsVariable(t *testing.T) {
	t.Parallel()
	validate := func(limit string, args ...string) *harness.Collector {
		return harness.Start(t, harness.Options{Args: append(args, "validate"), Env: []string{"HEADROOM_MEMORY_LIMIT_MIB=" + limit}})
	}
	for _, limit := range []string{"1GiB", "0", "-1"} {
		wantRefused(t, validate(limit), "HEADROOM_MEMORY_LIMIT_MIB must be", limit)
	}
	wantAccepted(t, validate("1GiB", "--set=processors.memory_limiter.limit_mib=512"))
	wantAccepted(t, validate("0", "--set=processors.memory_limiter.limit_percentage=50"))
}

func TestALaterYAMLDocumentIsIgnoredWithAWarning(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"receivers: {}\n---\nreceivers: {nonesuch: {}}\n": "line 2 starts another",
		"---\nreceivers: {}\n---\n---\n\na: b\n":          "line 4 starts another",
		"receivers: {}\n---\na: b\nc: @\n":                "line 4: ",
		"# Mine.\n---\nreceivers: {}\n---\n# No more.\n":  "",
	} {
		path := writeFile(t, "site.yaml", text)
		c := harness.Start(t, harness.Options{Args: []string{"validate", "--config=builtin:default", "--config=" + path}})
		if wantAccepted(t, c); want != "" {
			wantLogged(t, c, "first YAML document of "+path+": "+want)
		} else if c.Log() != "" {
			t.Errorf("%q gives a warning", text)
		}
	}
}

func TestAPathWithAColonIsAFile(t *testing.T) {
	t.Parallel()
	wantAccepted(t, harness.Start(t, harness.Options{Args: []string{"validate", "--config=builtin:default", "--config=" + writeFile(t, "a:b.yaml", "{}")}}))
}
