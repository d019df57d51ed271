package gputest

import (
	"fmt"
	"maps"
)

// GeForce returns an idle consumer card: no serial number, ECC, MIG, GPM or NVLink.
// n makes its UUID, bus and minor number.
func GeForce(n int) *GPU {
	return &GPU{
		Device: Device{
			UUID: fmt.Sprintf("GPU-%08x-5a1e-4c0d-8e11-0123456789ab", n),
			Name: "NVIDIA GeForce RTX 4080",
			Values: map[Value]uint64{
				Minor: uint64(n), MemoryTotal: 16376 * MiB, MemoryReserved: 300 * MiB, MemoryUsed: 0,
				Milliwatts: 21_500, MilliwattsLimit: 320_000, Millijoules: 5_000_250,
				Temperature: 41, MemoryTemperature: 0, SMClock: 210, MemoryClock: 405, ClockEvents: 1,
				PCIeReplays: 0, PCIeReceived: 0, PCIeTransmitted: 0,
			},
		},
		BusID: fmt.Sprintf("00000000:%02X:00.0", 0x1A+n),
		Load:  Steady(0), MemoryBusy: Steady(0), Encoder: Steady(0), Decoder: Steady(0),
		Faults: Faults{},
	}
}

// A100 returns an idle card that has MIG, switched off, but no GPM and no encoder.
func A100(n int) *GPU {
	g := GeForce(n)
	g.Name, g.Serial, g.Encoder = "NVIDIA A100-SXM4-80GB", fmt.Sprint(1650000000000+n), nil
	maps.Copy(g.Values, map[Value]uint64{
		MemoryTotal: 81920 * MiB, Milliwatts: 61_250, MilliwattsLimit: 400_000, MemoryTemperature: 48,
		ECCCorrected: 0, ECCUncorrected: 0, RowsCorrected: 0, RecoveryAction: 0, MIGMode: 0,
		NVLinkReceived: 0, NVLinkTransmitted: 0,
		Field(74): 0, Field(75): 0, Field(76): 0, Field(269): 0, Field(270): 0, Field(271): 0,
	})
	return g
}

// H100 returns an idle card that has MIG, switched off, and GPM.
func H100(n int) *GPU {
	g := A100(n)
	g.Name, g.Activity = "NVIDIA H100 80GB HBM3", idle()
	maps.Copy(g.Values, map[Value]uint64{MemoryTotal: 81559 * MiB, MemoryReserved: 479 * MiB, MilliwattsLimit: 700_000, HasGPM: 1})
	return g
}

// GB10 returns an idle part that shares the host's memory, and so cannot say how much it has.
func GB10(n int) *GPU {
	g := GeForce(n)
	g.Name = "NVIDIA GB10"
	for _, v := range []Value{MemoryTotal, MilliwattsLimit, MemoryClock, MemoryTemperature} {
		delete(g.Values, v)
	}
	return g
}

func idle() map[Activity]float64 {
	return map[Activity]float64{EngineBusy: 0, SMActive: 0, SMOccupancy: 0, Tensor: 0, MemoryBandwidth: 0}
}

// Slice turns MIG on and puts an idle instance in a slot, with a GPU instance to itself.
// The same slot and size give the same UUID.
func (g *GPU) Slice(slot, slices, gigabytes int) *Instance {
	m := &Instance{
		Device: Device{
			UUID:     fmt.Sprintf("MIG-%s-%04d-5%03d-9000-0123456789ab", g.UUID[4:12], slot, slices),
			Name:     fmt.Sprintf("%s MIG %dg.%dgb", g.Name, slices, gigabytes),
			Values:   map[Value]uint64{MemoryTotal: uint64(gigabytes)*GiB - 256*MiB, MemoryUsed: 0},
			Activity: idle(),
		},
		GPUInstance: slot + 1, Slices: slices,
	}
	if g.Instances == nil {
		g.Instances = map[int]*Instance{}
	}
	g.Values[MIGMode], g.Instances[slot] = 1, m
	return m
}
