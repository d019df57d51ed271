//go:build inside

// Package inside_test runs in the guest only: it makes memory groups, has processes killed and takes a CPU offline.
package inside_test

import (
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	mib    = 1 << 20
	byType = "headroom.resource.type"
)

func scrape(t *testing.T) (*harness.Collector, *harness.Sink) {
	c, sink := harness.Scrape(t, "headroom", "collection_interval: 500ms\ninitial_delay: 0s", harness.Options{})
	c.WaitLog(t, `"mode": "v2"`)
	return c, sink
}

func TestBurnersAgreeWithTheKernel(t *testing.T) { harness.CheckBurners(t, harness.Options{}) }

func TestMemoryPressureAndAnOOMKill(t *testing.T) {
	cg := harness.NewCgroups(t)
	id := harness.NewID()
	group := "system.slice/docker-" + id + ".scope"
	cg.Make(group)
	cg.Set(group, "memory.max", "64M")
	cg.Set(group, "cpuset.cpus", "1")
	kernel := func(file, after string) float64 {
		n, err := cg.Counter("unified", group, file, after)
		harness.Must(t, err)
		return n
	}
	_, sink := scrape(t)

	// dd fills its buffer, then waits for ever on a pipe that nobody reads.
	cg.Run(group, "dd if=/dev/zero bs=24M count=1 | sleep 1000")
	harness.Eventually(t, "24 MiB to be touched", func() bool { return kernel("memory.stat", "anon ") >= 24*mib })
	points := sink.Fresh(t)
	points.WantNear(t, 25*mib, mib, "container.memory.rss")
	points.WantNear(t, kernel("memory.current", ""), mib/2, "container.memory.usage")
	points.WantNear(t, kernel("memory.current", "")-kernel("memory.stat", "inactive_file "), mib/2, "container.memory.working_set")
	points.Want(t, points.One(t, "container.memory.working_set").Value, "headroom.node.used", byType, "memory")
	points.Want(t, 64*mib, "headroom.container.limit", byType, "memory")
	points.Want(t, 1, "headroom.container.limit", byType, "cpu")
	points.Want(t, 0, "headroom.container.oom_kills")
	earlier := points.One(t, "headroom.node.oom_kills").Value // of other tests

	// Two busy loops on one CPU keep each other waiting.
	stops := []func(){cg.Burn(group), cg.Burn(group)}
	harness.Eventually(t, "CPU pressure", func() bool { return kernel("cpu.pressure", "total=") > 500_000 })
	stops[0]()
	stops[1]()
	cg.Run(group, "dd if=/dev/zero of=/dev/null bs=200M count=1")
	harness.Eventually(t, "the OOM kill", func() bool { return kernel("memory.events", "oom_kill ") > 0 })
	time.Sleep(time.Second) // for the victim to leave
	points = sink.Fresh(t)
	kills := kernel("memory.events", "oom_kill ")
	points.Want(t, kills, "headroom.container.oom_kills")
	for _, resource := range []string{"cpu", "memory", "io"} {
		points.WantNear(t, kernel(resource+".pressure", "total=")/1e6, 0.01, "headroom.container.pressure.time", byType, resource, "headroom.pressure.kind", "some")
	}
	if points.One(t, "headroom.container.pressure.time", byType, "memory", "headroom.pressure.kind", "full").Value == 0 {
		t.Error("running out of memory caused no pressure")
	}

	cg.Set(group, "memory.max", "max")
	harness.Must(t, os.WriteFile(cg.Dirs(group)[0]+"/cgroup.kill", []byte("1"), 0))
	cg.Remove(group)
	points = sink.Fresh(t)
	points.WantNone(t, "", "container.id", id)
	points.Want(t, earlier+kills, "headroom.node.oom_kills")
}

