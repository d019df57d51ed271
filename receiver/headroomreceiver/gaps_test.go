package headroomreceiver

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestAJobBookedToItsDaemonInV2CountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.Write("proc/self/mountinfo", "1 0 0:1 / /sys/fs/cgroup/cpuacct rw - cgroup cgroup rw,cpuacct\n2 0 0:2 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw\n")
		set := func(seconds int) {
			h.SetFile("cpuacct/hadoop-yarn/container_1_0001_01_000002", "cpuacct.usage", fmt.Sprintln(seconds*1e9))
			h.SetFile("unified/system.slice/nodemanager.service", "cpu.stat", fmt.Sprintln("usage_usec", seconds*1e6))
		}
		set(0)
		r := newRig(t, h.Root, "containers: {systemd: true}")
		r.scrape()
		set(10)
		points := r.scrapeAfter(interval)
		points.Want(t, 1, "container.cpu.usage")
		points.Want(t, 1, "headroom.node.used", byType, "cpu")
		if said := r.logged("no CPU accounting"); len(said) != 1 {
			t.Errorf("logged %v", said)
		}
	})
}

func TestAContainerWithoutAControllerIsNotTheSystem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 0, 100)
		h.SetFile(dockerGroup(2), "cpu.stat", "usage_usec 0\n")
		r := newRig(t, h.Root, "")
		r.scrape()
		r.scrapeAfter(interval)
		points := r.scrapeAfter(interval)
		points.Want(t, 0, "headroom.node.system_used", byType, "cpu")
		points.WantNone(t, "headroom.node.system_used", byType, "memory")
		if said := r.logged("no memory accounting"); len(said) != 1 || said[0].ContextMap()["example"] != "/"+dockerGroup(2) {
			t.Errorf("logged %v", said)
		}
	})
}
