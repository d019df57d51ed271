//go:build runtimes

package runtimes

import (
	"fmt"
	"os"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// mapDisk puts a linear device-mapper layer, as LVM makes, on a disk, and returns the layer's name. The guest has no dmsetup.
func mapDisk(t *testing.T, disk string) string {
	sh(t, "modprobe dm-mod")
	control, err := os.Open("/dev/mapper/control")
	harness.Must(t, err)
	defer control.Close()
	var minor uint32
	for _, step := range []uintptr{unix.DM_DEV_CREATE, unix.DM_TABLE_LOAD, unix.DM_DEV_SUSPEND} { // with no flag, the last one resumes
		var request struct {
			unix.DmIoctl
			target unix.DmTargetSpec
			table  [64]byte
		}
		request.Version = [3]uint32{unix.DM_VERSION_MAJOR}
		request.Data_size, request.Data_start = uint32(unsafe.Sizeof(request)), unix.SizeofDmIoctl
		copy(request.Name[:], "on-"+disk)
		request.Target_count, request.target.Length = 1, 1<<20 // sectors
		copy(request.target.Target_type[:], "linear")
		copy(request.table[:], "/dev/"+disk+" 0")
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, control.Fd(), step, uintptr(unsafe.Pointer(&request))); errno != 0 {
			t.Fatalf("device-mapper request %#x: %v", step, errno)
		}
		minor = unix.Minor(request.Dev)
	}
	return fmt.Sprint("dm-", minor)
}

func addSwap(t *testing.T) {
	sh(t, "modprobe zram; echo 128M >/sys/block/zram0/disksize; mkswap -q /dev/zram0; swapon /dev/zram0")
	atEnd(t, "swapoff /dev/zram0") // a kubelet does not start beside swap
}

// hostEnd returns the host's end of the veth that is a process's eth0.
func hostEnd(t *testing.T, pid string) string {
	t.Helper()
	return sh(t, `index=$(nsenter -t `+pid+` -n ip -o link show eth0 | sed 's/.*@if\([0-9]*\):.*/\1/')
		basename $(dirname $(grep -lx $index /sys/class/net/*/ifindex))`)
}
