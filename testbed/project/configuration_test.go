package project_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// hasSection reports whether a text is YAML with any of the keys at its top.
func hasSection(text string, keys ...string) bool {
	var sections map[string]yaml.Node
	return yaml.Unmarshal([]byte(text), &sections) == nil && slices.ContainsFunc(keys, func(key string) bool {
		_, ok := sections[key]
		return ok
	})
}

// isConfiguration tells the collector's configuration, or a part of one, from other YAML.
func isConfiguration(text string) bool {
	return !hasSection(text, "dist") && hasSection(text, "receivers", "processors", "exporters", "extensions", "service")
}

// wantValid has the binary validate the merger of some configurations. A component is validated even if no pipeline names it.
func wantValid(t *testing.T, source string, uris ...string) {
	t.Helper()
	validate := exec.Command(harness.Binary(t), "validate")
	for _, uri := range uris {
		validate.Args = append(validate.Args, "--config="+uri)
	}
	// What the DaemonSet sets, and nothing of the caller's.
	validate.Env = []string{"NODE_NAME=node", "KUBELET_ENDPOINT=https://127.0.0.1:10250"}
	if out, err := validate.CombinedOutput(); err != nil {
		t.Errorf("%s: %v\n%s\n%s", source, err, out, strings.Join(uris, "\n"))
	}
}
