package headroomreceiver

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestIncarnations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 50, 0)
		r := newRig(t, h.Root, "")
		start := r.scrape().One(t, "container.cpu.time").Start
		if want := time.Unix(900000000, 0); !start.Equal(want) {
			t.Errorf("a container that was there from the start begins at %v, want the boot time %v", start, want)
		}
		restarted := func(how string, seconds float64) {
			points := r.scrapeAfter(interval)
			points.WantNone(t, "container.cpu.usage")
			points.WantNone(t, "headroom.node.used", byType, "cpu")
			p := points.One(t, "container.cpu.time")
			if p.Value != seconds || !p.Start.Equal(p.Time.Add(-interval)) {
				t.Errorf("%s: %v s from %v to %v, want %v s from the scrape before", how, p.Value, p.Start, p.Time, seconds)
			}
			h.SetGroup(dockerGroup(1), seconds+5, 0)
			points = r.scrapeAfter(interval)
			points.Want(t, 0.5, "container.cpu.usage")
			if next := points.One(t, "container.cpu.time"); !next.Start.Equal(p.Start) {
				t.Errorf("%s: the start moved again, to %v", how, next.Start)
			}
		}
		h.SetGroup(dockerGroup(1), 2, 0)
		restarted("a counter reset in place", 2)

		h.Rename("sys/fs/cgroup/"+dockerGroup(1), "old") // kept, so that its inode is not reused
		h.SetGroup(dockerGroup(1), 9, 0)
		restarted("a new directory with a higher count", 9)

		h.Remove("sys/fs/cgroup/" + dockerGroup(1))
		points := r.scrapeAfter(interval)
		points.WantNone(t, "", byID, recording.ID(1))
		points.Want(t, 0, "headroom.node.used", byType, "cpu")
	})
}

func TestLeavingAnotherHierarchyIsNoRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.Write("proc/self/mountinfo", "1 0 0:1 / /sys/fs/cgroup/cpuacct rw - cgroup cgroup rw,cpuacct\n2 0 0:2 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n")
		h.SetFile("cpuacct/"+dockerGroup(1), "cpuacct.usage", "5000000000\n")
		h.SetFile("cpuset/"+dockerGroup(1), "cpuset.effective_cpus", "0\n")
		r := newRig(t, h.Root, "")
		before := r.scrape()
		before.Want(t, 1, "headroom.container.limit")
		h.Remove("sys/fs/cgroup/cpuset/" + dockerGroup(1))
		after := r.scrapeAfter(interval)
		after.WantNone(t, "headroom.container.limit")
		after.Want(t, 0, "container.cpu.usage")
		if was, is := before.One(t, "container.cpu.time").Start, after.One(t, "container.cpu.time").Start; !is.Equal(was) {
			t.Errorf("the start moved from %v to %v", was, is)
		}
	})
}

func TestOneFileThatStartsAgainNeitherStepsBackNorRestartsTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetGroup(dockerGroup(1), 50, 0)
		r := newRig(t, h.Root, "")
		for _, step := range []struct {
			file string
			want float64
		}{{"3", 3}, {"0", 3}, {"2", 5}, {"1", 6}} {
			h.SetFile(dockerGroup(1), "memory.events", "oom_kill "+step.file+"\n")
			points := r.scrapeAfter(interval)
			points.Want(t, step.want, "headroom.container.oom_kills")
			if start := points.One(t, "container.cpu.time").Start; !start.Equal(time.Unix(900000000, 0)) {
				t.Errorf("the start moved to %v", start)
			}
		}
	})
}

func TestASecondChildLeavesCrunsLimitsInPlace(t *testing.T) {
	for _, scope := range []string{"machine.slice/libpod-" + recording.ID(1) + ".scope", dockerGroup(1)} {
		synctest.Test(t, func(t *testing.T) {
			h := recording.MadeUp(t, 4)
			h.SetGroup(scope, 1, 1)
			h.SetFile(scope+"/container", "memory.max", "4096\n")
			r := newRig(t, h.Root, "")
			r.scrape().Want(t, 4096, "headroom.container.limit")
			h.SetGroup(scope+"/other", 0, 0)
			r.scrapeAfter(interval).Want(t, 4096, "headroom.container.limit")
		})
	}
}

func TestAResetOfCPUTimeRestartsTheOtherCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		h.SetFile(dockerGroup(1), "cpu.stat", "usage_usec 9\nthrottled_usec 4000000\n")
		r := newRig(t, h.Root, "")
		r.scrape()
		h.SetFile(dockerGroup(1), "cpu.stat", "usage_usec 1\nthrottled_usec 5000000\n")
		r.scrapeAfter(interval).Want(t, 1, "headroom.container.cpu.throttled.time")
	})
}

func TestALeftoverDirectoryYieldsToTheLiveOne(t *testing.T) {
	h := recording.MadeUp(t, 4)
	h.SetGroup("docker/"+recording.ID(1), 900, 0)
	h.SetFile("docker/"+recording.ID(1), "cgroup.events", "populated 0\n")
	h.SetGroup(dockerGroup(1), 2, 0)
	h.SetFile(dockerGroup(1), "cgroup.events", "populated 1\n")
	newRig(t, h.Root, "").scrape().Want(t, 2, "container.cpu.time")
}
