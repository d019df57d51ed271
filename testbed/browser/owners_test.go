//go:build browser

package browser_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestFromAnOwnerToOneOfItsJobs(t *testing.T) {
	t.Parallel()
	r := newReport().hosts(3).
		container("node-1", "big", 64, 34, ".job.name=climate", "user.name=bob", ".job.account=earth").
		container("node-2", "api", 4, 3, "k8s.pod.name=checkout-7d9f8b6c5-x2x9z", "k8s.container.name=api", "k8s.namespace.name=shop")
	for i := range 50 {
		id := fmt.Sprint(100 + i)
		r.container("node-3", id, 1, 0.25, "container.runtime.name=slurm", ".job.id="+id, fmt.Sprint(".job.array_id=2_", i), ".job.name=fold", "user.name=alice", ".job.account=physics").
			point(".container.limit", 2*gib, ".resource.type=memory").point(".container.oom_kills", 0)
	}
	gateway, b := show(t, r)
	b.await(`[data-owners="cpu"] tbody tr`, ""+
		"user alice account physics | 50 | 12.5 | 37.5 | 75%\n"+
		"user bob account earth | 64 | 34 | 30 | 47%\n"+
		"namespace shop | 4 | 3 | 1 | 25%")

	endings := []ending{{
		[]string{"host.name=node-3", "container.id=99", "container.runtime.name=slurm", ".job.id=99", ".job.array_id=1_7", ".job.name=fold", "user.name=alice", ".job.account=physics"},
		map[string]float64{"oom_kills": 1, "duration": 5400, "cpu.efficiency": 0.2, "gpu.efficiency": 0.9, "memory.working_set_peak": 2 * gib, "memory.allocated": gib, "memory.limit": 2 * gib},
		map[string]bool{"final": true},
	}, {[]string{"host.name=node-1", "container.id=unsure", "user.name=bob"}, nil, map[string]bool{"oom_suspected": true, "final": false}}}
	for i := range 1200 {
		endings = append(endings, ending{
			[]string{"host.name=node-2", fmt.Sprint("container.id=cron-", i), "k8s.namespace.name=shop"},
			map[string]float64{"duration": 42, "cpu.efficiency": 0.6, "memory.working_set_peak": 80 * mib, "memory.allocated": 256 * mib}, map[string]bool{"final": false},
		})
	}
	sendEndings(t, gateway, endings...)
	b.refresh()
	b.await("#endings tbody tr:nth-child(-n+3)", ""+
		"fold OOM kill node-3 slurm 1_7 | user alice account physics | # s ago final reading | 90 min | 20% | 2 GiB of 1 GiB granted limit 2 GiB | 90%\n"+
		"unsure OOM kill suspected node-1 | user bob | # s ago reading not final | N/A | N/A | N/A | N/A\n"+
		"cron-# node-2 | namespace shop | # s ago reading not final | 42 s | 60% | 80 MiB of 256 MiB granted | N/A")
	b.review("owners")

	b.click(`[data-owner="alice physics"] a`)
	b.await("#results h2, #results .more, #endings tbody th", "Containers 50 found\n10 more not shown\nfold OOM kill node-3 slurm 1_7")

	b.allowScripts(false)
	b.open(gateway)
	b.focus("#search input")
	b.press(" ALICE 2_7 " + kb.Enter)
	b.await("#results tbody tr", "fold node-3 slurm 2_7 alice | 0.25 of 1 granted | 256 MiB of 1 GiB granted")
	b.allowScripts(true)
	b.visit(gateway, "?q=alice+_7")
	b.review("search")

	b.click("#results th a")
	b.await("#container h2, #usage tbody tr, #oom-kills", ""+
		"fold slurm 2_7 alice\n"+
		"CPU | 0.75 CPU idle | 1 | 0.25 | none\n"+
		"Memory | 768 MiB idle | 1 GiB | 256 MiB | 2 GiB\n"+
		"GPU | N/A | N/A | N/A\n0")
	b.review("container")
	b.visit(gateway, "?host=node-3&container=99")
	b.await("#gone, #endings .state", "This container has ended.\nOOM kill")
	b.review("ended")
}

// TestAHostThatSendsOnlySums has the same recorded Slurm node give its owners by their containers and by their counters.
func TestAHostThatSendsOnlySums(t *testing.T) {
	t.Parallel()
	const memory = `[data-owners="memory"] tbody tr`
	b := newTab(t)
	b.open(harness.StartSlurmNode(t, "node1", "batch"))
	b.await(memory, "user alice account physics | 256 MiB | * | #%\nuser alice | 128 MiB | * | #%")
	b.await("#largest p.name + p", "slurm 1 alice\nslurm 2_7 alice\nslurm 2_8 alice")
	want := b.text(memory)

	b.open(harness.StartSlurmNode(t, "node1", "batch", "--config=yaml:receivers: {headroom: {containers: {sums_only: true}, owners: {zero_for: 3s}}}"))
	b.await(memory+", #containers, #owners .more", want)
}

func TestAContainerThatEndsIsListed(t *testing.T) {
	t.Parallel()
	h := host{name: "node", cpus: 4, memory: 16 * gib, containers: []container{{name: "hungry", cpuLimit: 2, memory: 3 * gib, memoryLimit: 4 * gib}}}
	h.root = h.write(t)
	group := filepath.Join(h.root, "sys/fs/cgroup/docker", h.containerID(0))
	harness.Must(t, os.WriteFile(filepath.Join(group, "memory.events"), []byte("oom_kill 1\n"), 0o644))
	c, b := h.startAlone(t, time.Second), newTab(t)
	b.open(c)
	b.await("#over-allocated p.name", "hungry")
	b.click("#over-allocated p.name a")
	b.await("#usage tbody tr, #oom-kills", "CPU | 2 CPU idle | 2 | 0 | 2\nMemory | 1 GiB idle | 4 GiB | 3 GiB | 4 GiB\n1")

	harness.Must(t, os.Rename(group, filepath.Join(t.TempDir(), "removed")))
	b.await("#gone, #endings tbody tr", "This container has ended.\n"+
		"hungry OOM kill node docker | no named owner | # s ago reading not final | # * | 0% | 3 GiB of 4 GiB granted | N/A")
}
