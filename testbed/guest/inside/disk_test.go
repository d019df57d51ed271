//go:build inside

package inside_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func scratchDisk(t *testing.T) string {
	if harness.ScratchDisk() == "" {
		t.Fatal("there is no scratch disk: run this by boot.sh")
	}
	return harness.ScratchDisk()
}

// worker is a container that lives on between the scripts that it runs.
type worker struct {
	t         *testing.T
	cg        *harness.Cgroups
	id, group string
}

func newWorker(t *testing.T, cg *harness.Cgroups) worker {
	w := worker{t: t, cg: cg, id: harness.NewID()}
	w.group = "docker/" + w.id
	cg.Make(w.group)
	cg.Set(w.group, "memory.max", "128M")
	cg.Set(w.group, "io.weight", "100") // for the controller
	cg.Run(w.group, "exec sleep 1000")
	return w
}

// do waits for a script to succeed.
func (w worker) do(format string, args ...any) {
	script := fmt.Sprintf(format, args...)
	pid, _ := w.cg.Run(w.group, script+" && exec sleep 1000")
	harness.Eventually(w.t, script, func() bool { return harness.Command(pid) == "sleep" })
}

func (w worker) kernel(file, after string) float64 {
	n, err := w.cg.Counter("unified", w.group, file, after)
	harness.Must(w.t, err)
	return n
}

func TestDirectIOIsCountedToTheByte(t *testing.T) {
	const block = 64 << 10 // small enough never to be split
	disk, cg := scratchDisk(t), harness.NewCgroups(t)
	busy, idle := newWorker(t, cg), newWorker(t, cg)
	_, sink := scrape(t)
	for round := 1.0; round <= 2; round++ {
		busy.do("dd if=/dev/zero of=%s bs=%d count=48 oflag=direct", disk, block)
		busy.do("dd if=%s of=/dev/null bs=%d count=20 iflag=direct", disk, block)
		points := sink.Fresh(t)
		points.WantSound(t)
		own := points.Select("", "container.id", busy.id, "system.device", path.Base(disk))
		for direction, blocks := range map[string]float64{"write": 48 * round, "read": 20 * round} {
			own.Want(t, blocks*block, "container.disk.io", "disk.io.direction", direction)
			own.Want(t, blocks, "headroom.container.disk.operations", "disk.io.direction", direction)
		}
		points.One(t, "container.cpu.time", "container.id", idle.id)
		points.WantNone(t, "container.disk.io", "container.id", idle.id)
	}
}

func TestCacheSwapAndPeakAgreeWithTheKernel(t *testing.T) {
	const cache, swap, peak = "headroom.container.memory.cache", "headroom.container.memory.swap", "headroom.container.memory.peak"
	disk, cg := scratchDisk(t), harness.NewCgroups(t)
	harness.Must(t, exec.Command("mkswap", disk).Run())
	harness.Must(t, exec.Command("swapon", disk).Run())
	t.Cleanup(func() { harness.Must(t, exec.Command("swapoff", disk).Run()) })
	w := newWorker(t, cg)
	_, sink := scrape(t)

	// A disk's pages stay cached while it is open, as this one is for swap.
	w.do("dd if=/dev/zero of=/dev/null bs=40M count=1")
	w.do("dd if=%s of=/dev/null bs=64k count=192", disk)
	points := sink.Fresh(t)
	points.WantNear(t, 12.5*mib, mib, cache) // with what was read ahead
	points.WantNear(t, w.kernel("memory.stat", "\nfile "), mib/4, cache)
	points.WantNear(t, 42*mib, 2*mib, peak)
	points.Want(t, w.kernel("memory.peak", ""), peak)
	points.Want(t, 0, swap)

	cg.Run(w.group, "dd if=/dev/zero bs=8M count=1 | sleep 1000")
	harness.Eventually(t, "8 MiB to be touched", func() bool { return w.kernel("memory.stat", "anon ") >= 8*mib })
	harness.Eventually(t, "6 MiB to be swapped out", func() bool {
		_ = os.WriteFile(cg.Dirs(w.group)[0]+"/memory.reclaim", []byte("8M"), 0) // it fails if it frees less
		return w.kernel("memory.swap.current", "") >= 6*mib
	})
	points = sink.Fresh(t)
	points.WantNear(t, w.kernel("memory.swap.current", ""), mib/4, swap)
	points.WantNear(t, w.kernel("memory.stat", "\nfile "), mib/4, cache)
	points.Want(t, w.kernel("memory.peak", ""), peak)
}
