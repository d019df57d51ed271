//go:build rollout

// Package rollout tests what a user installs: packages, manifests, a clone and the SDK as a dependency.
package rollout

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// shell runs programs in a directory, with extra variables.
type shell struct {
	dir string
	env []string
}

func checkout(env ...string) shell { return shell{dir: harness.Checkout(), env: env} }

// try returns what a program prints, and an error that holds what it complained of.
func (s shell) try(program string, args ...string) (stdout, stderr string, err error) {
	var out, complaints bytes.Buffer
	cmd := exec.Command(program, args...)
	// A make that started the tests would hand its variables down.
	cmd.Dir, cmd.Env = s.dir, append(append(os.Environ(), "MAKEFLAGS="), s.env...)
	cmd.Stdout, cmd.Stderr = &out, &complaints
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, &out, &complaints)
	}
	return strings.TrimSpace(out.String()), complaints.String(), err
}

func (s shell) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, _, err := s.try(program, args...)
	harness.Must(t, err)
	return out
}

// refuses wants a program to fail, and to say why.
func (s shell) refuses(t *testing.T, why, program string, args ...string) {
	t.Helper()
	if out, complaints, err := s.try(program, args...); err == nil || !strings.Contains(out+complaints, why) {
		t.Errorf("%s %q: want a failure with %q, got %v\n%s%s", program, args, why, err, out, complaints)
	}
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in:\n%s", want, text)
		}
	}
}

func write(t *testing.T, path, contents string) {
	t.Helper()
	harness.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	harness.Must(t, os.WriteFile(path, []byte(contents), 0o644))
}
