package gpu_test

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
)

// busyH100 has a different number for everything.
func busyH100() *gputest.GPU {
	g := gputest.H100(0)
	g.Load, g.MemoryBusy, g.Encoder, g.Decoder = gputest.Steady(80), gputest.Steady(33), gputest.Steady(12), gputest.Steady(7)
	g.Activity = map[gputest.Activity]float64{gputest.SMActive: 64.5, gputest.SMOccupancy: 31, gputest.Tensor: 47, gputest.MemoryBandwidth: 22}
	g.Processes = []gputest.Process{process(1, 80, 9*gib)}
	maps.Copy(g.Values, map[gputest.Value]uint64{
		gputest.MemoryUsed: 10 * gib, gputest.Milliwatts: 512_345, gputest.SMClock: 1980, gputest.MemoryClock: 2619,
		gputest.ECCCorrected: 11, gputest.ECCUncorrected: 2, gputest.RowsCorrected: 3, gputest.RowsUncorrected: 1, gputest.PCIeReplays: 6,
		gputest.Field(74): 1.5e9, gputest.Field(75): 3e9, gputest.Field(76): 2e9, gputest.Field(269): 3e9, gputest.Field(270): 4e9, gputest.Field(271): 5e9,
	})
	return g
}

func TestEveryMetricOfAnH100(t *testing.T) {
	r, g := newRig(t), busyH100()
	r.start(hostOf(g), optIn)
	r.until(func(c *check) {
		is := func(value float64, name string, attrs ...string) {
			c.device(g.UUID, value, name, append(attrs, "hw.model", "NVIDIA H100 80GB HBM3", "headroom.partition", "default")...)
		}
		is(1, "headroom.gpu.info", "hw.vendor", "NVIDIA", "hw.serial_number", "1650000000000",
			"hw.driver_version", "580.95.05", "hw.firmware_version", "96.00.74.00.01")
		is(0.8, utilization, "hw.gpu.task", "general")
		is(0.12, utilization, "hw.gpu.task", "encoder")
		is(0.07, utilization, "hw.gpu.task", "decoder")
		is(0.33, "headroom.gpu.memory.busy")
		is(0.645, "headroom.gpu.sm.utilization")
		is(0.31, "headroom.gpu.sm.occupancy")
		is(0.47, "headroom.gpu.tensor.utilization")
		is(0.22, "headroom.gpu.memory.bandwidth.utilization")
		is(10*gib, "hw.gpu.memory.usage")
		is(81559*mib, "hw.gpu.memory.limit")
		is(479*mib, "headroom.gpu.memory.reserved")
		is(10240.0/81559, "hw.gpu.memory.utilization")
		is(512.345, "hw.power", "hw.type", "gpu")
		is(700, "headroom.gpu.power.limit")
		is(5000.25, "hw.energy", "hw.type", "gpu")
		is(41, "hw.temperature", "hw.sensor_location", "gpu")
		is(48, "hw.temperature", "hw.sensor_location", "memory")
		is(1.98e9, "headroom.gpu.clock.frequency", "headroom.gpu.clock.domain", "sm")
		is(2.619e9, "headroom.gpu.clock.frequency", "headroom.gpu.clock.domain", "memory")
		for reason, seconds := range map[string]float64{"power_cap": 1.5, "sync_boost": 2, "sw_thermal": 3, "hw_thermal": 4, "power_brake": 5} {
			is(seconds, "headroom.gpu.throttled.time", "headroom.gpu.throttle.reason", reason)
		}
		is(11, "hw.errors", "error.type", "corrected", "hw.type", "gpu")
		is(2, "hw.errors", "error.type", "uncorrected")
		is(3, "headroom.gpu.remapped_rows", "error.type", "corrected")
		is(1, "headroom.gpu.remapped_rows", "error.type", "uncorrected")
		is(6, "headroom.gpu.pcie.replays")
		c.status(g.UUID, "ok")
		c.want(1, "headroom.source.status", "headroom.source.name", "gpu", "headroom.source.state", "ok")
	})
}

