package cgroup

import (
	"errors"
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"
)

// file is one of the interface files that we read.
type file uint8

const (
	v1CPUUsage file = iota
	v1CPUStat
	v1CPUQuota
	v1CPUPeriod
	v1CPUShares
	v1MemoryUsage
	v1MemoryStat
	v1MemoryLimit
	v1MemoryOOM
	v1CpusetEffective
	v1Cpuset
	v2CPUStat
	v2CPUMax
	v2CPUWeight
	v2MemoryUsage
	v2MemoryStat
	v2MemoryLimit
	v2MemoryOOM
	v2CpusetEffective
	v2Cpuset
	v2CPUPressure
	v2MemoryPressure
	v2IOPressure
	numFiles
)

// holding says when a file stays open between reads. That makes a read about
// three times cheaper, and costs 5 KB of kernel memory.
type holding uint8

const (
	never       holding = iota
	onSmallHost         // while the process has fewer than smallHostFDs descriptors
	always              // while the process is under fdCeiling
)

const smallHostFDs = 1024

var files = [numFiles]struct {
	name string
	in   controller
	hold holding
}{
	v1CPUUsage:        {"cpuacct.usage", cpuacct, always},
	v1CPUStat:         {"cpu.stat", cpu, always},
	v1CPUQuota:        {"cpu.cfs_quota_us", cpu, never},
	v1CPUPeriod:       {"cpu.cfs_period_us", cpu, never},
	v1CPUShares:       {"cpu.shares", cpu, never},
	v1MemoryUsage:     {"memory.usage_in_bytes", memory, onSmallHost},
	v1MemoryStat:      {"memory.stat", memory, onSmallHost},
	v1MemoryLimit:     {"memory.limit_in_bytes", memory, never},
	v1MemoryOOM:       {"memory.oom_control", memory, never},
	v1CpusetEffective: {"cpuset.effective_cpus", cpuset, never},
	v1Cpuset:          {"cpuset.cpus", cpuset, never},
	v2CPUStat:         {"cpu.stat", unified, always},
	v2CPUMax:          {"cpu.max", unified, never},
	v2CPUWeight:       {"cpu.weight", unified, never},
	v2MemoryUsage:     {"memory.current", unified, always},
	v2MemoryStat:      {"memory.stat", unified, onSmallHost},
	v2MemoryLimit:     {"memory.max", unified, never},
	v2MemoryOOM:       {"memory.events", unified, never},
	v2CpusetEffective: {"cpuset.cpus.effective", unified, never},
	v2Cpuset:          {"cpuset.cpus", unified, never},
	v2CPUPressure:     {"cpu.pressure", unified, always},
	v2MemoryPressure:  {"memory.pressure", unified, onSmallHost},
	v2IOPressure:      {"io.pressure", unified, onSmallHost},
}

// maxFileSize is many times the largest of these files, memory.stat.
const maxFileSize = 64 << 10

var errFileTooLarge = fmt.Errorf("larger than %d bytes", maxFileSize-1)

// heldFD is a descriptor plus one, so that the zero value holds nothing.
type heldFD int32

func (h *heldFD) release() {
	if *h != 0 {
		_ = unix.Close(int(*h) - 1)
		*h = 0
	}
}

// fdCeiling is the number below which a descriptor may be held. The kernel
// hands out the lowest free number, so this one rule leaves a fifth of the limit,
// and at least 256, to the rest of the process, however many Trees it has.
func fdCeiling() int {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return 0
	}
	const most = 1 << 15 // 160 MB of kernel memory
	n := int(min(limit.Cur, 1<<30))
	return min(n-max(n/5, 256), most)
}

// pick returns the v1 file if its controller is mounted, and otherwise the v2 one.
func (t *Tree) pick(v1, v2 file) file {
	if t.indexOf[files[v1].in] != notMounted {
		return v1
	}
	return v2
}

// outcome is how reading a value went.
type outcome uint8

const (
	found  outcome = iota
	absent         // no such controller, or the group is gone
	broken         // noted in Tree.problems
)

// read returns a file's contents, which are valid until the next read.
func (t *Tree) read(g *Group, f file) ([]byte, outcome) {
	return t.readHolding(g, f, files[f].hold)
}

func (t *Tree) readHolding(g *Group, f file, hold holding) ([]byte, outcome) {
	if !t.in(g, files[f].in) || g.memo.absent[f] {
		return nil, absent
	}
	n, err := t.pread(g, f, hold)
	if err == nil && n == len(t.buf) {
		err = errFileTooLarge
	}
	switch {
	case err == nil:
		return t.buf[:n], found
	case isGone(err) || errors.Is(err, unix.EOPNOTSUPP): // the latter is pressure, booted with psi=0
		g.memo.absent[f] = g.watched
		return nil, absent
	}
	return nil, t.fail(g, f, err)
}

func (t *Tree) pread(g *Group, f file, hold holding) (int, error) {
	if held := &g.held[f]; *held != 0 {
		n, err := unix.Pread(int(*held)-1, t.buf, 0)
		if err == nil {
			return n, nil
		}
		// Turning a controller off and on again replaces its files.
		held.release()
	}
	h := t.indexOf[files[f].in]
	fd, err := t.open(g, h, files[f].name, 0)
	if err != nil {
		return 0, err
	}
	n, err := unix.Pread(fd, t.buf, 0)
	if err == nil && t.hierarchies[h].live && fd < t.fdCeiling && (hold == always || hold == onSmallHost && fd < smallHostFDs) {
		g.held[f] = heldFD(fd + 1)
	} else {
		_ = unix.Close(fd)
	}
	return n, err
}

// fail notes that a file could not be read or understood.
func (t *Tree) fail(g *Group, f file, err error) outcome {
	dir := t.hierarchies[t.indexOf[files[f].in]].dir
	t.problems = append(t.problems, fmt.Errorf("read %s%s/%s: %w", dir, g.Path, files[f].name, err))
	return broken
}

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
