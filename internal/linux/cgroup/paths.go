package cgroup

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// isGone recognises a removed group: ENOENT by path, ENODEV through a descriptor.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV)
}

// cPath builds a path relative to a hierarchy in a reused buffer; unix.Openat would allocate it.
func (t *Tree) cPath(g *Group, name string) *byte {
	t.pathBuf = t.pathBuf[:0]
	for _, part := range [...]string{".", g.Path, "/", name, "\x00"} {
		t.pathBuf = append(t.pathBuf, part...)
	}
	return &t.pathBuf[0]
}

func (t *Tree) open(g *Group, h int, name string, flags int) (int, error) {
	// O_NONBLOCK keeps a FIFO in a copied tree from stopping the scrape.
	flags |= unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	for {
		fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(t.hierarchies[h].fd), uintptr(unsafe.Pointer(t.cPath(g, name))), uintptr(flags))
		switch errno {
		case 0:
			return int(fd), nil
		case unix.EINTR:
		default:
			return -1, errno
		}
	}
}

// stat describes g's directory in hierarchy h.
func (t *Tree) stat(g *Group, h int, st *unix.Stat_t) error {
	fd, err := t.open(g, h, "", unix.O_PATH)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Fstat(fd, st)
}

// isUnsupported recognises a file that is not there, or a pressure file after booting with psi=0.
func isUnsupported(err error) bool { return isGone(err) || errors.Is(err, unix.EOPNOTSUPP) }
