package gputest

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"
)

// Sizes, in bytes.
const (
	MiB = 1 << 20
	GiB = 1 << 30
)

// Host is all that the stand-in knows.
type Host struct {
	Version string // of the driver; 580.95.05 if empty
	// Generation is raised to reload the driver: calls then fail until the library is initialised anew.
	Generation int
	Spacing    time.Duration // between utilization samples, of which 72 are kept; 50 ms if zero
	Faults     Faults
	GPUs       []*GPU
}

// Faults maps a function's name, without its version, to what it does instead of answering.
type Faults map[string]Fault

// Every stands for all functions in [Faults].
const Every = "*"

// Fault is an nvmlReturn_t, or Hang.
type Fault int

// The faults that tests use.
const (
	Hang            Fault = -1 // until the fault is taken away
	NotSupported    Fault = 3
	NoPermission    Fault = 4
	NotFound        Fault = 6
	DriverNotLoaded Fault = 9
	Lost            Fault = 15
	VersionMismatch Fault = 18
	Unknown         Fault = 999
)

// Value names a number that a device reports, in NVML's unit.
type Value string

// The values. A device that lacks one answers NOT_SUPPORTED.
const (
	Minor           Value = "minor"
	MemoryTotal     Value = "memory.total"
	MemoryUsed      Value = "memory.used"
	MemoryReserved  Value = "memory.reserved"
	Milliwatts      Value = "power"
	MilliwattsLimit Value = "power_limit"
	Millijoules     Value = "energy"
	Temperature     Value = "temperature"
	SMClock         Value = "clock.1"
	MemoryClock     Value = "clock.2"
	ClockEvents     Value = "clock_events"
	ECCCorrected    Value = "ecc.0"
	ECCUncorrected  Value = "ecc.1"
	RowsCorrected   Value = "rows.corrected"
	RowsUncorrected Value = "rows.uncorrected"
	RowsPending     Value = "rows.pending"
	RowsFailed      Value = "rows.failed"
	PCIeReplays     Value = "pcie_replays"
	MIGMode         Value = "mig"
	HasGPM          Value = "gpm"
	// Overrun makes nvmlDeviceGetProcessUtilization claim more entries than it asked room for.
	Overrun Value = "overrun"

	MemoryTemperature Value = "field.82"
	NVLinkTransmitted Value = "field.138"
	NVLinkReceived    Value = "field.139"
	PCIeTransmitted   Value = "field.197"
	PCIeReceived      Value = "field.198"
	RecoveryAction    Value = "field.230"
)

// Field names a value of nvmlDeviceGetFieldValues.
func Field(id int) Value { return Value(fmt.Sprint("field.", id)) }

// Activity is a GPM metric's id.
type Activity int

// The GPM metrics, all percentages.
const (
	EngineBusy      Activity = 1
	SMActive        Activity = 2
	SMOccupancy     Activity = 3
	Tensor          Activity = 5
	MemoryBandwidth Activity = 10
)

// Load is a percentage over time, in order, and 0 before its first step.
type Load []Step

// Step is a percentage that holds from a time on.
type Step struct {
	From    time.Time
	Percent uint32
}

// Steady is a load that has always been the same.
func Steady(percent uint32) Load { return Load{{time.Unix(0, 0), percent}} }

func (l Load) String() string {
	var words []string
	for _, s := range l {
		words = append(words, fmt.Sprint(s.From.UnixMicro(), s.Percent))
	}
	return strings.Join(words, " ")
}

// Device is what cards and MIG instances have in common.
type Device struct {
	UUID, Name string
	Values     map[Value]uint64
	Activity   map[Activity]float64
	Processes  []Process
}

// GPU is a card. An engine whose load is nil is not supported.
type GPU struct {
	Device
	Serial, BusID                      string
	Load, MemoryBusy, Encoder, Decoder Load
	Instances                          map[int]*Instance // by slot, 0 to 6
	Xids                               []int             // append to raise one
	Faults                             Faults
}

// Instance is a MIG compute instance.
type Instance struct {
	Device
	GPUInstance, ComputeInstance, Slices int
}

// Lists says which of the driver's process lists hold a process.
type Lists int

// The lists. A process that is in none has ended, though its samples remain.
const (
	Compute Lists = 1 << iota
	Graphics
	MPS
)

// Process is a process on a device.
type Process struct {
	PID    int
	Memory uint64
	Lists  Lists
	Load   Load
}

func (h *Host) write(w io.Writer) {
	fmt.Fprintf(w, "\nversion %s\ngeneration %d\nspacing %d\ncount %d\n",
		cmp.Or(h.Version, "580.95.05"), h.Generation, cmp.Or(h.Spacing, 50*time.Millisecond).Microseconds(), len(h.GPUs))
	h.Faults.write(w, "host")
	for i, g := range h.GPUs {
		key := fmt.Sprint("gpu", i)
		g.write(w, key)
		g.Faults.write(w, key)
		fmt.Fprintf(w, "%[1]s.bus %[2]s\n%[1]s.vbios 96.00.74.00.01\n%[1]s.xids %[3]s\n", key, g.BusID, strings.Trim(fmt.Sprint(g.Xids), "[]"))
		if g.Serial != "" {
			fmt.Fprintf(w, "%s.serial %s\n", key, g.Serial)
		}
		for ring, load := range map[int]Load{1: g.Load, 2: g.MemoryBusy, 3: g.Encoder, 4: g.Decoder} {
			if load != nil {
				fmt.Fprintf(w, "%s.load.%d %s\n", key, ring, load)
			}
		}
		for slot, m := range g.Instances {
			key := fmt.Sprint(key, ".mig", slot)
			m.write(w, key)
			fmt.Fprintf(w, "%[1]s.gi %[2]d\n%[1]s.ci %[3]d\n%[1]s.slices %[4]d\n", key, m.GPUInstance, m.ComputeInstance, m.Slices)
		}
	}
}

func (f Faults) write(w io.Writer, key string) {
	for function, fault := range f {
		fmt.Fprintf(w, "%s.fault.%s %d\n", key, function, fault)
	}
}

func (d *Device) write(w io.Writer, key string) {
	fmt.Fprintf(w, "%[1]s.uuid %[2]s\n%[1]s.name %[3]s\n", key, d.UUID, d.Name)
	for name, v := range d.Values {
		fmt.Fprintf(w, "%s.%s %d\n", key, name, v)
	}
	for id, v := range d.Activity {
		fmt.Fprintf(w, "%s.gpm.%d %g\n", key, id, v)
	}
	for i, p := range d.Processes {
		fmt.Fprintf(w, "%[1]s.process%[2]d %[3]d %[4]d %[5]d\n%[1]s.process%[2]d.load %[6]s\n", key, i, p.PID, p.Memory, p.Lists, p.Load)
	}
}
