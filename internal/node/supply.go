package node

import (
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
)

// supplies returns what the host has of each resource, and how much of it is busy.
func supplies(machine hostReading, share account.CPUShare, groups cgroupReading, devices gpuReading) (s account.Supplies) {
	busy, workingSet := machine.busy, machine.WorkingSet
	// Use that a broken file hides must not pass for the system's.
	if groups.cpuLost {
		busy = measure.Opt[measure.CPUs]{}
	}
	if groups.memoryLost {
		workingSet = measure.Opt[measure.Bytes]{}
	}
	s[account.CPU], s[account.VCore] = share.Supplies(busy)
	// A rate needs two readings.
	s[account.CPU].Unattributed, s[account.VCore].Unattributed = machine.first, machine.first
	memory := account.Amount(machine.Memory)
	s[account.Memory] = account.Supply{Capacity: memory, Allocatable: memory, Busy: account.Amount(workingSet)}
	cards := account.Amount(devices.Capacity)
	s[account.GPU] = account.Supply{
		Capacity: cards, Allocatable: cards,
		Busy: account.Amount(devices.usage.Busy), Unattributed: !devices.usage.Busy.Known(), Partial: devices.usage.Partial,
	}
	return s
}
