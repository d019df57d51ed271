//go:build guest

// Package guest_test boots a small QEMU guest on pure cgroup v2, and runs the tests in ./inside there.
package guest_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestOnPureV2(t *testing.T) {
	tests := filepath.Join(t.TempDir(), "inside.test")
	for _, cmd := range []*exec.Cmd{
		exec.Command("go", "test", "-c", "-tags", "inside", "-o", tests, "./inside"),
		exec.Command("./boot.sh", harness.Binary(t), tests, "-test.v"),
	} {
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		harness.Must(t, cmd.Run())
	}
}
