package main

import (
	"strings"
	"testing"
)

func FuzzEveryErrorInAFileHasALine(f *testing.F) {
	for _, seed := range []string{"", "a: 1", "a:\n\tb: 1", "a: *b", "a: \xff", "- a", "a: 1\na: 2", "? [a]\n: b", "a: !!int b", "---\n---\n...\n--- a"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		if _, err := parseConfig(text); err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("%q gives %v", text, err)
		} else if err == nil {
			laterDocument(text)
		}
	})
}
