//go:build cost

package cost_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/cgroups"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// withIO says that each container has a network namespace of its own and has used a disk, as it does in the small guest.
func withIO() bool { return harness.ScratchDisk() != "" }

// fleet is containers with limits, each with a process in it.
type fleet struct{ subject }

// newFleet gives the containers networks and disks only if io is set, since under emulation that takes minutes.
func newFleet(b *testing.B, n int, io bool) *fleet {
	cg := harness.NewCgroups(b)
	f := &fleet{subject{Root: cg.Root(), Parent: cg.Path + "/docker"}}
	var hub *harness.Network
	if io {
		hub = harness.NewNetwork(b)
		cg.Make("docker")
		for _, group := range []string{"", "docker"} {
			harness.Must(b, os.WriteFile(cg.Dirs(group)[0]+"/cgroup.subtree_control", []byte("+io"), 0))
		}
	}
	for i := range n {
		id, pid := harness.NewID(), 0
		group := "docker/" + id
		cg.Make(group)
		cg.SetQuota(group, 0.5, 100*time.Millisecond)
		if cgroups.IsCgroup2UnifiedMode() {
			cg.Set(group, "memory.max", "1G")
			cg.Set(group, "cpuset.cpus", "0-1")
		}
		if io {
			pid = runWithIO(b, cg, group, hub, fmt.Sprint("port", i))
		} else {
			pid, _ = cg.Run(group, "exec sleep 100000")
		}
		f.IDs, f.PIDs = append(f.IDs, id), append(f.PIDs, pid)
	}
	for _, pid := range f.PIDs {
		harness.Eventually(b, "a container to fall asleep", func() bool { return harness.Command(pid) == "sleep" })
	}
	f.stir(b)
	return f
}

// runWithIO starts a container's process, with some bytes moved each way over its own eth0 and on the disk.
func runWithIO(b *testing.B, cg *harness.Cgroups, group string, hub *harness.Network, port string) (pid int) {
	network := harness.NewNetwork(b)
	defer network.Release()
	network.Plug(hub, port)
	network.Send("eth0", 1, 1000)
	hub.Send(port, 1, 1000)
	network.Inside(func() {
		pid, _ = cg.Run(group, fmt.Sprintf("dd if=%[1]s of=%[1]s bs=4k count=1 iflag=direct oflag=direct && exec sleep 100000", harness.ScratchDisk()))
	})
	return pid
}

// stir has every container run for a moment, so that no side can pass over one as idle.
func (f *fleet) stir(b *testing.B) {
	for _, signal := range []syscall.Signal{syscall.SIGSTOP, syscall.SIGCONT} {
		for _, pid := range f.PIDs {
			harness.Must(b, syscall.Kill(pid, signal))
		}
	}
}
