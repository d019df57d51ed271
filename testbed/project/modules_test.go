package project_test

import (
	"path"
	"slices"
	"strings"
	"testing"
)

func TestMakeTidyCoversEveryModule(t *testing.T) {
	words := strings.Fields(strings.ReplaceAll(inCheckout(t, "MAKEFLAGS=", "make", "--dry-run", "tidy"), ";", " "))
	modules := files(t, "go.mod", "*/go.mod")
	if len(modules) == 0 {
		t.Fatal("no module was found")
	}
	for _, file := range modules {
		if !slices.Contains(words, path.Dir(file)) {
			t.Errorf("make tidy misses %s: add its folder to MODULES or OTHER_MODULES", file)
		}
	}
}
