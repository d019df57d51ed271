package project_test

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// release is the commit that the Makefile names as the last release. A shallow clone may lack it, and then fails these tests.
type release string

func lastRelease(t *testing.T) release {
	m := regexp.MustCompile(`(?m)^RELEASED := (\w+)$`).FindStringSubmatch(read(t, "Makefile"))
	if m == nil {
		t.Fatal("the Makefile does not set RELEASED")
	}
	return release(m[1])
}

func (r release) read(t *testing.T, file string) string {
	return inCheckout(t, "git", "show", string(r)+":"+file)
}

// files lists the files at or below some paths that have one of the extensions.
func (r release) files(t *testing.T, paths []string, extensions ...string) []string {
	all := strings.Fields(inCheckout(t, append([]string{"git", "ls-tree", "-r", "--name-only", string(r), "--"}, paths...)...))
	return slices.DeleteFunc(all, func(file string) bool { return !slices.Contains(extensions, path.Ext(file)) })
}

// attributesByEntry reads a golden list. Its keys are a source, a name, a kind and a unit.
func attributesByEntry(list string) map[string][]string {
	entries := map[string][]string{}
	for line := range strings.Lines(list) {
		f := strings.Fields(strings.ReplaceAll(line, ",", " "))
		entries[strings.Join(f[:4], " ")] = f[4:]
	}
	return entries
}

// Another test holds today's golden list to the code. This one keeps -update from taking anything out of it.
func TestTheReleasedVocabularyIsKept(t *testing.T) {
	released, today := attributesByEntry(lastRelease(t).read(t, golden)), attributesByEntry(read(t, golden))
	if len(released) == 0 {
		t.Fatal("the released list is empty")
	}
	for entry, attributes := range released {
		kept, ok := today[entry]
		if !ok {
			t.Errorf("gone, or of another kind or unit: %s", entry)
			continue
		}
		for _, attribute := range attributes {
			if !slices.Contains(kept, attribute) {
				t.Errorf("%s has lost %s", entry, attribute)
			}
		}
	}
}

func TestTheReleasedDefaultConfigurationIsValid(t *testing.T) {
	const file = "cmd/otelcol-headroom/default.yaml"
	wantValid(t, file, "yaml:"+lastRelease(t).read(t, file))
}

func TestTheReleasedSnippetsAreValid(t *testing.T) {
	r, snippets := lastRelease(t), map[string][]string{}
	for _, page := range r.files(t, []string{"README.md", "docs"}, ".md") {
		snippets[page] = harness.BlocksIn(r.read(t, page), "yaml")
	}
	wantValidOverTheDefault(t, snippets)
}

func TestTheReleasedDeploymentsAreValid(t *testing.T) {
	r, texts := lastRelease(t), map[string][]string{}
	for _, file := range r.files(t, []string{"deploy"}, ".yaml", ".yml") {
		// Validation looks for the folder at which the DaemonSet mounts its host.
		texts[file] = []string{strings.ReplaceAll(r.read(t, file), "/hostfs", t.TempDir())}
	}
	wantValidOverTheDefault(t, texts)
}

// wantValidOverTheDefault validates those of each file's texts that configure a collector, merged as they are after an upgrade.
func wantValidOverTheDefault(t *testing.T, texts map[string][]string) {
	count := 0
	for file := range texts {
		for _, text := range texts[file] {
			if isConfiguration(text) {
				wantValid(t, file, "builtin:default", "yaml:"+text)
				count++
			}
		}
	}
	if t.Logf("%d configurations", count); count == 0 {
		t.Error("no configuration was found")
	}
}
