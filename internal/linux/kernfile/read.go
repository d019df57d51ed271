package kernfile

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Path is a reused buffer for a path below a directory. unix.Openat would allocate one for each call.
type Path []byte

// Open opens the path that the parts make, for reading.
func (p *Path) Open(dirfd, flags int, parts ...string) (fd int, err error) {
	*p = (*p)[:0]
	for _, part := range parts {
		*p = append(*p, part...)
	}
	*p = append(*p, 0)
	// O_NONBLOCK keeps a FIFO in a copied tree from stopping the scrape.
	flags |= unix.O_RDONLY | unix.O_CLOEXEC | unix.O_NONBLOCK
	for {
		fd, _, errno := unix.Syscall(unix.SYS_OPENAT, uintptr(dirfd), uintptr(unsafe.Pointer(&(*p)[0])), uintptr(flags))
		switch errno {
		case 0:
			return int(fd), nil
		case unix.EINTR:
		default:
			return -1, errno
		}
	}
}

// ReadLines reads the next part of a file of short lines into buf, and reports whether there may be more.
// The kernel gives as many whole lines as fit in a page, so a part that left room for another is the last.
func ReadLines(fd int, buf []byte) (n int, more bool, err error) {
	const page, longestLine = 4096, 512
	for {
		if n, err = unix.Read(fd, buf); !errors.Is(err, unix.EINTR) {
			return max(n, 0), n > page-longestLine || n == len(buf), err
		}
	}
}
