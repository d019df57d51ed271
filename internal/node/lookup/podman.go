package lookup

import (
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// podmanFiles reads Podman's container stores, which need their owner's or
// root's rights, and conmon's command line, which needs none.
type podmanFiles struct{ host hostFiles }

func (p podmanFiles) ask(_ context.Context, subjects []subject) error {
	var errs fileErrors
	p.readStore(p.host.path("var/lib/containers/storage/overlay-containers"), subjects, &errs)
	if !slices.ContainsFunc(subjects, unanswered) {
		return errs.first
	}

	// A rootless container, or one in a store that was moved, is found through its conmon.
	monitors := p.monitors(subjects)
	var stores []string
	for i, s := range subjects {
		if m, ok := monitors[i]; ok {
			stores = append(stores, p.host.path(m.store))
		} else if unanswered(s) && s.OwnerUID.Known() {
			stores = append(stores, p.homeStores(s)...)
		}
	}
	slices.Sort(stores)
	for _, store := range slices.Compact(stores) {
		p.readStore(store, subjects, &errs)
	}
	for i, m := range monitors {
		if unanswered(subjects[i]) {
			subjects[i].answer = &facts{Names: Names{Container: m.name}}
		}
	}
	return errs.first
}

func unanswered(s subject) bool { return s.answer == nil }

func (p podmanFiles) homeStores(s subject) []string {
	var stores []string
	homes, _ := os.ReadDir(p.host.path("home")) // as good as empty if unreadable
	for _, home := range homes {
		if speaksFor(p.host.path("home", home.Name()), s) {
			stores = append(stores, p.host.path("home", home.Name(), ".local/share/containers/storage/overlay-containers"))
		}
	}
	return stores
}

func (p podmanFiles) readStore(dir string, subjects []subject, errs *fileErrors) {
	// Containers run with --rm are in the second file.
	for _, name := range []string{"containers.json", "volatile-containers.json"} {
		file := filepath.Join(dir, name)
		stored, err := readJSON[[]struct {
			ID       string
			Names    []string
			Metadata string // JSON
		}](file)
		if !errs.ok(err) {
			continue
		}
		for _, c := range stored {
			i := indexOfID(subjects, c.ID)
			if i < 0 || len(c.Names) == 0 || !unanswered(subjects[i]) || !speaksFor(file, subjects[i]) {
				continue
			}
			var metadata struct {
				Image string `json:"image-name"`
			}
			_ = json.Unmarshal([]byte(c.Metadata), &metadata) // the name is still good
			subjects[i].answer = &facts{Names: Names{Container: c.Names[0], Image: metadata.Image}}
		}
	}
}

func indexOfID(subjects []subject, id string) int {
	return slices.IndexFunc(subjects, func(s subject) bool { return s.ID == id })
}

// monitor is what conmon's command line says about its container.
type monitor struct{ name, store string }

// monitors returns the conmon of each unanswered subject, by the subject's index.
func (p podmanFiles) monitors(subjects []subject) map[int]monitor {
	found := map[int]monitor{}
	proc := p.host.path("proc")
	processes, _ := os.ReadDir(proc) // as good as empty if unreadable
	for _, process := range processes {
		// comm comes first because reading cmdline blocks while a process is stuck on its memory.
		dir := filepath.Join(proc, process.Name())
		if comm, _ := readFile(dir + "/comm"); string(comm) != "conmon\n" {
			continue
		}
		cmdline, _ := readFile(dir + "/cmdline") // empty if the process has gone
		args := strings.Split(string(cmdline), "\x00")
		if i := indexOfID(subjects, argAfter(args, "-c")); i >= 0 && unanswered(subjects[i]) && speaksFor(dir, subjects[i]) {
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
func speaksFor(file string, s subject) bool {
	var stat syscall.Stat_t
	return syscall.Stat(file, &stat) == nil && trusted(stat.Uid, s)
}

func trusted(uid uint32, s subject) bool {
	return uid == 0 || uid == s.OwnerUID.Or(0) || int(uid) == os.Geteuid()
}
