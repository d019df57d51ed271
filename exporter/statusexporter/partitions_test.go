package statusexporter

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

// jobs is what one partition's jobs hold and use of a host's CPUs. A negative amount is unknown.
type jobs struct {
	partition       string
	allocated, used float64
	known, unknown  int
}

// shared is the report of a host with 4 CPUs and no GPU. As the receiver does, it reports its own partition even if no job names it.
func shared(name, home string, running ...jobs) string {
	if !slices.ContainsFunc(running, func(j jobs) bool { return j.partition == home }) {
		running = append(running, jobs{partition: home})
	}
	report := fmt.Sprintf("@ host.name=%s\n.node.capacity 4 p=%[2]s r=cpu\n.node.allocatable 4 p=%[2]s r=cpu\n.node.capacity 0 p=%[2]s r=gpu\n", name, home)
	for _, j := range running {
		report += fmt.Sprintf(`.node.allocated %[2]g p=%[1]s r=cpu
			.node.used %[3]g p=%[1]s r=cpu
			.node.containers %[4]d p=%[1]s r=cpu .allocation.state=known
			.node.containers %[5]d p=%[1]s r=cpu .allocation.state=unknown
			`, j.partition, j.allocated, j.used, j.known, j.unknown)
	}
	return strings.ReplaceAll(report, " r=", " .node.partition="+home+" r=")
}

// cpuFigures gives each partition's CPUs, then each job partition's, then each host's.
func cpuFigures(p *view.Page) []string {
	describe := func(r view.Resource) string {
		return fmt.Sprintf("%v used, %v allocated, %d unknown, %d unmeasured", r.Used.Of(r.Capacity), r.Full(), r.Ungranted, r.Unmeasured)
	}
	return slices.Concat(
		lines(p.Partitions.Rows, func(p view.Partition) string {
			return fmt.Sprintf("%s of %d: %s", p.Name, p.Hosts, describe(p.Resources.Rows[0]))
		}),
		lines(p.JobPartitions.Rows, func(p view.JobPartition) string {
			return fmt.Sprintf("jobs of %s on %v: %v / %v", p.Name, p.Homes.Rows, p.Resources[0].Used, p.Resources[0].Allocated)
		}),
		lines(p.Hosts.Rows, func(h view.Host) string { return "host " + h.Name + ": " + describe(h.CPU) }),
	)
}

func TestJobsFillTheirHostsPartition(t *testing.T) {
	batch, debug := jobs{"batch", 2, 2, 1, 0}, jobs{"debug", 2, 1, 2, 0}
	const full = "75% used, 100% allocated, 0 unknown, 0 unmeasured"
	for name, c := range map[string]struct{ reports, want []string }{
		"the host is in one of the jobs' partitions": {
			[]string{shared("a", "batch", batch, debug)},
			[]string{"batch of 1: " + full, "jobs of batch on [batch]: 2 / 2", "jobs of debug on [batch]: 1 / 2", "host a: " + full},
		},
		"no job names the host's partition": {
			[]string{shared("a", "default", batch, debug)},
			[]string{"default of 1: " + full, "jobs of batch on [default]: 2 / 2", "jobs of debug on [default]: 1 / 2", "host a: " + full},
		},
		"a job's partition is another host's own": {
			[]string{shared("a", "batch", batch, debug), shared("b", "batch"), shared("c", "debug", jobs{"debug", 1, 1, 1, 0})},
			[]string{
				"batch of 2: 38% used, 50% allocated, 0 unknown, 0 unmeasured", "debug of 1: 25% used, 25% allocated, 0 unknown, 0 unmeasured",
				"jobs of batch on [batch]: 2 / 2", "jobs of debug on [batch debug]: 2 / 3",
				"host a: " + full, "host b: 0% used, 0% allocated, 0 unknown, 0 unmeasured", "host c: 25% used, 25% allocated, 0 unknown, 0 unmeasured",
			},
		},
		"no job is away from its partition": {
			[]string{shared("a", "batch", batch)},
			[]string{"batch of 1: 50% used, 50% allocated, 0 unknown, 0 unmeasured", "host a: 50% used, 50% allocated, 0 unknown, 0 unmeasured"},
		},
		"another partition's jobs are not yet measured, and their grants are unknown": {
			[]string{shared("a", "batch", batch, jobs{"debug", -1, -1, 0, 2}, jobs{"long", -1, -1, 0, 1})},
			[]string{
				"batch of 1: ≥ 50% used, ≥ 50% allocated, 3 unknown, 1 unmeasured",
				"jobs of batch on [batch]: 2 / 2", "jobs of debug on [batch]: N/A / N/A", "jobs of long on [batch]: N/A / N/A",
				"host a: ≥ 50% used, ≥ 50% allocated, 3 unknown, 1 unmeasured",
			},
		},
		"no grant is known": {
			[]string{shared("a", "default", jobs{"debug", -1, 1, 0, 2})},
			[]string{"default of 1: 25% used, N/A allocated, 2 unknown, 0 unmeasured", "jobs of debug on [default]: 1 / N/A", "host a: 25% used, N/A allocated, 2 unknown, 0 unmeasured"},
		},
		"a grant is held for no container": {
			[]string{shared("a", "batch", jobs{"batch", 2, 0, 0, 0}, jobs{"debug", 2, 3, 1, 0})},
			[]string{"batch of 1: " + full, "jobs of batch on [batch]: 0 / 2", "jobs of debug on [batch]: 3 / 2", "host a: " + full},
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, c.want, cpuFigures(newRig(c.reports...).page()))
			c.reports[0] = regexp.MustCompile(` \.node\.partition=\w+`).ReplaceAllString(c.reports[0], "")
			assert.Equal(t, c.want, cpuFigures(newRig(c.reports...).page()), "the first host sends no headroom.node.partition")
		})
	}
}

