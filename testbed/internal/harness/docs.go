package harness

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

var fence = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")

// Blocks returns the fenced blocks in a language on a page, such as "docs/sdk.md".
func Blocks(t testing.TB, page, language string) []string {
	t.Helper()
	text, err := os.ReadFile(Checkout(page))
	Must(t, err)
	return BlocksIn(string(text), language)
}

// BlocksIn is Blocks for a page's text.
func BlocksIn(text, language string) (blocks []string) {
	for _, m := range fence.FindAllStringSubmatch(text, -1) {
		if m[1] == language {
			blocks = append(blocks, m[2])
		}
	}
	return blocks
}

// Block returns the first of Blocks that contains a text.
func Block(t testing.TB, page, language, text string) string {
	t.Helper()
	for _, block := range Blocks(t, page, language) {
		if strings.Contains(block, text) {
			return block
		}
	}
	t.Fatalf("%s has no %s block with %q", page, language, text)
	return ""
}
