package all

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/lookup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/docker"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

// unprivileged runs f with file permissions enforced, even for root.
func unprivileged(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()      // and never unlocked, so the thread ends here
		_ = syscall.Setfsuid(65534) // has no effect unless we are root
		f()
	}()
	<-done
}

func TestFilesThatMisbehave(t *testing.T) {
	id := pt.HexID("a")
	for file, name := range map[string]string{
		"var/lib/docker/containers/" + id + "/config.v2.json":                        "docker_files",
		"var/lib/containers/storage/overlay-containers/containers.json":              "podman_files",
		"run/containerd/io.containerd.runtime.v2.task/k8s.io/" + id + "/config.json": "kubernetes_files",
	} {
		for _, fault := range []struct {
			name, want string
			cause      func(path string) error
		}{
			{"absent", "", os.Remove},
			{"forbidden", "", func(path string) error { return os.Chmod(path, 0) }},
			{"malformed", "unexpected end of JSON", func(string) error { return nil }},
			{"huge", "limit of 64 MiB", func(path string) error { return os.Truncate(path, 1<<30) }},
			{"a pipe", "not a regular file", func(path string) error { os.Remove(path); return syscall.Mkfifo(path, 0o644) }},
		} {
			host, subjects := pt.WriteTree(t, map[string]string{file: "{"}), pt.About(id)
			pt.Must(t, os.Chmod(string(host)+"/..", 0o755))
			pt.Must(t, fault.cause(host.Path(file)))
			var err error
			unprivileged(func() {
				err = sourcesNamed(name, host, Config{Docker: docker.Config{DataRoot: "/var/lib/docker"}})[0].Ask(t.Context(), subjects)
			})
			pt.Check(t, file+", "+fault.name, subjects[0].Answer, nil)
			if fault.want == "" {
				pt.Must(t, err)
			} else {
				pt.WantError(t, err, fault.want)
				pt.WantError(t, err, file)
			}
		}
	}
}

func TestHTTPSourcesThatMisbehave(t *testing.T) {
	sources := map[string]struct {
		name  string
		index int
	}{"engine names": {"docker", 0}, "engine grants": {"docker", 1}, "kubelet": {"kubelet", 0}, "node manager": {"node_manager", 0}}
	body := func(text string) func(http.ResponseWriter, *http.Request, func()) {
		return func(w http.ResponseWriter, _ *http.Request, _ func()) { _, _ = io.WriteString(w, text) }
	}
	faults := []struct {
		name, want string
		serve      func(w http.ResponseWriter, r *http.Request, giveUp func())
	}{
		{"down", "connect: ", nil},
		{"forbidden", "403 Forbidden", func(w http.ResponseWriter, _ *http.Request, _ func()) { w.WriteHeader(http.StatusForbidden) }},
		{"redirect", "307 Temporary Redirect", func(w http.ResponseWriter, r *http.Request, _ func()) {
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}},
		{"slow", "context canceled", func(w http.ResponseWriter, r *http.Request, giveUp func()) {
			_, _ = io.WriteString(w, "[")
			w.(http.Flusher).Flush()
			giveUp()
			<-r.Context().Done()
		}},
		{"endless", "limit of 64 MiB", func(w http.ResponseWriter, _ *http.Request, _ func()) {
			for chunk, err := make([]byte, 1<<20), error(nil); err == nil; {
				_, err = w.Write(chunk)
			}
		}},
		{"not JSON", "invalid character", body("<html>")},
		{"cut short", "unexpected end", body(`{"items":[{`)},
		{"another service", "get ", body(`{}`)},
	}
	for name, source := range sources {
		for _, fault := range faults {
			t.Run(name+"/"+fault.name, func(t *testing.T) {
				ctx, giveUp := context.WithCancel(t.Context())
				defer giveUp()
				handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fault.serve(w, r, giveUp) })
				socket, server := pt.ServeUnix(t, handler), httptest.NewServer(handler)
				defer server.Close()
				if fault.serve == nil {
					server.Close()
					pt.Must(t, os.Remove(socket))
				}
				endpoint := fetch.Endpoint{URL: server.URL}
				cfg := Config{Docker: docker.Config{Socket: socket}, Kubernetes: kubernetes.Config{Kubelet: endpoint}, NodeManager: endpoint}
				subjects := pt.About(pt.HexID("a"))
				_, err := sourcesNamed(source.name, "", cfg)[source.index].Call(ctx, subjects)
				pt.WantError(t, err, fault.want)
				pt.Check(t, "answer", subjects[0].Answer, nil)
			})
		}
	}
}

func TestNameDoesNotWaitForAContainerThatTheEngineHasLocked(t *testing.T) {
	socket := pt.ServeUnix(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/containers/json" {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, `[{"Id":"`+pt.HexID("a")+`","State":"running","Names":["/web"]}]`)
	}))
	platforms := New(platform.Host{Files: fetch.Root(t.TempDir())}, Config{Docker: docker.Config{Socket: socket}})
	r := lookup.New(platforms.Sources, time.Hour)
	defer r.Close(t.Context())
	id, p := platforms.Match(platform.PlaceOf("/docker/" + pt.HexID("a")))
	described := lookup.Description{Withheld: true}
	for deadline := time.Now().Add(time.Minute); described.Withheld && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		described = r.Describe(t.Context(), []lookup.Container{{Identity: &id, Platform: p}})[0]
	}
	pt.Check(t, "held", described.Withheld, false)
	pt.Check(t, "name", described.Names.Container, "web")
	pt.Check(t, "sources reported", len(r.Statuses()), 1)
}

func TestNothingButFilesUnlessConfigured(t *testing.T) {
	for _, s := range New(platform.Host{}, Config{}).Sources {
		if s.Remote {
			t.Errorf("%s is on by default", s.Name)
		}
	}
}

func TestPathNames(t *testing.T) {
	for id, want := range map[platform.Identity]platform.Names{
		{Runtime: "yarn", ID: "container_1700000000000_0007_01_000002"}:           {JobID: "application_1700000000000_0007"},
		{Runtime: "yarn", ID: "container_e104_1700000000000_12345_02_1000002"}:    {JobID: "application_1700000000000_12345"},
		{Runtime: "slurm", ID: "job_42", OwnerUID: measure.Some[uint32](1000)}:    {JobID: "42", UserID: "1000"},
		{Runtime: "slurm", ID: "sEKNKTV3WPV500"}:                                  {},
		{Runtime: "nomad", ID: "5e1c0b52-0a4e-4c1f-8d55-1f0e7c2b9a10.web.v2"}:     {JobID: "5e1c0b52-0a4e-4c1f-8d55-1f0e7c2b9a10", Task: "web.v2", Container: "web.v2"},
		{Runtime: "systemd", ID: "nginx.service"}:                                 {Container: "nginx.service"},
		{Runtime: "lxc", ID: "box"}:                                               {Container: "box"},
		{Runtime: "podman", ID: pt.HexID("a"), OwnerUID: measure.Some[uint32](0)}: {UserID: "0"},
	} {
		list := New(platform.Host{}, Config{}).List
		p := list[slices.IndexFunc(list, func(p platform.Platform) bool { return p.Runtime == id.Runtime })]
		pt.Check(t, id.ID, p.NamesIn(&id), want)
	}
}

func sourcesNamed(name string, root fetch.Root, cfg Config) []platform.Source {
	return slices.DeleteFunc(New(platform.Host{Files: root}, cfg).Sources, func(s platform.Source) bool { return s.Name != name })
}