func TestDisabledMetricsMakeNoCall(t *testing.T) {
	for metric, symbols := range map[string][]string{
		"hw.power, hw.temperature, hw.errors, headroom.gpu.xids, headroom.gpu.power.limit": {"PowerUsage", "Temperature", "Ecc", "EventSet", "PowerLimit"},
		"hw.energy, headroom.gpu.clock.frequency, hw.gpu.utilization, hw.gpu.memory.usage, hw.gpu.memory.limit": {
			"Energy", "ClockInfo", "coderUtilization", "MemoryInfo",
		},
		"hw.status, headroom.gpu.remapped_rows, headroom.gpu.throttled.time, hw.temperature":                                                 {"Reasons", "RemappedRows", "FieldValues", "PcieReplay"},
		"headroom.gpu.sm.utilization, headroom.gpu.sm.occupancy, headroom.gpu.tensor.utilization, headroom.gpu.memory.bandwidth.utilization": {"Gpm"},
	} {
		t.Run(symbols[0], func(t *testing.T) {
			r, g := newRig(t), busyH100()
			r.start(hostOf(g), "metrics: {"+strings.ReplaceAll(metric, ",", ": {enabled: false},")+": {enabled: false}}")
			for range 2 {
				r.until(func(c *check) { c.container(1, g.UUID, 0.8, 9*gib) })
			}
			for called := range r.driver.Calls() {
				if slices.ContainsFunc(symbols, func(s string) bool { return strings.Contains(called, s) }) {
					t.Errorf("%s was called", called)
				}
			}
		})
	}
}

func TestGeForceAndUnifiedMemory(t *testing.T) {
	r := newRig(t)
	geforce, spark := gputest.GeForce(0), gputest.GB10(1)
	geforce.Load, geforce.Processes = gputest.Steady(30), []gputest.Process{process(1, 30, gib)}
	geforce.Processes[0].Lists = gputest.Graphics
	spark.Load, spark.Processes = gputest.Steady(90), []gputest.Process{process(2, 90, 70*gib)}
	spark.Faults["nvmlDeviceGetSamples"], spark.Faults["nvmlDeviceGetProcessUtilization"] = gputest.NotSupported, gputest.NotSupported
	r.start(hostOf(geforce, spark), "")
	for range 3 {
		r.until(func(c *check) {
			c.container(1, geforce.UUID, 0.3, gib)
			c.container(2, spark.UUID, 0.9, 70*gib)
			c.device(geforce.UUID, 16376*mib, "hw.gpu.memory.limit")
			c.device(geforce.UUID, 41, "hw.temperature")
			for _, name := range []string{"hw.gpu.memory.usage", "hw.gpu.memory.limit", "headroom.gpu.power.limit"} {
				c.none(name, "hw.id", spark.UUID)
			}
			c.none("hw.errors")
			c.none("headroom.gpu.remapped_rows")
			c.none("headroom.gpu.sm.utilization")
			c.status(geforce.UUID, "ok")
			c.status(spark.UUID, "ok")
			c.node(2, 1.2, 0, 0.6)
		})
	}
	if log := r.Log(); strings.Count(log, "nvmlDeviceGetMemoryInfo_v2") != 1 || strings.Contains(log, "\terror\t") {
		t.Error("what is unsupported should be logged once, and not as an error")
	}
}

var activity = []string{"headroom.gpu.memory.bandwidth.utilization", "headroom.gpu.sm.occupancy", "headroom.gpu.sm.utilization", "headroom.gpu.tensor.utilization"}

