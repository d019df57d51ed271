//go:build guest

// Package guest_test boots a small QEMU guest on pure cgroup v2, and runs tests there.
package guest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestOnPureV2(t *testing.T) {
	for _, suite := range []struct{ dir, tests string }{{"inside", "."}, {"../host", "WatchedTree|PeriodsAndModes|Processes"}} {
		t.Run(filepath.Base(suite.dir), func(t *testing.T) {
			tests := filepath.Join(t.TempDir(), "tests")
			for _, cmd := range []*exec.Cmd{
				exec.Command("go", "test", "-c", "-tags", "inside", "-o", tests, "./"+suite.dir),
				exec.Command("./boot.sh", harness.Binary(t), tests, "-test.v", "-test.run", suite.tests),
			} {
				cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
				harness.Must(t, cmd.Run())
			}
		})
	}
}
