package harness

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// ProcValue reads the number on the line "key: number" of a file such as /proc/meminfo.
func ProcValue(t testing.TB, path, key string) (value float64) {
	t.Helper()
	b, err := os.ReadFile(path)
	Must(t, err)
	_, rest, _ := strings.Cut("\n"+string(b), "\n"+key+":")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		t.Fatalf("%s in %s: %v", key, path, err)
	}
	return value
}
