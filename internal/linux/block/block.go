// Package block names a host's block devices, and knows which of them lie on which.
package block

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/hostfs"
)

// Number is a device's major and minor number.
type Number struct{ Major, Minor uint32 }

func (n Number) String() string { return fmt.Sprintf("%d:%d", n.Major, n.Minor) }

// IO is the running totals of what a group has read from one device and written to it.
type IO struct {
	BytesRead, BytesWritten measure.Opt[uint64]
	Reads, Writes           measure.Opt[uint64]
}

// Counters returns each of the totals.
func (io *IO) Counters() [4]*measure.Opt[uint64] {
	return [...]*measure.Opt[uint64]{&io.BytesRead, &io.BytesWritten, &io.Reads, &io.Writes}
}

// Use is a group's I/O on one device.
type Use struct {
	Device Number
	IO
}

// Devices looks devices up in sysfs, each once until Forget.
type Devices struct {
	byNumber string // the directory
	known    map[Number]*device
}

type device struct {
	name string
	// below holds the names of the whole disks under it, at any depth. It is nil until it is needed.
	below map[string]bool
}

// NewDevices returns those of the host whose root directory is root. No namespace hides block devices,
// so if the host has our own kernel and its sys/dev was not passed in, our own serves.
func NewDevices(root string, ourKernel bool) *Devices {
	const byNumber = "/sys/dev/block"
	dir := filepath.Join(root, byNumber)
	if _, err := os.Stat(dir); err != nil && ourKernel {
		dir = byNumber
	}
	return &Devices{byNumber: dir, known: map[Number]*device{}}
}

// Forget has every device looked up again, since numbers are given out again and volumes grow onto further disks.
func (d *Devices) Forget() { clear(d.known) }

// Name returns the kernel's name for a device, such as sda or dm-0, or its number if sysfs lacks it.
func (d *Devices) Name(n Number) string { return d.find(n).name }

func (d *Devices) find(n Number) *device {
	dev := d.known[n]
	if dev == nil {
		dev = &device{name: n.String()}
		if target, err := os.Readlink(filepath.Join(d.byNumber, dev.name)); err == nil {
			dev.name = strings.ToValidUTF8(filepath.Base(target), "?")
		}
		d.known[n] = dev
	}
	return dev
}

// Topmost drops each device that lies below another of those in use, where the kernel counts the same I/O again.
func (d *Devices) Topmost(uses []Use) []Use {
	if len(uses) < 2 {
		return uses
	}
	var stacks []*device
	for _, use := range uses {
		dev := d.find(use.Device)
		if dev.below == nil {
			dev.below = map[string]bool{}
			addDisksBelow(filepath.Join(d.byNumber, use.Device.String()), dev.below)
			delete(dev.below, dev.name)
		}
		if len(dev.below) > 0 && use.BytesRead.Or(1)|use.BytesWritten.Or(1) > 0 { // a mere flush hides nothing
			stacks = append(stacks, dev)
		}
	}
	return slices.DeleteFunc(uses, func(use Use) bool {
		name := d.Name(use.Device)
		return slices.ContainsFunc(stacks, func(top *device) bool { return top.below[name] })
	})
}

// addDisksBelow follows a device's links to those that it is built on. A link may lead to a
// partition, whose I/O is counted under its disk: the directory above.
func addDisksBelow(dir string, disks map[string]bool) {
	names, _ := hostfs.ReadDir(filepath.Join(dir, "slaves"))
	for _, name := range names {
		lower, err := filepath.EvalSymlinks(filepath.Join(dir, "slaves", name))
		if err != nil {
			continue
		}
		if _, err := os.Stat(filepath.Join(lower, "partition")); err == nil {
			lower = filepath.Dir(lower)
		}
		if disk := filepath.Base(lower); !disks[disk] {
			disks[disk] = true
			addDisksBelow(lower, disks)
		}
	}
}
