package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
)

// idlers gives "TYPE OWNER: USED / HELD (UNMEASURED), IDLE SHARE" for each row.
func (r rig) idlers() (rows []string) {
	for _, table := range r.page().Owners.Tables {
		for _, h := range table.Rows {
			rows = append(rows, fmt.Sprintf("%s %v: %v / %v (%v), %v %v", h.Held.Resource, h.Owner, h.Used, h.Held, h.Unmeasured, h.Idle, h.Share))
		}
	}
	return rows
}

// task is a container of host a that is granted and uses so many CPUs. A negative amount is unknown.
func task(id, names string, granted, used float64) string {
	return fmt.Sprintf("@ host.name=a container.id=%s %s\n.container.allocated %g r=cpu\ncontainer.cpu.usage %g\n", id, strings.TrimSpace(names), granted, used)
}

// counters are an owner's on host a, in CPU seconds. A negative total has no series.
func counters(names string, start time.Time, allocated, unmeasured, used float64) string {
	return fmt.Sprintf(`@ host.name=a
		.owner.allocated.time %[3]g p=x r=cpu start=%[2]d %[1]s
		.owner.unmeasured.time %[4]g p=x r=cpu start=%[2]d %[1]s
		.owner.used.time %[5]g p=x r=cpu start=%[2]d %[1]s .allocation.state=known
		.owner.used.time 1e6 p=x r=cpu start=%[2]d %[1]s .allocation.state=unknown
		`, names, start.Unix(), allocated, unmeasured, used)
}

func TestManySmallIdleContainersOutrankOneLargeJob(t *testing.T) {
	r := newRig(task("big", "user.name=bob .job.account=physics", 64, 34))
	for i := range 50 {
		r.send(strings.Replace(task(fmt.Sprint(i), "user.name=alice", 1, 0.25), "host.name=a", fmt.Sprint("host.name=h", i%7), 1))
	}
	assert.Equal(t, []string{"cpu alice: 12.5 / 50 (0), 37.5 75%", "cpu bob physics: 34 / 64 (0), 30 47%"}, r.idlers())
	assert.Contains(t, r.text(t, "/"), "CPU 67.5 idle among 2 owners")
	assert.Contains(t, r.get(t, "/?more"), `href="?q=physics&amp;more"`)
}

func TestWhatAnOwnerLeavesIdle(t *testing.T) {
	const u = "user.name=u"
	spare := func(granted, used float64) string {
		return task("pod"+podUID, "container.runtime.name=kubernetes"+inPod, granted, used)
	}
	member := func(granted, used float64) string { return task("1", inPod, granted, used) }
	const measured = "@ host.name=a\n.node.used 1 p=x r=cpu\n"
	for name, c := range map[string]struct{ report, want string }{
		"use that is not measured":       {task("1", u, 4, 1) + task("2", u, 8, -1), "cpu u: 1 / 12 (8), 3 75%"},
		"no use is measured":             {task("1", u, 4, -1), "cpu u: N/A / 4 (4), N/A N/A"},
		"a grant that is unknown":        {task("1", u, 4, 1) + task("2", u, -1, 3), "cpu u: 1 / 4 (0), 3 75%"},
		"one uses what another does not": {task("1", u, 4, 1) + task("2", u, 1, 3), "cpu u: 4 / 5 (0), 1 20%"},
		"more than the grant":            {task("1", u, 1, 3), "cpu u: 3 / 1 (0), 0 0%"},
		"no names":                       {task("1", "", 2, 1), "cpu no named owner: 1 / 2 (0), 1 50%"},
		"a grant to the whole pod":       {spare(4, 0.25) + member(-1, 2.75), "cpu shop: 3 / 4 (0), 1 25%"},
		"its container has no rate yet":  {spare(4, 0.25) + member(-1, -1) + "container.memory.working_set 1", "cpu shop: N/A / 4 (4), N/A N/A"},
		"a pod's overhead":               {spare(1, -1) + member(1, 1.5), "cpu shop: 1.5 / 2 (0), 0.5 25%"},
		"a sandbox has all the use":      {spare(-1, 3) + member(4, -1), "cpu shop: 3 / 4 (0), 1 25%"},
		"a pod in which nothing runs":    {measured + spare(2, -1) + task("2", u, -1, 1), "cpu shop: 0 / 2 (0), 2 100%"},
		"the same, on a blind host":      {spare(2, -1) + task("2", u, -1, 1), "cpu shop: N/A / 2 (2), N/A N/A"},
		"another pod has no grant":       {spare(4, 1) + task("2", "k8s.namespace.name=shop k8s.pod.uid=other", -1, 3), "cpu shop: 1 / 4 (0), 3 75%"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, []string{c.want}, newRig(c.report).idlers()) })
	}
}

func TestOwnersOfEachResource(t *testing.T) {
	// The GPUs of 1, 2 and 3 are 80%, 50% and 0% busy, and those of 5 are not measured.
	assert.Equal(t, []string{
		"cpu no named owner: 3.5 / 12 (9), 0 0%", "memory no named owner: 100 B / 400 B (0), 300 B 75%", "gpu no named owner: 1.05 / 4.5 (1), 2.45 70%",
	}, newRig(gpuHost).idlers())

	withVCores := func(capacity, granted int) []string {
		return newRig(fmt.Sprintf("@ host.name=a\n.node.capacity 8 p=x r=cpu\n.node.capacity %d p=x r=vcore\n%s.container.allocated %d r=vcore",
			capacity, task("1", "q=root.a", 2, 0.5), granted)).idlers()
	}
	assert.Equal(t, []string{"cpu root.a: 0.5 / 2 (0), 1.5 75%"}, withVCores(8, 2))
	assert.Equal(t, []string{"cpu root.a: 0.5 / 2 (0), 1.5 75%", "vcore root.a: 2 / 8 (0), 6 75%"}, withVCores(32, 8))
}

