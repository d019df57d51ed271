package lookup

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

func check[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	everything := cmp.Exporter(func(reflect.Type) bool { return true })
	plainCPUs := cmp.Transformer("", func(c measure.CPUs) float64 { return float64(c) })
	if diff := cmp.Diff(want, got, everything, cmpopts.EquateEmpty(), cmpopts.EquateApprox(0, 1e-9), plainCPUs); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("error = %v, want one with %q", err, text)
	}
}

func cpus(n float64) measure.Opt[measure.CPUs]       { return measure.Some(measure.CPUs(n)) }
func mib(n measure.Bytes) measure.Opt[measure.Bytes] { return measure.Some(n << 20) }
func count(n float64) measure.Opt[float64]           { return measure.Some(n) }
func raw(n uint64) measure.Opt[uint64]               { return measure.Some(n) }
func holding(gpus ...gpuRef) measure.Opt[[]gpuRef]   { return measure.Some(gpus) }

func hexID(digit string) string { return strings.Repeat(digit, 64) }

func about(ids ...string) []subject {
	subjects := make([]subject, len(ids))
	for i, id := range ids {
		subjects[i].Identity = workload.Identity{ID: id, Path: "/" + id}
	}
	return subjects
}

// answers asks and returns the answers, in order.
func answers(t *testing.T, ask func(context.Context, []subject) error, subjects []subject) []*facts {
	t.Helper()
	must(t, ask(t.Context(), subjects))
	got := make([]*facts, len(subjects))
	for i, s := range subjects {
		got[i] = s.answer
	}
	return got
}

// writeTree writes files under a new directory. Content "-> TARGET" makes a link.
func writeTree(t *testing.T, files map[string]string) hostFiles {
	t.Helper()
	root := hostFiles(t.TempDir())
	for name, content := range files {
		file := root.path(name)
		must(t, os.MkdirAll(filepath.Dir(file), 0o755))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, file))
		} else {
			must(t, os.WriteFile(file, []byte(content), 0o644))
		}
	}
	return root
}

// replies serves a body for each path, and 404 for the rest.
type replies map[string]string

func (r replies) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, ok := r[req.URL.EscapedPath()]
	if !ok {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write([]byte(body))
}

func serveTCP(t *testing.T, h http.Handler) api {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return newAPI(Endpoint{URL: server.URL})
}

// listenUnix avoids t.TempDir, whose paths can be too long for a socket.
func listenUnix(t *testing.T) net.Listener {
	t.Helper()
	dir, err := os.MkdirTemp("", "lookup") //nolint:usetesting // see above
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "s"))
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

func serveUnix(t *testing.T, h http.Handler) (socket string) {
	server := &httptest.Server{Listener: listenUnix(t), Config: &http.Server{Handler: h}}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
