package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// maxReply is the most that is read from one file, command or response.
const maxReply = 64 << 20

// hostFiles is the directory where the host's root is mounted.
type hostFiles string

func (h hostFiles) path(elem ...string) string { return hostfs.Path(string(h), elem...) }

func readFile(path string) ([]byte, error) { return hostfs.ReadFile(path, maxReply) }

func readJSON[T any](path string) (T, error) {
	var v T
	data, err := readFile(path)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("parse %s: %w", path, err)
	}
	return v, nil
}

// reachable reports whether files in dir can be opened, which saves trying each container's.
func reachable(dir string) bool {
	_, err := os.Stat(dir + "/.")
	return err == nil
}

// fileErrors keeps the first error that means a file is broken. Files are
// tried without being asked for, so one that is absent or forbidden is no error.
type fileErrors struct{ first error }

// ok notes err and reports whether it is nil.
func (e *fileErrors) ok(err error) bool {
	if e.first == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		e.first = err
	}
	return err == nil
}
