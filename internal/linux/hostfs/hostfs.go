// Package hostfs reads a host's files, wherever its root directory is mounted.
// No read waits on a pipe, and each has a limit. The linter forbids the other ways to read.
package hostfs

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// Path returns where we find a path of the host whose root is mounted at root. It follows
// links as the host would, where the kernel would take an absolute one from our own root.
// A link that leads nowhere under root is left to the kernel, so that a root can be made of links.
func Path(root string, elem ...string) string {
	name := filepath.Join(elem...)
	if root != "/" {
		if resolved, err := securejoin.SecureJoin(root, name); err == nil {
			if _, err := os.Lstat(resolved); err == nil {
				return resolved
			}
		}
	}
	return filepath.Join(root, name)
}

// MaxProcFile leaves room for proc/stat with thousands of CPUs and interrupts.
const MaxProcFile measure.Bytes = 8 << 20

// TooLargeError is the limit that some input passed.
type TooLargeError measure.Bytes

func (e TooLargeError) Error() string {
	if e < 1<<20 {
		return fmt.Sprintf("larger than the limit of %d KiB", e>>10)
	}
	return fmt.Sprintf("larger than the limit of %d MiB", e>>20)
}

// ReadFile reads a regular file. Users own some paths, so a pipe or device is refused, not waited on.
func ReadFile(path string, limit measure.Bytes) ([]byte, error) {
	f, err := openNow(path, 0)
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
	case info.Size() > int64(limit):
		return nil, fmt.Errorf("read %s: %w", path, TooLargeError(limit))
	}
	data, err := ReadAll(f, limit) // the kernel's files have no size
	if errors.Is(err, TooLargeError(limit)) {
		err = fmt.Errorf("read %s: %w", path, err)
	}
	return data, err
}

// ReadAll reads to the end, or fails with a [TooLargeError].
func ReadAll(r io.Reader, limit measure.Bytes) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if measure.Bytes(len(data)) > limit {
		return nil, TooLargeError(limit)
	}
	return data, err
}

// maxEntries is above the processes, pods and users of any host.
const maxEntries = 1 << 20

// ReadDir returns the names in a directory, sorted.
func ReadDir(path string) ([]string, error) {
	dir, err := openNow(path, syscall.O_DIRECTORY)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(maxEntries + 1)
	switch {
	case len(names) > maxEntries:
		return nil, fmt.Errorf("list %s: more than %d entries", path, maxEntries)
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	}
	slices.Sort(names)
	return names, nil
}

func openNow(path string, flags int) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|flags, 0)
}
