package fetch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// MaxReply is the most that is read from one file, command or response.
const MaxReply = 64 << 20

// Root is the directory where the host's root is mounted.
type Root string

// Path returns where we find a path of the host.
func (h Root) Path(elem ...string) string { return hostfs.Path(string(h), elem...) }

// ReadFile reads a regular file of at most MaxReply.
func ReadFile(path string) ([]byte, error) { return hostfs.ReadFile(path, MaxReply) }

// ReadJSON reads a file and decodes it.
func ReadJSON[T any](path string) (T, error) {
	var v T
	data, err := ReadFile(path)
	if err != nil {
		return v, err
	}
	if err := json.Unmarshal(data, &v); err != nil {
		return v, fmt.Errorf("parse %s: %w", path, err)
	}
	return v, nil
}

// Reachable reports whether files in dir can be opened, which saves trying each container's.
func Reachable(dir string) bool {
	_, err := os.Stat(dir + "/.")
	return err == nil
}

// FileErrors keeps the first error that means a file is broken. Files are
// tried without being asked for, so one that is absent or forbidden is no error.
type FileErrors struct{ First error }

// OK notes err and reports whether it is nil.
func (e *FileErrors) OK(err error) bool {
	if e.First == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		e.First = err
	}
	return err == nil
}
