//go:build inside

package inside_test

import (
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// TestEndingsKeepOOMKillsAndPeaks stops the collector while containers end, so that it cannot read them one last time.
func TestEndingsKeepOOMKillsAndPeaks(t *testing.T) {
	const overflow = "exec dd if=/dev/zero of=/dev/null bs=200M count=1"
	cg := harness.NewCgroups(t)
	type container struct {
		id, group string
		stop      func()
	}
	start := func() (c container) {
		c.id = harness.NewID()
		c.group = "system.slice/docker-" + c.id + ".scope"
		cg.Make(c.group)
		cg.Set(c.group, "memory.max", "64M")
		_, c.stop = cg.Run(c.group, "exec sleep 1000")
		return c
	}
	run := func(c container, script, file, after string, least float64) {
		_, stop := cg.Run(c.group, script)
		harness.Eventually(t, script, func() bool { n, _ := cg.Counter("unified", c.group, file, after); return n >= least })
		stop()
	}
	exhaust := func(c container) { run(c, overflow, "memory.events", "oom_kill ", 1) }
	remove := func(c container) {
		c.stop()
		cg.Remove(c.group)
	}
	victim, survivor, spiky, lingering, twin, otherTwin, bystander := start(), start(), start(), start(), start(), start(), start()
	exhaust(survivor) // before the collector's time
	collector, sink := harness.Scrape(t, "headroom", "collection_interval: 500ms\ninitial_delay: 0s", harness.Options{Endings: true})
	between := func(change func()) {
		sink.Fresh(t)
		collector.Signal(syscall.SIGSTOP)
		change()
		collector.Signal(syscall.SIGCONT)
	}
	want := func(c container, kills float64, suspected bool) metricstest.Points {
		t.Helper()
		end := sink.AwaitEnding(t, c.id)
		if end.Want(t, kills, "headroom.end.oom_kills"); end.Has("headroom.end.oom_suspected") != suspected {
			t.Errorf("want suspected to be %v, got:\n%s", suspected, end)
		}
		return end
	}

	// A kill in a container that lives on is not the fault of one that ends.
	between(func() { run(spiky, "dd if=/dev/zero bs=40M count=1 | sleep 1000", "memory.stat", "anon ", 40*mib) })
	between(func() { run(survivor, overflow, "memory.events", "oom_kill ", 2); remove(spiky) })
	end := want(spiky, 0, false)
	end.WantNear(t, 42*mib, 2*mib, "headroom.end.memory.peak")
	end.WantNear(t, 0, 4*mib, "headroom.end.memory.working_set_peak")

	between(func() { exhaust(victim); remove(victim) })
	end = want(victim, 1, false)
	end.Want(t, 0, "headroom.end.final")
	end.WantNone(t, "headroom.end.memory.efficiency")
	end.Want(t, 64*mib, "headroom.end.memory.limit")

	between(func() { exhaust(lingering); lingering.stop() })
	end = want(lingering, 1, false)
	end.Want(t, 1, "headroom.end.final")
	end.WantNear(t, 64*mib, mib, "headroom.end.memory.peak")

	between(func() { exhaust(twin); remove(twin); remove(otherTwin) })
	want(twin, 0, true)
	want(otherTwin, 0, true)

	between(func() {
		fleeting := start()
		exhaust(fleeting)
		remove(fleeting)
		remove(bystander)
	})
	want(bystander, 0, true)

	between(func() { remove(survivor) })
	want(survivor, 2, false)
}
