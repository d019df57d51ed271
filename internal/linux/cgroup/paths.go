package cgroup

import (
	"errors"

	"golang.org/x/sys/unix"
)

// isGone recognises a removed group: ENOENT by path, ENODEV through a descriptor.
func isGone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENODEV)
}

func (t *Tree) open(g *Group, h int, name string, flags int) (int, error) {
	return t.openIn(&t.hierarchies[h], g, name, flags)
}

func (t *Tree) openIn(h *hierarchy, g *Group, name string, flags int) (int, error) {
	return t.path.Open(h.fd, flags, ".", g.Path, "/", name)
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
