package node

import (
	"slices"
	"time"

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

// The two kinds of Device.
type (
	Disk      = Device[block.IO]
	Interface = Device[netns.Traffic]
)

// deviceLog follows one workload's devices from each reading to the next.
type deviceLog[T any] struct {
	last []Device[T]
	at   time.Time // of the last reading
}

// advance gives each device of a new reading its start time, and keeps the list. One that
// was not there before, or whose totals have fallen, began after the last reading.
func (l *deviceLog[T]) advance(devices []Device[T], fell func(now, before T) bool, started, at time.Time) []Device[T] {
	if !l.at.IsZero() {
		started = l.at
	}
	for i := range devices {
		d := &devices[i]
		d.Started = started
		if before := slices.IndexFunc(l.last, func(b Device[T]) bool { return b.Name == d.Name }); before >= 0 && !fell(d.Totals, l.last[before].Totals) {
			d.Started = l.last[before].Started
		}
		d.Started = notAfter(d.Started, at)
	}
	l.last, l.at = devices, at
	return devices
}
