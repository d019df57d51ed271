// Package hostfs reads a host's files, wherever its root directory is mounted.
// No read waits on a pipe, and each has a limit. The linter forbids the other ways to read.
package hostfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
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
// It does without an os.File, which would join the runtime's poller for each of the kernel's files and wake its thread.
func ReadFile(path string, limit measure.Bytes) ([]byte, error) {
	fd, err := uninterrupted(func() (int, error) {
		return syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	defer syscall.Close(fd)
	data, err := readRegular(fd, limit)
	if err != nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: err}
	}
	return data, nil
}

func readRegular(fd int, limit measure.Bytes) ([]byte, error) {
	var st syscall.Stat_t
	switch err := syscall.Fstat(fd, &st); {
	case err != nil:
		return nil, err
	case st.Mode&syscall.S_IFMT != syscall.S_IFREG:
		return nil, errors.New("not a regular file")
	case st.Size > int64(limit):
		return nil, TooLargeError(limit)
	}
	const usual = 2 << 10 // the kernel's files have no size
	data := bytes.NewBuffer(make([]byte, 0, max(st.Size, usual)+bytes.MinRead))
	_, err := data.ReadFrom(io.LimitReader(descriptor(fd), int64(limit)+1))
	if measure.Bytes(data.Len()) > limit {
		err = TooLargeError(limit)
	}
	return data.Bytes(), err
}

type descriptor int

func (fd descriptor) Read(p []byte) (int, error) {
	n, err := uninterrupted(func() (int, error) { return syscall.Read(int(fd), p) })
	if n == 0 && err == nil {
		err = io.EOF
	}
	return max(n, 0), err
}

func uninterrupted(call func() (int, error)) (int, error) {
	for {
		if n, err := call(); !errors.Is(err, syscall.EINTR) {
			return n, err
		}
	}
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
	dir, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_DIRECTORY, 0)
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