// Each symbol in turn is missing. The collector must live, and lose no more than this.
func TestOldDriver(t *testing.T) {
	t.Parallel()
	costs := map[string][]string{
		"nvmlDeviceGetClockInfo":              {"headroom.gpu.clock.frequency"},
		"nvmlDeviceGetDecoderUtilization":     {"hw.gpu.utilization decoder"},
		"nvmlDeviceGetEncoderUtilization":     {"hw.gpu.utilization encoder"},
		"nvmlDeviceGetEnforcedPowerLimit":     {"headroom.gpu.power.limit"},
		"nvmlDeviceGetFieldValues":            {"headroom.gpu.nvlink.io", "hw.gpu.io", "hw.temperature memory"},
		"nvmlDeviceGetMemoryInfo_v2":          {"headroom.gpu.memory.reserved"},
		"nvmlDeviceGetPcieReplayCounter":      {"headroom.gpu.pcie.replays"},
		"nvmlDeviceGetPowerUsage":             {"hw.power"},
		"nvmlDeviceGetRemappedRows":           {"headroom.gpu.remapped_rows"},
		"nvmlDeviceGetTotalEccErrors":         {"hw.errors"},
		"nvmlDeviceGetTotalEnergyConsumption": {"hw.energy"},
		"nvmlGpmMetricsGet":                   activity,
		"nvmlGpmSampleAlloc":                  activity,
		"nvmlGpmSampleGet":                    activity,

		"nvmlDeviceGet*RunningProcesses*": {containerMemory},
		"nvmlDeviceGetTemperature*":       {"hw.temperature gpu"},
		"nvmlDeviceGetMemoryInfo*":        {"headroom.gpu.memory.reserved", "hw.gpu.memory.limit", "hw.gpu.memory.usage", "hw.gpu.memory.utilization"},
		"*_v3":                            nil,
		"*_v2 *_v3":                       {"headroom.gpu.memory.reserved"},
	}
	for _, symbol := range gputest.Symbols(t) {
		costs[symbol] = slices.Clone(costs[symbol])
	}
	delete(costs, "nvmlDeviceGetUUID") // not optional: see TestBareDriver
	for missing, lost := range costs {
		t.Run(missing, func(t *testing.T) { wantAllBut(t, lost, "", strings.Fields(missing)) })
	}
}

// wantAllBut checks which metrics a driver gives whose library lacks some symbols.
func wantAllBut(t *testing.T, lost []string, version string, missing []string) {
	all := slices.Concat(activity, []string{
		containerMemory, containerUtilization, "headroom.gpu.clock.frequency", "headroom.gpu.info", "headroom.gpu.memory.busy",
		"headroom.gpu.memory.reserved", "headroom.gpu.nvlink.io", "headroom.gpu.pcie.replays", "headroom.gpu.power.limit",
		"headroom.gpu.remapped_rows", "headroom.gpu.throttled.time", "hw.energy", "hw.errors", "hw.gpu.io", "hw.gpu.memory.limit",
		"hw.gpu.memory.usage", "hw.gpu.memory.utilization", "hw.gpu.utilization decoder", "hw.gpu.utilization encoder",
		"hw.gpu.utilization general", "hw.power", "hw.status", "hw.temperature gpu", "hw.temperature memory",
	})
	slices.Sort(all)
	r, g, sliced := newRig(t), busyH100(), gputest.H100(1)
	sliced.Slice(0, 1, 10).Name = "nameless" // so that the MIG calls are made too
	host := hostOf(g, sliced)
	host.Version = version
	r.start(host, optIn, missing...)
	want := slices.DeleteFunc(all, func(kind string) bool { return slices.Contains(lost, kind) })
	r.until(func(c *check) {
		kinds := map[string]bool{}
		for _, p := range c.Select("", "hw.id", g.UUID) {
			kinds[strings.TrimSpace(p.Name+" "+p.Attrs["hw.gpu.task"]+p.Attrs["hw.sensor_location"])] = true
		}
		if diff := cmp.Diff(want, slices.Sorted(maps.Keys(kinds))); diff != "" {
			c.Errorf("%s", diff)
		}
		c.busy(g.UUID, 0.8)
		c.device(g.UUID, 0.8, containerUtilization)
		c.status(g.UUID, "ok")
		c.want(2, "headroom.node.capacity", "headroom.resource.type", "gpu")
	})
	r.stop()
}

