package cgroup

import "golang.org/x/sys/unix"

// holding says when a file stays open between reads. That makes a read about
// three times cheaper, and costs 5 KB of kernel memory.
type holding uint8

const (
	never       holding = iota
	onSmallHost         // while the tree has few groups, and the process fewer than smallHostFDs descriptors
	always              // while the process is under fdCeiling
)

const smallHostGroups, smallHostFDs = 512, 1024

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

// descriptorBudget decides which files stay open between reads.
type descriptorBudget struct {
	ceiling   int
	smallHost bool
}

// newDescriptorBudget follows the process's present limit on open files.
func newDescriptorBudget(groups int) descriptorBudget {
	return descriptorBudget{fdCeiling(), groups <= smallHostGroups}
}

// keepOrClose stores fd in held if there is room for a file that is held so.
func (b descriptorBudget) keepOrClose(held *heldFD, fd int, hold holding) {
	if fd < b.ceiling && (hold == always || hold == onSmallHost && b.smallHost && fd < smallHostFDs) {
		*held = heldFD(fd + 1)
	} else {
		_ = unix.Close(fd)
	}
}
