//go:build endurance

package endurance_test

import (
	"os"
	"path"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func settings(cg *harness.Cgroups) string {
	return "collection_interval: 200ms\ninitial_delay: 0s\nroot_path: " + cg.Root()
}

func TestMoreContainersThanDescriptors(t *testing.T) {
	const n = 400
	cg := harness.NewCgroups(t)
	makeContainers(cg, n)
	for _, limit := range []string{"32", "512"} {
		c, sink := harness.Scrape(t, "headroom", settings(cg), limited("-n "+limit))
		if got := len(sink.Fresh(t).Select("container.cpu.usage")); got != n {
			t.Errorf("with %s descriptors, %d containers of %d are reported", limit, got, n)
		}
		c.Stop(t)
		wantQuietLog(t, c)
	}
}

func TestDescriptorsRunOut(t *testing.T) {
	cg := harness.NewCgroups(t)
	old := makeContainers(cg, 1)[0]
	c, sink := harness.Scrape(t, "headroom", settings(cg), harness.Options{})
	before := sink.Fresh(t).One(t, "container.cpu.time")

	var usual unix.Rlimit
	harness.Must(t, unix.Prlimit(c.PID(), unix.RLIMIT_NOFILE, nil, &usual))
	harness.Must(t, unix.Prlimit(c.PID(), unix.RLIMIT_NOFILE, &unix.Rlimit{Max: usual.Max}, nil))
	sink.Fresh(t)
	added := path.Base(makeContainers(cg, 1)[0])
	cg.SetQuota(old, 0.5, 100*time.Millisecond)
	points := sink.Fresh(t)
	points.WantSound(t)
	points.One(t, "container.cpu.time", "container.id", path.Base(old))
	points.WantNone(t, "headroom.node.used")
	points.Want(t, 1, "headroom.source.status", "headroom.source.name", "cgroup", "headroom.source.state", "failing")
	c.WaitLog(t, "too many open files")

	harness.Must(t, unix.Prlimit(c.PID(), unix.RLIMIT_NOFILE, &usual, nil))
	sink.Fresh(t)
	points = sink.Next(t)
	points.One(t, "container.cpu.time", "container.id", added)
	points.Want(t, 0.5, "headroom.container.limit", byType, "cpu")
	points.Want(t, 0.5, "headroom.node.allocated", byType, "cpu")
	if after := points.One(t, "container.cpu.time", "container.id", path.Base(old)); !after.Start.Equal(before.Start) {
		t.Errorf("the start time moved from %v to %v", before.Start, after.Start)
	}
}

func TestForbiddenFiles(t *testing.T) {
	cg := harness.NewCgroups(t)
	groups := makeContainers(cg, 3)
	for _, group := range groups {
		cg.SetQuota(group, 0.5, 100*time.Millisecond)
	}
	open, noLimit, closed := path.Base(groups[0]), path.Base(groups[1]), path.Base(groups[2])
	permit := func(mode os.FileMode) {
		for _, dir := range cg.Dirs(groups[1]) {
			for _, file := range []string{"/cpu.cfs_quota_us", "/cpu.max"} {
				_ = os.Chmod(dir+file, mode) // one hierarchy has one of them
			}
		}
		for _, dir := range cg.Dirs(groups[2]) {
			harness.Must(t, os.Chmod(dir, mode))
		}
	}
	permit(0o700)
	c, sink := harness.Scrape(t, "headroom", settings(cg), harness.AsNobody(t))
	points := sink.Fresh(t)
	points.Want(t, 0.5, "headroom.container.limit", "container.id", open)
	points.One(t, "container.cpu.usage", "container.id", noLimit)
	points.WantNone(t, "headroom.container.limit", "container.id", noLimit)
	points.WantNone(t, "", "container.id", closed)
	points.One(t, "headroom.source.status", "headroom.source.state", "failing")
	c.WaitLog(t, "permission denied")

	permit(0o755)
	points = sink.Fresh(t)
	for _, id := range []string{noLimit, closed} {
		points.Want(t, 0.5, "headroom.container.limit", "container.id", id)
	}
	points.Want(t, 1.5, "headroom.node.allocated", byType, "cpu")
	points.WantNone(t, "headroom.source.status", "headroom.source.state", "failing")
}

func TestAForbiddenParent(t *testing.T) {
	cg := harness.NewCgroups(t)
	makeContainers(cg, 1)
	cg.Make("system.slice/private.service/x")
	permit := func(group string, mode os.FileMode) {
		for _, dir := range cg.Dirs(group) {
			harness.Must(t, os.Chmod(dir, mode))
		}
	}
	permit("docker", 0o700)
	permit("system.slice/private.service", 0o700)
	began := time.Now()
	_, sink := harness.Scrape(t, "headroom", settings(cg), harness.AsNobody(t))
	sink.Fresh(t).WantNone(t, "headroom.node.used")

	permit("docker", 0o755)
	sink.Fresh(t)
	points := sink.Next(t)
	points.Want(t, 0, "headroom.node.used", byType, "cpu")
	if start := points.One(t, "container.cpu.time").Start; start.After(began) {
		t.Errorf("a container that was hidden from the start is said to have begun at %v", start)
	}
}