func TestOwnersCountersAreHeldAtZeroAndThenJump(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(), time.Now()
		after := func(allocated, used float64) []string {
			r.every(interval, 1, node("a", "x", 8, 4, 1)+counters("user.name=u", start, allocated, -1, used))
			return r.idlers()
		}
		for range 6 {
			assert.Empty(t, after(0, 0))
			assert.Contains(t, r.text(t, "/"), "Some of what is held on 1 host is missing")
		}
		assert.Equal(t, []string{"cpu u: N/A / 4 (4), N/A N/A"}, after(280, 0), "its use is held an interval longer")
		assert.Equal(t, []string{"cpu u: 1 / 4 (0), 3 75%"}, after(320, 80))
		assert.Equal(t, []string{"cpu u: 3 / 6 (0), 3 50%"}, after(380, 110))
		assert.NotContains(t, r.text(t, "/"), "is missing")
		assert.Empty(t, after(380, 110), "it has stopped")

		start = time.Now()
		assert.Empty(t, after(0, 0), "the host's collector has restarted")
		assert.Empty(t, after(0, 0))
	})
}

func TestANewUnmeasuredPartLeavesTheRestOfAnOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(), time.Now().Add(-time.Hour)
		r.every(interval, 1, node("a", "x", 16, 4, 1)+counters("user.name=u", start, 400, -1, 100))
		r.every(interval, 1, node("a", "x", 16, 4, 1)+counters("user.name=u", start, 440, 0, 110))
		assert.Equal(t, []string{"cpu u: 1 / 4 (0), 3 75%"}, r.idlers())
		assert.Equal(t, 1, r.page().Owners.Partial)
	})
}

func TestACounterThatStaysAtZeroIsIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(), time.Now()
		for _, allocated := range []float64{0, 0, 60, 80} {
			r.every(interval, 1, counters("user.name=u", start, allocated, -1, 0))
		}
		assert.Equal(t, []string{"cpu u: 0 / 2 (0), 2 100%"}, r.idlers())
	})
}

func TestAHostGivesItsContainersOrItsCounters(t *testing.T) {
	one, two := task("1", "user.name=u", 1, 0.5), task("2", "user.name=u", 3, 0.5)
	const fromContainers, fromCounters, overflow = "cpu u: 1 / 4 (0), 3 75%", "cpu u: 2 / 10 (2), 6 75%", "cpu other owners: 1 / 2 (0), 1 50%"
	for name, c := range map[string]struct {
		containers string
		want       []string
	}{
		"all":            {one + two, []string{fromContainers}},
		"some":           {one, []string{fromCounters, overflow}},
		"none":           {"", []string{fromCounters, overflow}},
		"without grants": {task("1", "", -1, 1) + task("2", "", -1, 1), []string{fromCounters, overflow}},
		"without use":    {task("1", "", 1, -1) + task("2", "", 1, -1), []string{fromCounters, overflow}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := newRig(), time.Now().Add(-time.Hour)
				for i := range 2 {
					s := float64(1000 + 10*i)
					r.every(interval, 1, c.containers+node("a", "x", 16, 4, 1)+
						counters("user.name=u", start, 10*s, 2*s, 2*s)+counters("otel.metric.overflow=true", start, 2*s, -1, s))
				}
				assert.Equal(t, c.want, r.idlers())
			})
		})
	}
	r := newRig(node("a", "x", 16, 4, 1) + one)
	assert.Equal(t, []string{"cpu u: 0.5 / 1 (0), 0.5 50%"}, r.idlers(), "it has no counters")
	assert.Equal(t, 1, r.page().Owners.Partial)
	assert.Zero(t, newRig(node("a", "x", 16, 0, 1)).page().Owners.Partial, "nothing is granted")
}

func TestContainersGiveWayToOwnersAndOwnersToHosts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := rig{latest.NewStore(30, 0)}, time.Now()
		for i := range 100 {
			r.send(busy(fmt.Sprint(i)))
		}
		for i := range 100 {
			r.send(counters(fmt.Sprint("user.name=u", i), start, 0, -1, 0))
		}
		r.send(node("a", "x", 8, 1, 1))
		assert.Zero(t, r.page().Rankings.Reported)
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 1 / 1 / 8")
		assert.Contains(t, r.notices(), "leaves some owners out")
		assert.NotContains(t, r.notices(), "sums may be too low")
	})
}

func TestKnownOwnersAndLongNamesAllocateNothing(t *testing.T) {
	long := "user.name=" + strings.Repeat("n", 300)
	md, r := batch(counters(long, time.Now(), 2, 1, 1)+task("1", long, 1, 1)), newRig()
	md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(0).Sum().DataPoints().At(0).Attributes().PutBool("otel.metric.overflow", true)
	assert.Zero(t, testing.AllocsPerRun(10, func() { r.Add(md) }))
}
