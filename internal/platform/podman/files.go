package podman

import (
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// podmanFiles reads Podman's container stores, which need their owner's or
// root's rights, and conmon's command line, which needs none.
type podmanFiles struct{ host fetch.Root }

func (p podmanFiles) ask(_ context.Context, subjects []platform.Subject) error {
	var errs fetch.FileErrors
	p.readStore(p.host.Path("var/lib/containers/storage/overlay-containers"), subjects, &errs)
	if !slices.ContainsFunc(subjects, platform.Unanswered) {
		return errs.First
	}

	// A rootless container, or one in a store that was moved, is found through its conmon.
	monitors := p.monitors(subjects)
	var stores []string
	for i, s := range subjects {
		if m, ok := monitors[i]; ok {
			stores = append(stores, p.host.Path(m.store))
		} else if platform.Unanswered(s) && s.OwnerUID.Known() {
			stores = append(stores, p.homeStores(s)...)
		}
	}
	slices.Sort(stores)
	for _, store := range slices.Compact(stores) {
		p.readStore(store, subjects, &errs)
	}
	for i, m := range monitors {
		if platform.Unanswered(subjects[i]) {
			subjects[i].Answer = &platform.Facts{Names: platform.Names{Container: m.name}}
		}
	}
	return errs.First
}

func (p podmanFiles) homeStores(s platform.Subject) []string {
	var stores []string
	homes, _ := hostfs.ReadDir(p.host.Path("home")) // as good as empty if unreadable
	for _, home := range homes {
		if speaksFor(p.host.Path("home", home), s) {
			stores = append(stores, p.host.Path("home", home, ".local/share/containers/storage/overlay-containers"))
		}
	}
	return stores
}

func (p podmanFiles) readStore(dir string, subjects []platform.Subject, errs *fetch.FileErrors) {
	// Containers run with --rm are in the second file.
	for _, name := range []string{"containers.json", "volatile-containers.json"} {
		file := filepath.Join(dir, name)
		stored, err := fetch.ReadJSON[[]struct {
			ID       string
			Names    []string
			Metadata string // JSON
		}](file)
		if !errs.OK(err) {
			continue
		}
		for _, c := range stored {
			i := platform.IndexOfID(subjects, c.ID)
			if i < 0 || len(c.Names) == 0 || !platform.Unanswered(subjects[i]) || !speaksFor(file, subjects[i]) {
				continue
			}
			var metadata struct {
				Image string `json:"image-name"`
			}
			_ = json.Unmarshal([]byte(c.Metadata), &metadata) // the name is still good
			subjects[i].Answer = &platform.Facts{Names: platform.Names{Container: c.Names[0], Image: metadata.Image}}
		}
	}
}

// monitor is what conmon's command line says about its container.
type monitor struct{ name, store string }

// monitors returns the conmon of each unanswered subject, by the subject's index.
func (p podmanFiles) monitors(subjects []platform.Subject) map[int]monitor {
	found := map[int]monitor{}
	proc := p.host.Path("proc")
	processes, _ := hostfs.ReadDir(proc) // as good as empty if unreadable
	for _, process := range processes {
		// comm comes first because reading cmdline blocks while a process is stuck on its memory.
		dir := filepath.Join(proc, process)
		if comm, _ := fetch.ReadFile(dir + "/comm"); string(comm) != "conmon\n" {
			continue
		}
		cmdline, _ := fetch.ReadFile(dir + "/cmdline") // empty if the process has gone
		args := strings.Split(string(cmdline), "\x00")
		if i := platform.IndexOfID(subjects, argAfter(args, "-c")); i >= 0 && platform.Unanswered(subjects[i]) && speaksFor(dir, subjects[i]) {
			// The bundle is STORE/ID/userdata.
			found[i] = monitor{name: argAfter(args, "-n"), store: path.Join("/", argAfter(args, "-b"), "../..")}
		}
	}
	return found
}

func argAfter(args []string, flag string) string {
	if i := slices.Index(args, flag); i >= 0 && i+1 < len(args) {
		return args[i+1]
	}
	return ""
}

// speaksFor reports whether file may name the container. Otherwise one user could name another's.
func speaksFor(file string, s platform.Subject) bool {
	var stat syscall.Stat_t
	return syscall.Stat(file, &stat) == nil && trusted(stat.Uid, s)
}

func trusted(uid uint32, s platform.Subject) bool {
	return uid == 0 || uid == s.OwnerUID.Or(0) || int(uid) == os.Geteuid()
}
