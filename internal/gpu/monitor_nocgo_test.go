//go:build !linux || !cgo

package gpu

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

type logText struct{ strings.Builder }

func (l *logText) Infof(format string, args ...any) { fmt.Fprintf(l, format, args...) }
func (l *logText) Warnf(format string, args ...any) { fmt.Fprintf(l, format, args...) }

func TestWithoutCgo(t *testing.T) {
	for file, want := range map[string]measure.Opt[Cards]{
		"unrelated": measure.Some[Cards](0), "proc/driver/nvidia/version": {}, DefaultLibrary: {},
	} {
		root, log := t.TempDir(), &logText{}
		writeProc(t, procFS(root), file, "")
		m := Start(Options{Library: filepath.Join(root, DefaultLibrary), Root: root, Log: log})
		m.Begin()
		if got := m.Wait(t.Context()).Capacity; got != want || strings.Count(log.String(), "CGO_ENABLED=1") != 1 {
			t.Errorf("with %s: capacity = %+v, want %+v and the remedy once in %q", file, got, want, log)
		}
	}
}