func TestAHostWithNoCapacityCountsUnderItsJobsPartitions(t *testing.T) {
	p := newRig(node("a", "x", 8, 1, 1), "@ host.name=b\n.node.allocated 2 p=x r=cpu\n.node.allocated 3 p=y r=cpu").page()
	assert.Subset(t, figures(p.Partitions), []string{"x cpu: ≥ 1 / 3 / ≥ 8", "y cpu: N/A / 3 / N/A"})
}

func TestThePageShowsAFullHostAndWhoseJobsFillIt(t *testing.T) {
	r := newRig(shared("a", "default", jobs{"batch", 2, 2, 1, 0}, jobs{"debug", 2, 1, 2, 0}), shared("b", "other"))
	assert.Contains(t, r.text(t, "/"), "a default 3 3 of 4 100% allocated")
	for _, want := range []string{"Partition default", "CPU 3 75% 4 100% 4", "batch default 2 allocated 2 used", "debug default 2 allocated 1 used"} {
		assert.Contains(t, r.text(t, "/?host=a"), want)
	}
	assert.NotContains(t, r.text(t, "/?host=b"), "By job partition")
}

func TestAHostIsFullWhenWhatItOffersIsAllocated(t *testing.T) {
	memory := func(allocatable, allocated int) rig {
		return newRig(node("a", "x", 1, 0, 0) + fmt.Sprintf(".node.allocatable %d p=x r=memory\n.node.allocated %d p=x r=memory", allocatable, allocated))
	}
	assert.Contains(t, memory(512, 512).get(t, "/"), `<span class="warn">512 B allocatable, 100% of it allocated</span>`)
	assert.Contains(t, memory(512, 128).get(t, "/"), `<span>512 B allocatable, 25% of it allocated</span>`)
	assert.NotContains(t, memory(1024, 128).get(t, "/"), "allocatable")
	for _, allocated := range []int{0, 128} {
		html := memory(0, allocated).get(t, "/")
		assert.Contains(t, html, "<span>0 allocatable</span>")
		assert.Contains(t, html, `class="withheld" style="left:0%"`)
	}
}

func TestVirtualCoresAreShownWhereTheyAreNotCPUs(t *testing.T) {
	for _, c := range []struct {
		capacity, allocatable, cpusAllocatable float64
		shown                                  bool
	}{{8, 6, 6, false}, {8.000000000000002, 0.7999999999999999, 0.8, false}, {8, 0, 0, false}, {32, 0, 0, true}} {
		r := newRig(node("a", "x", 8, 0, 0) + fmt.Sprintf(".node.capacity %g p=x r=vcore\n.node.allocatable %g p=x r=vcore\n.node.allocatable %g p=x r=cpu", c.capacity, c.allocatable, c.cpusAllocatable))
		assert.Equal(t, c.shown, strings.Contains(r.text(t, "/"), "vCore"), "%+v", c)
	}
}

func TestALongListKeepsAHostThatIsAllocatedAndIdle(t *testing.T) {
	r := newRig()
	for i := range 41 {
		r.send(node(fmt.Sprint("h", i), "x", 4, float64(i/40*4), 1))
	}
	assert.Equal(t, "h40", r.page().Hosts.Rows[39].Name)
}
