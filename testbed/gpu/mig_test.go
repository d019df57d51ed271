package gpu_test

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestA100MIGHasNoUtilization(t *testing.T) {
	r := newRig(t)
	g := gputest.A100(0)
	big, small := g.Slice(0, 3, 40), g.Slice(5, 1, 10)
	big.Values[gputest.MemoryUsed], big.Processes = 5*gib, []gputest.Process{process(1, 80, 4*gib)}
	r.start(hostOf(g), "")
	r.until(func(c *check) {
		c.device(big.UUID, 5*gib, "hw.gpu.memory.usage", "hw.parent", g.UUID, "headroom.gpu.mig.profile", "3g.40gb")
		c.device(small.UUID, 9984*mib, "hw.gpu.memory.limit", "hw.parent", g.UUID, "headroom.gpu.mig.profile", "1g.10gb")
		c.device(big.UUID, 4*gib, containerMemory, "container.id", recording.ID(1))
		c.none("hw.gpu.memory.limit", "hw.id", g.UUID)
		c.want(61.25, "hw.power")
		c.none(utilization)
		c.none(containerUtilization)
		c.node(1, absent, absent, absent)
	})
}

func TestH100MIGAndAChangeOfSlices(t *testing.T) {
	r := newRig(t)
	g := gputest.H100(0)
	host := hostOf(g)
	r.start(host, "")
	r.until(func(c *check) { c.busy(g.UUID, 0) })

	big, small, spare := g.Slice(0, 3, 40), g.Slice(2, 2, 20), g.Slice(6, 1, 10)
	big.Activity = map[gputest.Activity]float64{
		gputest.EngineBusy: 70, gputest.SMActive: 60, gputest.SMOccupancy: 30, gputest.Tensor: 45, gputest.MemoryBandwidth: 20,
	}
	small.Activity[gputest.EngineBusy] = 35
	big.Processes, small.Processes = []gputest.Process{process(1, 0, 4*gib)}, []gputest.Process{process(9, 0, gib)}
	r.driver.Update()
	r.until(func(c *check) {
		c.busy(big.UUID, 0.7)
		c.busy(spare.UUID, 0)
		c.device(big.UUID, 0.6, "headroom.gpu.sm.utilization")
		c.device(big.UUID, 0.3, "headroom.gpu.sm.occupancy")
		c.device(big.UUID, 0.45, "headroom.gpu.tensor.utilization")
		c.device(big.UUID, 0.2, "headroom.gpu.memory.bandwidth.utilization")
		c.container(1, big.UUID, 0.7, 4*gib)
		c.status(small.UUID, "ok")
		c.none(utilization, "hw.id", g.UUID)
		c.node(1, 0.3, 0.1, 0.3) // 70% of three sevenths, and 35% of two
	})

	t.Log("the first slot and instance id are reused, by a GPU instance with two compute instances")
	clear(g.Instances)
	left, right := g.Slice(0, 7, 80), g.Slice(1, 7, 80)
	right.GPUInstance, right.ComputeInstance = left.GPUInstance, 1
	left.Name, right.Name = g.Name+" MIG 3c.7g.80gb", g.Name+" MIG 4c.7g.80gb"
	left.Activity[gputest.EngineBusy] = 50
	left.Processes, right.Processes = []gputest.Process{process(2, 0, gib)}, []gputest.Process{process(3, 0, 2*gib)}
	r.driver.Update()
	r.until(func(c *check) {
		for _, old := range []string{big.UUID, small.UUID, spare.UUID} {
			c.none("", "hw.id", old)
		}
		c.device(right.UUID, 1, "headroom.gpu.info", "headroom.gpu.mig.profile", "4c.7g.80gb")
		c.want(0.5, utilization)
		c.want(81664*mib, "hw.gpu.memory.limit")
		c.device(right.UUID, 2*gib, containerMemory, "container.id", recording.ID(3))
		c.none(containerUtilization)
		c.node(1, 0.5, 0, 0.5)
	})

	t.Log("MIG is turned off")
	clear(g.Instances)
	g.Values[gputest.MIGMode], g.Load = 0, gputest.Steady(20)
	r.driver.Update()
	r.until(func(c *check) {
		c.none("", "hw.parent", g.UUID)
		c.busy(g.UUID, 0.2)
	})
	r.stop()
}

func TestUnmeasuredCardLeavesTheNodeWithoutARatio(t *testing.T) {
	r, sliced, whole := newRig(t), gputest.A100(0), gputest.A100(1)
	sliced.Slice(0, 7, 80).Processes = []gputest.Process{process(1, 0, gib)}
	whole.Load, whole.Processes = gputest.Steady(60), []gputest.Process{process(2, 60, gib)}
	r.start(hostOf(sliced, whole), "")
	r.until(func(c *check) { c.node(2, 0.6, 0, absent) })
}

func TestInstanceOfUnknownSizeIsLeftOutOfTheSums(t *testing.T) {
	r, g := newRig(t), gputest.H100(0)
	m := g.Slice(0, 3, 40)
	m.Name, m.Activity[gputest.EngineBusy], m.Processes = "nameless", 70, []gputest.Process{process(1, 0, gib)}
	r.start(hostOf(g), "", "nvmlDeviceGetAttributes*")
	r.until(func(c *check) {
		c.container(1, m.UUID, 0.7, gib)
		c.node(1, absent, absent, absent)
	})
}
