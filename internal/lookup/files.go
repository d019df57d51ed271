package lookup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

// maxReply is the most that is read from one file, command or response.
const maxReply = 64 << 20

var errTooLarge = fmt.Errorf("larger than the limit of %d MiB", maxReply>>20)

// hostFiles is the directory where the host's root is mounted.
type hostFiles string

func (h hostFiles) path(elem ...string) string {
	return filepath.Join(string(h), filepath.Join(elem...))
}

// readFile reads a regular file. Users own some of these paths, so a pipe or device is refused, not waited on.
func readFile(path string) ([]byte, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("read %s: not a regular file", path)
	case info.Size() > maxReply:
		return nil, fmt.Errorf("read %s: %w", path, errTooLarge)
	}
	return readAll(f)
}

func readAll(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxReply+1))
	if len(data) > maxReply {
		return nil, errTooLarge
	}
	return data, err
}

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