func TestBareDriver(t *testing.T) {
	r := newRig(t)
	r.start(hostOf(busyH100()), optIn, slices.DeleteFunc(gputest.Symbols(t), func(s string) bool {
		return s == "nvmlInit" || s == "nvmlDeviceGetCount" || s == "nvmlDeviceGetHandleByIndex"
	})...)
	r.until(func(c *check) {
		c.cpuIsReported()
		c.none("hw.status")
		c.node(1, absent, absent, absent)
	})
	r.stop()
}

func TestEnergyResetAndWrappedBytes(t *testing.T) {
	r, g := newRig(t), gputest.H100(0)
	g.Values[gputest.PCIeReceived], g.Values[gputest.PCIeTransmitted] = 1<<32-1000, 5000
	g.Values[gputest.NVLinkReceived], g.Values[gputest.NVLinkTransmitted] = math.MaxUint64-9, 70
	r.start(hostOf(g), optIn)
	before := r.until(func(c *check) {
		c.want(5000.25, "hw.energy")
		c.want(0, "hw.gpu.io", "network.io.direction", "receive")
	})

	g.Values[gputest.Millijoules] = 1500
	g.Values[gputest.PCIeReceived], g.Values[gputest.PCIeTransmitted] = 500, 5020
	g.Values[gputest.NVLinkReceived], g.Values[gputest.NVLinkTransmitted] = 6, 73
	r.driver.Update()
	after := r.until(func(c *check) {
		c.want(1.5, "hw.energy")
		c.want(1500, "hw.gpu.io", "network.io.direction", "receive")
		c.want(20, "hw.gpu.io", "network.io.direction", "transmit")
		c.want(16*1024, "headroom.gpu.nvlink.io", "network.io.direction", "receive")
		c.want(3*1024, "headroom.gpu.nvlink.io", "network.io.direction", "transmit")
	})
	if old, now := before.One(t, "hw.energy"), after.One(t, "hw.energy"); !now.Start.After(old.Start) {
		t.Errorf("energy starts at %v after its reset, and at %v before", now.Start, old.Start)
	}
	for _, name := range []string{"hw.gpu.io", "hw.errors"} {
		if old, now := before.Select(name)[0], after.Select(name)[0]; !now.Start.Equal(old.Start) {
			t.Errorf("the start of %s moved from %v to %v", name, old.Start, now.Start)
		}
	}
}

func TestNotAvailable(t *testing.T) {
	r, g := newRig(t), busyH100()
	for value := range g.Values {
		if value != gputest.MIGMode {
			g.Values[value] = math.MaxUint64 // which the stand-in cuts to each value's width
		}
	}
	g.Values[gputest.RowsPending], g.Values[gputest.RowsFailed] = math.MaxUint64, math.MaxUint64
	nothing := gputest.Steady(math.MaxUint32)
	g.Load, g.MemoryBusy, g.Encoder, g.Decoder = nothing, nothing, nothing, nothing
	g.Activity = map[gputest.Activity]float64{gputest.SMActive: math.NaN(), gputest.Tensor: -1, gputest.SMOccupancy: 25}
	g.Processes[0].Memory = math.MaxUint64
	r.start(hostOf(g), optIn)
	got := r.until(func(c *check) {
		c.want(0.25, "headroom.gpu.sm.occupancy")
		c.status(g.UUID, "ok")
		c.node(1, absent, absent, absent)
	})
	for _, p := range got.Select("", "hw.id", g.UUID) {
		if !slices.Contains([]string{"headroom.gpu.info", "hw.status", "headroom.gpu.sm.occupancy"}, p.Name) || p.Attrs["headroom.gpu.minor"] != "" {
			t.Errorf("%s = %v", p.Series(), p.Value)
		}
	}
}
