package project_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// files lists the repository's files that match git's pathspecs.
func files(t *testing.T, pathspecs ...string) []string {
	return strings.Fields(inCheckout(t, append([]string{"git", "ls-files", "--cached", "--others", "--exclude-standard", "--"}, pathspecs...)...))
}

func pages(t *testing.T) []string { return files(t, "README.md", "docs/*.md") }

// squeeze drops indentation and empty lines.
func squeeze(text string) string {
	var lines []string
	for line := range strings.Lines(text) {
		if line = strings.Join(strings.Fields(line), " "); line != "" {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "\n")
}

// wantQuoted checks that a block stands, line for line, in one of the files.
func wantQuoted(t *testing.T, page, block string, sources []string) {
	if !slices.ContainsFunc(sources, func(path string) bool { return strings.Contains(squeeze(read(t, path)), squeeze(block)) }) {
		t.Errorf("%s: no tested file has this:\n%s", page, block)
	}
}

func TestGoSnippetsAreCompiledCode(t *testing.T) {
	sources, count := files(t, "*.go", ":!*generated_*"), 0
	for _, page := range pages(t) {
		for _, block := range harness.Blocks(t, page, "go") {
			wantQuoted(t, page, block, sources)
			count++
		}
	}
	if count == 0 {
		t.Error("no snippet was found")
	}
}

func TestConfigurationSnippetsAreValid(t *testing.T) {
	for _, page := range pages(t) {
		for _, block := range harness.Blocks(t, page, "yaml") {
			switch {
			case hasSection(block, "dist"): // the ocb suite builds it
			case isConfiguration(block):
				wantValid(t, page, "builtin:default", "yaml:"+block)
			default:
				wantQuoted(t, page, block, files(t, "*.yaml", "*.yml"))
			}
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	link, heading := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, page := range pages(t) {
		for _, m := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, m[2]
			if m[1] != "" {
				target = path.Join(path.Dir(page), m[1])
			}
			if _, err := os.Stat(harness.Checkout(target)); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if anchor != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(t, target), -1), func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == anchor
			}) {
				t.Errorf("%s: %s has no heading %s", page, target, anchor)
			}
		}
	}
}

func TestMakeTargetsInTheDocsExist(t *testing.T) {
	makefile := read(t, "Makefile")
	for _, page := range pages(t) {
		for _, m := range regexp.MustCompile("(?m)(?:^|`)make ([a-z-]+)(?:$|`| +[#A-Z])").FindAllStringSubmatch(read(t, page), -1) {
			if !strings.Contains(makefile, "\n"+m[1]+":") {
				t.Errorf("%s: there is no target %s", page, m[1])
			}
		}
	}
}
