package node

import (
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/block"
	"github.com/otel-headroom/headroom/internal/linux/netns"
)

// Device is a workload's running totals on one disk or network interface.
type Device[T any] struct {
	Name string
	// Started is when the totals began. They never step back while it stays the same.
	Started time.Time
	Totals  T
}

// Disk is a workload's totals on a block device.
type Disk = Device[block.IO]

// Interface is a workload's totals on a network interface.
type Interface = Device[netns.Traffic]

// deviceLog follows one workload's devices from each reading to the next.
type deviceLog[T any] struct {
	last []Device[T]
	at   time.Time // of the last reading
}

// date gives each device of a new reading its start time, and keeps the list. One that was not there before, or that
// does not continue the one of its name, whose index is given, began after the last reading.
func (l *deviceLog[T]) date(devices []Device[T], continues func(now *T, before int) bool, started, at time.Time) []Device[T] {
	if !l.at.IsZero() {
		started = l.at
	}
	for i := range devices {
		d := &devices[i]
		d.Started = started
		if before := slices.IndexFunc(l.last, func(b Device[T]) bool { return b.Name == d.Name }); before >= 0 && continues(&d.Totals, before) {
			d.Started = l.last[before].Started
		}
		d.Started = notAfter(d.Started, at)
	}
	l.last, l.at = devices, at
	return devices
}

// interfaceLog takes an interface whose totals have fallen for a new one.
type interfaceLog struct{ deviceLog[netns.Traffic] }

func (l *interfaceLog) advance(interfaces []Interface, started, at time.Time) []Interface {
	return l.date(interfaces, func(now *netns.Traffic, before int) bool { return !now.FellFrom(l.last[before].Totals) }, started, at)
}

// diskLog passes on only the rises of a disk's totals. On v1 they fall by a child group's part when that is removed, and the rest must not count again.
type diskLog struct {
	deviceLog[block.IO]
	read, spare []block.IO // the kernel's totals in the last reading, and a buffer
}

func (l *diskLog) advance(disks []Disk, started, at time.Time) []Disk {
	before := l.read
	l.read, l.spare = l.spare[:0], before
	for _, disk := range disks {
		l.read = append(l.read, disk.Totals)
	}
	return l.date(disks, func(now *block.IO, i int) bool {
		read, shown := before[i].Counters(), l.last[i].Totals.Counters()
		for c, total := range now.Counters() {
			if n, ok := total.Get(); ok {
				*total = measure.Some(shown[c].Or(0) + n - min(n, read[c].Or(0)))
			}
		}
		return true
	}, started, at)
}
