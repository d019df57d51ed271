package host_test

import (
	"os"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestPeriodsAndModesAgreeWithTheKernel(t *testing.T) {
	cg := harness.NewCgroups(t)
	limited, free := harness.NewID(), harness.NewID()
	group := "docker/" + limited
	for _, id := range []string{limited, free} {
		cg.Make("docker/" + id)
		cg.Run("docker/"+id, "exec sleep 600")
	}
	cg.SetQuota(group, 0.5, 20*time.Millisecond)
	kernel := func(controller, file, after string) float64 {
		n, err := cg.Counter(controller, group, file, after)
		harness.Must(t, err)
		return n
	}
	mode := func(name string) float64 { return kernel("cpuacct", "cpuacct.stat", name+" ") / 100 }
	if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
		mode = func(name string) float64 { return kernel("cpu", "cpu.stat", name+"_usec ") / 1e6 }
	}
	_, sink := harness.Scrape(t, "headroom", "collection_interval: 200ms\ninitial_delay: 0s\nroot_path: "+cg.Root(), harness.Options{})

	// The modes end up far enough apart that one cannot pass for the other.
	_, stop := cg.Run(group, "exec dd if=/dev/zero of=/dev/null bs=1M")
	harness.Eventually(t, "time in the kernel", func() bool { return mode("system") >= 0.1 })
	stop()
	stop = cg.Burn(group)
	harness.Eventually(t, "throttled time outside it", func() bool {
		return mode("user") >= mode("system")+0.15 && kernel("cpu", "cpu.stat", "nr_throttled ") > 0
	})
	stop()
	sink.Fresh(t) // periods go on for a little after the work has ended

	points := sink.Fresh(t)
	points.WantSound(t)
	own := points.Select("", "container.id", limited)
	own.Want(t, kernel("cpu", "cpu.stat", "nr_periods "), "headroom.container.cpu.periods")
	own.Want(t, kernel("cpu", "cpu.stat", "nr_throttled "), "headroom.container.cpu.throttled.periods")
	for _, name := range []string{"user", "system"} {
		own.WantNear(t, mode(name), 0.03, "headroom.container.cpu.mode.time", "cpu.mode", name) // v1 counts in ticks
	}
	total, err := cg.CPUTime(group)
	harness.Must(t, err)
	own.Want(t, total, "container.cpu.time")

	points.One(t, "headroom.container.cpu.mode.time", "container.id", free, "cpu.mode", "user")
	points.WantNone(t, "headroom.container.cpu.periods", "container.id", free)
	points.WantNone(t, "headroom.container.cpu.throttled.periods", "container.id", free)
}
