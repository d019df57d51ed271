package cgroup

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/linux/kernfile"
)

// Host is what procfs says of the host, just before its groups are read.
type Host struct {
	// CPUs and Memory tell limits from settings that allow the whole host. 0 means unknown.
	CPUs      int
	Memory    measure.Bytes
	HugePages measure.Bytes
	Swap      measure.Opt[measure.Bytes]
	// SeesAllProcesses says that we are in the machine's first PID namespace.
	SeesAllProcesses bool
	OOMKills         measure.Opt[uint64]
}

// Reader turns the files of a Tree's groups into typed values.
type Reader struct {
	tree   *Tree
	budget descriptorBudget

	host         Host
	hostOOMKills changeDetector[uint64]
	strayEpoch   uint64 // of hostOOMKills, when strays were last looked for
	cpuHotplugs  uint64

	problems []error // of the call in progress
	buf      []byte
	disks    []block.Use
}

// NewReader returns the one Reader of a tree. The tree's Close releases what it holds.
func NewReader(tree *Tree) *Reader { return &Reader{tree: tree, buf: make([]byte, maxFileSize)} }

// Begin starts a round of reads. It must follow each Refresh of the tree.
func (r *Reader) Begin(host Host) {
	if host.CPUs != r.host.CPUs {
		r.cpuHotplugs++
	}
	r.host, r.budget = host, newDescriptorBudget(r.tree.groups)
	r.hostOOMKills.check(host.OOMKills, r.tree.refreshes)
}

// cpusetEpoch changes when any group's effective cpuset may have.
func (r *Reader) cpusetEpoch() uint64 { return 1 + r.tree.cpusetChanges + r.cpuHotplugs }

// pick returns the v1 file if its controller is mounted, and otherwise the v2 one.
func (r *Reader) pick(v1, v2 file) file {
	if r.tree.mounts.has(files[v1].in) {
		return v1
	}
	return v2
}

// outcome is how reading a value went.
type outcome uint8

const (
	found  outcome = iota
	absent         // no such controller, or the group is gone
	broken         // noted in Reader.problems
)

// read returns a file's contents, which are valid until the next read.
func (r *Reader) read(g *Group, f file) ([]byte, outcome) {
	return r.readHolding(g, f, files[f].hold)
}

func (r *Reader) readHolding(g *Group, f file, hold holding) ([]byte, outcome) {
	if !r.tree.in(g, files[f].in) || g.cache.absent[f] {
		return nil, absent
	}
	n, err := r.pread(g, f, hold)
	if err == nil && n == len(r.buf) {
		err = errFileTooLarge
	}
	switch {
	case err == nil:
		return r.buf[:n], found
	case isUnsupported(err):
		g.cache.absent[f] = g.watched
		return nil, absent
	}
	return nil, r.fail(g, f, err)
}

func (r *Reader) pread(g *Group, f file, hold holding) (int, error) {
	held := &g.held[f]
	if *held != 0 {
		n, err := unix.Pread(int(*held)-1, r.buf, 0)
		if err == nil {
			return n, nil
		}
		// Turning a controller off and on again replaces its files.
		held.release()
	}
	h := r.tree.hierarchyOf(files[f].in)
	fd, err := r.tree.openIn(h, g, files[f].name, 0)
	if err != nil {
		return 0, err
	}
	n, err := unix.Pread(fd, r.buf, 0)
	if err != nil || !h.live {
		hold = never
	}
	r.budget.keepOrClose(held, fd, hold)
	return n, err
}

// fail notes that a file could not be read or understood.
func (r *Reader) fail(g *Group, f file, err error) outcome {
	dir := r.tree.hierarchyOf(files[f].in).dir
	r.problems = append(r.problems, fmt.Errorf("read %s%s/%s: %w", dir, g.Path, files[f].name, err))
	return broken
}

// number reads a file that holds one number.
func (r *Reader) number(g *Group, f file) measure.Opt[uint64] {
	b, o := r.read(g, f)
	if o != found {
		return measure.Opt[uint64]{}
	}
	n, err := kernfile.Uint(b)
	return r.checked(g, f, n, err)
}

// required finds a key that every kernel puts in the file.
func (r *Reader) required(g *Group, f file, b []byte, key string) measure.Opt[uint64] {
	n, err := kernfile.Keyed(b, key)
	if err != nil {
		err = fmt.Errorf("%s: %w", key, err)
	}
	return r.checked(g, f, n, err)
}

// optional finds a key that depends on the kernel or its controllers. b is nil if the file was not read.
func (r *Reader) optional(g *Group, f file, b []byte, key string) measure.Opt[uint64] {
	if b == nil {
		return measure.Opt[uint64]{}
	}
	n, there, err := kernfile.KeyedIfThere(b, key)
	if !there && err == nil {
		return measure.Opt[uint64]{}
	}
	return r.checked(g, f, n, err)
}

func (r *Reader) checked(g *Group, f file, n uint64, err error) measure.Opt[uint64] {
	if err != nil {
		r.fail(g, f, err)
		return measure.Opt[uint64]{}
	}
	return measure.Some(n)
}
