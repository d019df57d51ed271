package lookup

import (
	"context"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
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
	id := hexID("a")
	for file, source := range map[string]func(hostFiles) func(context.Context, []subject) error{
		"var/lib/docker/containers/" + id + "/config.v2.json": func(h hostFiles) func(context.Context, []subject) error {
			return dockerFiles{host: h, dataRoot: "/var/lib/docker"}.ask
		},
		"var/lib/containers/storage/overlay-containers/containers.json": func(h hostFiles) func(context.Context, []subject) error {
			return podmanFiles{h}.ask
		},
		"run/containerd/io.containerd.runtime.v2.task/k8s.io/" + id + "/config.json": func(h hostFiles) func(context.Context, []subject) error {
			return kubernetesFiles{h}.ask
		},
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
			host, subjects := writeTree(t, map[string]string{file: "{"}), about(id)
			must(t, os.Chmod(string(host)+"/..", 0o755))
			must(t, fault.cause(host.path(file)))
			var err error
			unprivileged(func() { err = source(host)(t.Context(), subjects) })
			check(t, file+", "+fault.name, subjects[0].answer, nil)
			if fault.want == "" {
				must(t, err)
			} else {
				wantError(t, err, fault.want)
				wantError(t, err, file)
			}
		}
	}
}

func TestOneBrokenFileCostsOneName(t *testing.T) {
	a, b := hexID("a"), hexID("b")
	host := writeTree(t, map[string]string{
		"data/containers/" + a + "/config.v2.json":  `[]`,
		"data/containers/" + b + "/config.v2.json":  `{"Name":"/web","Config":{"Image":"bb:1"}}`,
		"data/containers/" + b + "/hostconfig.json": `{}`,
	})
	subjects := about(a, b)
	wantError(t, dockerFiles{host: host, dataRoot: "/data"}.ask(t.Context(), subjects), a)
	check(t, "the other", subjects[1].answer, &facts{Names: Names{Container: "web", Image: "bb:1"}, gpus: holding()})
}

func TestPodmanFiles(t *testing.T) {
	stored := func(id, name string) string {
		return `[{"id":"` + id + `","names":["` + name + `"],"metadata":"{\"image-name\":\"bb:1\"}"}]`
	}
	conmon := func(id, name string) string {
		return strings.Join([]string{"/usr/bin/conmon", "-c", id, "-b", "/scratch/overlay-containers/" + id + "/userdata", "-n", name, ""}, "\x00")
	}
	subjects := about(hexID("a"), hexID("b"), hexID("c"), hexID("d"), hexID("e"))
	subjects[3].OwnerUID = measure.Some[uint32](1000)
	host := writeTree(t, map[string]string{
		"var/lib/containers/storage/overlay-containers/volatile-containers.json": stored(hexID("a"), "rm"),

		"proc/10/comm": "conmon\n", "proc/10/cmdline": conmon(hexID("b"), "moved"),
		"scratch/overlay-containers/containers.json": stored(hexID("b"), "moved"),
		"proc/11/comm": "conmon\n", "proc/11/cmdline": conmon(hexID("c"), "unreadable-store"),
		"home/alice/.local/share/containers/storage/overlay-containers/containers.json": stored(hexID("d"), "rootless"),
		"proc/12/comm": "grep\n", "proc/12/cmdline": conmon(hexID("e"), "not-conmon"),
		"proc/13/comm": "conmon\n", "proc/13/cmdline": "conmon\x00-c",
	})
	check(t, "answers", answers(t, podmanFiles{host}.ask, subjects), []*facts{
		{Names: Names{Container: "rm", Image: "bb:1"}},
		{Names: Names{Container: "moved", Image: "bb:1"}},
		named("unreadable-store"),
		{Names: Names{Container: "rootless", Image: "bb:1"}},
		nil,
	})
}

func TestOnlyRootOrTheOwnerNamesAPodmanContainer(t *testing.T) {
	const alice, bob = 61000, 61001
	rootful, hers := about("a")[0], about("a")[0]
	hers.OwnerUID = measure.Some[uint32](alice)
	check(t, "trust", []bool{trusted(0, hers), trusted(alice, hers), trusted(bob, hers), trusted(alice, rootful)}, []bool{true, true, false, false})
}

func TestPasswd(t *testing.T) {
	host := writeTree(t, map[string]string{"etc/passwd": "root:x:0:0::/root:/bin/sh\n+\ntoor:x:0:0::/:\nalice:x:1000:1000::/home/alice:/bin/sh"})
	subjects := about("a", "b", "c")
	for i, uid := range []uint32{0, 1000, 7} {
		subjects[i].OwnerUID = measure.Some(uid)
	}
	check(t, "answers", answers(t, passwd{host}.ask, subjects), []*facts{{Names: Names{User: "root"}}, {Names: Names{User: "alice"}}, {}})
}

func TestReadPartition(t *testing.T) {
	host := writeTree(t, map[string]string{"good": " gpu pool\n", "empty": "\n", "two": "a\nb\n", "binary": "\xff", "long": strings.Repeat("x", 513)})
	name, err := readPartition(host.path("good"))
	must(t, err)
	check(t, "name", name, "gpu pool")
	for _, file := range []string{"empty", "two", "binary", "long"} {
		_, err := readPartition(host.path(file))
		wantError(t, err, "on one line")
	}
	_, err = readPartition(host.path("absent"))
	wantError(t, err, "no such file")
}
