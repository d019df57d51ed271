// Package recording gives tests the recorded hosts in testdata/recordings, and made-up ones.
package recording

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"syscall"
	"testing"

	"golang.org/x/tools/txtar"
)

// Dir returns the folder of the named recording, or of them all if name is empty.
func Dir(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "../../../testdata/recordings", name)
}

// Names lists the recordings that hold a host.
func Names(t testing.TB) []string {
	t.Helper()
	names, _ := filepath.Glob(filepath.Join(Dir(""), "*/t0.txtar"))
	if len(names) == 0 {
		t.Fatalf("no recordings in %s", Dir(""))
	}
	for i, path := range names {
		names[i] = filepath.Base(filepath.Dir(path))
	}
	return names
}

// Host is a host's root directory in a temporary folder.
type Host struct {
	Root string
	t    testing.TB
	name string
}

var linkLine = regexp.MustCompile(`(?m)^/(\S+) -> (\S+)$`)

// Unpack writes out the first moment of the named recording.
func Unpack(t testing.TB, name string) *Host {
	t.Helper()
	h := &Host{Root: t.TempDir(), t: t, name: name}
	h.overlay("t0.txtar")
	listing, err := os.ReadFile(filepath.Join(h.Root, "meta/all-cgroups.txt"))
	h.check(err)
	for _, link := range linkLine.FindAllStringSubmatch(string(listing), -1) {
		h.Link(link[1], link[2])
	}
	return h
}

// Advance moves an unpacked recording on to its second moment, 5 s later.
func (h *Host) Advance() {
	h.t.Helper()
	h.overlay("t1.txtar")
}

func (h *Host) overlay(archive string) {
	h.t.Helper()
	a, err := txtar.ParseFile(filepath.Join(Dir(h.name), archive))
	h.check(err)
	for _, f := range a.Files {
		h.Write(f.Name, string(f.Data))
	}
}

// Empty returns a root directory with nothing in it.
func Empty(t testing.TB) *Host { return &Host{Root: t.TempDir(), t: t} }

// Write sets the contents of a file below the root, making its folders.
func (h *Host) Write(name, contents string) {
	h.t.Helper()
	path := filepath.Join(h.Root, name)
	h.check(os.MkdirAll(filepath.Dir(path), 0o755))
	h.check(os.WriteFile(path, []byte(contents), 0o644))
}

// Read returns the contents of a file below the root.
func (h *Host) Read(name string) string {
	h.t.Helper()
	b, err := os.ReadFile(filepath.Join(h.Root, name))
	h.check(err)
	return string(b)
}

// Link makes a symbolic link below the root.
func (h *Host) Link(name, target string) {
	h.t.Helper()
	path := filepath.Join(h.Root, name)
	h.check(os.MkdirAll(filepath.Dir(path), 0o755))
	h.check(os.Symlink(target, path))
}

// Pipe puts a named pipe, which nothing writes to, in place of a file.
func (h *Host) Pipe(name string) {
	h.t.Helper()
	h.Remove(name)
	h.check(syscall.Mkfifo(filepath.Join(h.Root, name), 0o644))
}

// Remove deletes a file or folder below the root.
func (h *Host) Remove(name string) {
	h.t.Helper()
	h.check(os.RemoveAll(filepath.Join(h.Root, name)))
}

// Rename moves a file or folder within the root.
func (h *Host) Rename(from, to string) {
	h.t.Helper()
	h.check(os.Rename(filepath.Join(h.Root, from), filepath.Join(h.Root, to)))
}

func (h *Host) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}
