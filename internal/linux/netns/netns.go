// Package netns reads the traffic of network namespaces through the processes that are in them.
//
// It reads /proc/PID/net/dev, which any user may, where /proc/PID/ns/net needs privileges. The
// file is never kept open, because that would keep the namespace alive after its last process.
package netns

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/linux/hostfs"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// ID tells apart the namespaces that exist at one moment. The kernel gives it to another once the namespace has gone.
type ID uint64

// ErrVanished reports a process that has ended.
var ErrVanished = errors.New("the process is gone")

// maxFileSize is enough for 2,000 interfaces.
const maxFileSize = 256 << 10

// Reader reads one host's namespaces. It is not safe for concurrent use.
type Reader struct {
	dir string
	fd  int // of dir, between Begin and End

	names names
	path  kernfile.Path
	buf   []byte
}

// NewReader returns one for the host whose root directory is root.
func NewReader(root string) *Reader {
	return &Reader{dir: filepath.Join(root, "proc"), fd: -1, names: names{}, buf: make([]byte, 8<<10)}
}

// Begin starts a round of reads, which End must end, and returns the host's own namespace.
func (r *Reader) Begin() (host ID, err error) {
	if r.fd, err = r.path.Open(unix.AT_FDCWD, unix.O_PATH|unix.O_DIRECTORY, r.dir); err == nil {
		host, err = r.identify(1)
	}
	if err != nil {
		err = r.describe(1, err)
	}
	return host, err
}

// End releases what Begin opened.
func (r *Reader) End() {
	if r.fd >= 0 {
		_ = unix.Close(r.fd)
		r.fd = -1
	}
}

// Identify returns the namespace that a process is in.
func (r *Reader) Identify(pid int) (ID, error) {
	id, err := r.identify(pid)
	return id, r.explain(pid, err)
}

func (r *Reader) identify(pid int) (ID, error) {
	fd, id, err := r.open(pid, unix.O_PATH)
	if err == nil {
		_ = unix.Close(fd)
	}
	return id, err
}

// Read returns the namespace that a process is in, and its outward interfaces, in place of those in list.
// If only those cannot be read, it returns the namespace with the error.
func (r *Reader) Read(pid int, list []Interface) (ID, []Interface, error) {
	fd, id, err := r.open(pid, 0)
	if err != nil {
		return 0, nil, r.explain(pid, err)
	}
	defer unix.Close(fd)
	b, err := r.readAll(fd)
	if err == nil {
		list, err = r.names.parse(list[:0], b)
	}
	if err != nil {
		return id, nil, r.explain(pid, err)
	}
	return id, list, nil
}

// open relies on each namespace's file having an inode number of its own.
func (r *Reader) open(pid, flags int) (fd int, id ID, err error) {
	var room [20]byte
	digits := strconv.AppendInt(room[:0], int64(pid), 10)
	if fd, err = r.path.Open(r.fd, flags, string(digits), "/net/dev"); err != nil {
		return -1, 0, err
	}
	var st unix.Stat_t
	if err = unix.Fstat(fd, &st); err != nil {
		_ = unix.Close(fd)
		return -1, 0, err
	}
	return fd, ID(st.Ino), nil
}

func (r *Reader) readAll(fd int) ([]byte, error) {
	for size := 0; size <= maxFileSize; {
		if len(r.buf)-size < 8<<10 {
			r.buf = append(r.buf, make([]byte, len(r.buf))...)
		}
		n, more, err := kernfile.ReadLines(fd, r.buf[size:])
		if size += n; err != nil || !more && size <= maxFileSize {
			return r.buf[:size], err
		}
	}
	return nil, hostfs.TooLargeError(maxFileSize)
}

func (r *Reader) explain(pid int, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ESRCH), errors.Is(err, unix.ENXIO):
		return ErrVanished
	}
	return r.describe(pid, err)
}

func (r *Reader) describe(pid int, err error) error {
	return fmt.Errorf("read %s/%d/net/dev: %w", r.dir, pid, err)
}
