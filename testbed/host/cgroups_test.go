// Package host_test runs the real binary against this host's kernel.
package host_test

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestBurnersAgreeWithTheKernelForAUserWhoIsNotRoot(t *testing.T) {
	harness.CheckBurners(t, harness.AsNobody(t))
}

func TestChangesShowAtTheNextScrape(t *testing.T) {
	cg := harness.NewCgroups(t)
	id := harness.NewID()
	group := "system.slice/docker-" + id + ".scope"
	cg.Make("system.slice")
	collector, sink := harness.Scrape(t, "headroom", "collection_interval: 200ms\ninitial_delay: 0s\nroot_path: "+cg.Root(), harness.Options{})
	sink.Next(t).Want(t, 0, "headroom.node.used", "headroom.resource.type", "memory")

	cg.Make(group)
	stop := cg.Burn(group)
	sink.Await(t, "CPU time", func(p metricstest.Points) bool { return p.Select("container.cpu.time").Sum() > 0 })
	for _, change := range []struct {
		group string
		quota float64
	}{{"system.slice", 0.75}, {group, 0.5}, {group, 0.25}} {
		cg.SetQuota(change.group, change.quota, 100*time.Millisecond)
		sink.Fresh(t).Want(t, change.quota, "headroom.container.limit", "headroom.resource.type", "cpu")
	}

	yarn := "hadoop-yarn/container_1700000000000_0001_01_000001"
	cg.Make(yarn)
	_, endTask := cg.Run(yarn, "exec sleep 600")
	for _, vcores := range []int{2, 3} {
		if _, err := os.Stat("/sys/fs/cgroup/cgroup.controllers"); err == nil {
			cg.Set(yarn, "cpu.weight", strconv.Itoa(100*vcores))
		} else {
			cg.Set(yarn, "cpu.shares", strconv.Itoa(1024*vcores))
		}
		sink.Fresh(t).Want(t, float64(vcores), "headroom.container.allocated", "container.runtime.name", "yarn", "headroom.resource.type", "vcore")
	}
	endTask()
	sink.Await(t, "the end of the series of a group that is left behind", func(p metricstest.Points) bool {
		return len(p.Select("headroom.container.allocated", "container.runtime.name", "yarn")) == 0
	})
	cg.Remove(yarn)

	// As `docker restart` does, between two scrapes.
	old := sink.Fresh(t).One(t, "container.cpu.time")
	collector.Signal(syscall.SIGSTOP)
	stop()
	cg.Remove(group)
	cg.Make(group)
	_, stop = cg.Run(group, "exec sleep 600")
	collector.Signal(syscall.SIGCONT)
	p := sink.Fresh(t).One(t, "container.cpu.time")
	counted, err := cg.CPUTime(group)
	harness.Must(t, err)
	if p.Value > counted+1e-6 || !p.Start.After(old.Start) {
		t.Errorf("after a restart: %v s since %v, where the kernel counts %v s; before it: %v s since %v", p.Value, p.Start, counted, old.Value, old.Start)
	}
	stop()

	// A kubelet starts inside it.
	inner := harness.NewID()
	cg.Make(group + "/kubepods/pod1/" + inner)
	_, stop = cg.Run(group+"/kubepods/pod1/"+inner, "exec sleep 600")
	if got := sink.Fresh(t).Distinct("container.id"); len(got) != 1 || got[0] != inner {
		t.Errorf("want only the nested container, got %q", got)
	}

	stop()
	cg.Remove(group)
	sink.Fresh(t).WantNone(t, "container.cpu.time")
	if collector.Stop(t); strings.Contains(collector.Log(), "\terror\t") {
		t.Error("an error was logged")
	}
}