func TestControllersAndCPUsComeAndGo(t *testing.T) {
	cg := harness.NewCgroups(t)
	group := "docker/" + harness.NewID()
	cg.Make(group)
	cg.Set(group, "memory.max", "64M")
	cg.Run(group, "exec sleep 1000")
	collector, sink := scrape(t)
	sink.Await(t, "the limit", func(p metricstest.Points) bool { return p.Has("headroom.container.limit", byType, "memory") })

	// This replaces the files under our open descriptors.
	harness.Must(t, os.WriteFile(cg.Dirs("docker")[0]+"/cgroup.subtree_control", []byte("-memory"), 0))
	sink.Fresh(t).WantNone(t, "container.memory.usage")
	cg.Set(group, "memory.max", "32M")
	sink.Fresh(t).Want(t, 32*mib, "headroom.container.limit", byType, "memory")

	cg.Burn(group)
	for _, step := range []struct {
		online string
		cpus   float64
	}{{"0", 1}, {"1", 2}} {
		harness.Must(t, os.WriteFile("/sys/devices/system/cpu/cpu1/online", []byte(step.online), 0))
		points := sink.Fresh(t)
		points.WantSound(t)
		points.Want(t, step.cpus, "headroom.node.capacity", byType, "cpu")
		points.Want(t, min(points.One(t, "container.cpu.usage").Value/step.cpus, 1), "headroom.node.utilization", byType, "cpu")
	}
	if strings.Contains(collector.Log(), "\terror\t") {
		t.Error("an error was logged")
	}
}

func TestAGroupCountsOnlyWhileItHasAProcess(t *testing.T) {
	cg := harness.NewCgroups(t)
	id := harness.NewID()
	cg.Make("docker/" + id + "/below")
	cg.Set("docker/"+id, "memory.max", "64M")
	_, sink := scrape(t)
	granted := func(bytes float64) {
		t.Helper()
		points := sink.Await(t, "the grant to follow", func(p metricstest.Points) bool {
			return p.Select("headroom.node.allocated", byType, "memory").Sum() == bytes
		})
		if points.Has("", "container.id", id) != (bytes > 0) {
			t.Errorf("with a grant of %v, its series are:\n%s", bytes, points.Select("", "container.id", id))
		}
	}
	for range 2 {
		granted(0)
		pid, stop := cg.Run("docker/"+id+"/below", "exec sleep 1000")
		granted(64 * mib)
		cg.Make("elsewhere")
		cg.Join("elsewhere", pid) // which uses none of the group's CPU time
		granted(0)
		cg.Join("docker/"+id+"/below", pid)
		granted(64 * mib)
		stop()
	}
}

func TestAPodsRemainderAgreesWithTheKernel(t *testing.T) {
	cg := harness.NewCgroups(t)
	uid := harness.NewID()[:32]
	pod := "kubepods/burstable/pod" + uid
	ended, live := pod+"/"+harness.NewID(), pod+"/"+harness.NewID()
	for _, group := range []string{ended, live} {
		cg.Make(group)
		cg.Set(group, "memory.max", "64M")
	}
	cg.Run(live, "exec sleep 1000")
	// The guest's files are in memory, so this one stays charged after its writer has gone.
	cg.Run(ended, "exec dd if=/dev/zero of="+t.TempDir()+"/kept bs=1M count=24")
	harness.Eventually(t, "the writer to end", func() bool {
		written, _ := cg.Counter("unified", ended, "memory.current", "")
		populated, err := cg.Counter("unified", ended, "cgroup.events", "populated ")
		return written >= 24*mib && err == nil && populated == 0
	})
	cg.Remove(ended)
	_, sink := scrape(t)
	points := sink.Fresh(t)
	points.WantNear(t, 24*mib, mib, "container.memory.usage", "container.id", "pod"+uid)
	whole, err := cg.Counter("unified", pod, "memory.current", "")
	harness.Must(t, err)
	if sum := points.Select("container.memory.usage", "k8s.pod.uid", uid).Sum(); math.Abs(sum-whole) > mib/2 {
		t.Errorf("the pod's members add up to %v bytes, and the kernel says %v", sum, whole)
	}
}
