package headroomreceiver

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

const (
	allocatedTime, usedTime, unmeasuredTime = "headroom.owner.allocated.time", "headroom.owner.used.time", "headroom.owner.unmeasured.time"
	byQueue, byState                        = "headroom.queue", "headroom.allocation.state"

	tick = 10 * time.Second
	// byTeam takes queues from Docker's labels, and holds no series at 0 for longer than one scrape.
	byTeam = "labels: {queue: team, partition: pool}\nowners: {zero_for: 0s}\n"
)

// job is a Docker container on a made-up host. A grant of 0 is none.
type job struct {
	n           int
	team, pool  string
	cpus, bytes int
}

func (j job) id() string    { return recording.ID(j.n) }
func (j job) group() string { return "docker/" + j.id() }

func (j job) start(h *recording.Host, seconds float64, bytes int) job {
	h.Write("var/lib/docker/containers/"+j.id()+"/config.v2.json", fmt.Sprintf(`{"Name": "/c%d", "Config": {"Labels": {"team": %q, "pool": %q}}}`, j.n, j.team, j.pool))
	if h.SetGroup(j.group(), seconds, bytes); j.cpus > 0 {
		h.SetFile(j.group(), "cpu.max", fmt.Sprintln(j.cpus*100_000, 100_000))
	}
	if j.bytes > 0 {
		h.SetFile(j.group(), "memory.max", fmt.Sprintln(j.bytes))
	}
	return j
}

// remove keeps the directory elsewhere, so that its inode is not used again.
func (j job) remove(h *recording.Host) {
	h.Rename("sys/fs/cgroup/"+j.group(), fmt.Sprint("removed", j.n, "-", time.Now().UnixNano()))
}

func TestAnOwnersSeriesStartAtZeroOutliveItsContainersAndExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		h.SetFile("docker", "cgroup.events", "populated 1\n")
		r := newRig(t, h.Root, "labels: {queue: team}")
		r.scrape().WantNone(t, allocatedTime)
		began, j := time.Now(), job{n: 1, team: "a", cpus: 4, bytes: 1000}.start(h, 15, 300)
		r.scrapeAfter(tick).Want(t, 0, allocatedTime, byType, "cpu", byQueue, "a", byPartition, "default")
		h.SetGroup(j.group(), 25, 100)
		r.scrapeAfter(tick)
		j.remove(h)
		for range 5 { // the last of these is a minute after the first zero
			r.scrapeAfter(tick).Want(t, 0, usedTime, byType, "cpu")
		}
		for range 90 {
			points := r.scrapeAfter(tick)
			points.Want(t, 80, allocatedTime, byType, "cpu")
			points.Want(t, 25, usedTime, byType, "cpu", byState, "known")
			points.Want(t, 20_000, allocatedTime, byType, "memory")
			points.Want(t, 4000, usedTime, byType, "memory")
			points.WantNone(t, unmeasuredTime)
			points.WantNone(t, usedTime, byType, "gpu")
			if p := points.One(t, usedTime, byType, "cpu"); !p.Start.Equal(began) || p.Kind != metricstest.Counter {
				t.Fatalf("got a %s since %v, want a counter since %v", p.Kind, p.Start, began)
			}
		}
		r.scrapeAfter(tick).WantNone(t, allocatedTime)

		job{n: 2, team: "a", cpus: 1}.start(h, 5, 1)
		if p := r.scrapeAfter(tick).One(t, usedTime, byType, "cpu"); p.Value != 0 || time.Since(p.Start) != tick {
			t.Errorf("the owner returns at %v since %v", p.Value, p.Start)
		}
	})
}

func TestWhatRanBeforeTheCollectorIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		j := job{n: 1, team: "a", cpus: 2}.start(h, 5000, 1)
		pod := "kubepods/podabc"
		h.SetGroup(pod, 7000, 8<<20)
		h.SetGroup(pod+"/"+recording.ID(2), 3000, 0)
		r := newRig(t, h.Root, byTeam)
		r.scrape()
		h.SetGroup(j.group(), 5003, 1)
		h.SetGroup(pod, 7007, 8<<20)
		h.SetGroup(pod+"/"+recording.ID(2), 3005, 0)
		points := r.scrapeAfter(tick)
		points.Want(t, 3, usedTime, byType, "cpu", byQueue, "a")
		points.Want(t, 20, allocatedTime, byType, "cpu", byQueue, "a")
		if pods := points.Select(usedTime, byType, "cpu", byQueue, "").Sum(); pods != 7 {
			t.Errorf("the pod used %v s, want 7", pods)
		}
	})
}

func TestAContainerThatIsTakenUpAgainIsNotCountedTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		r := newRig(t, h.Root, byTeam)
		r.scrape()
		j := job{n: 1, team: "a", cpus: 2}.start(h, 15, 1)
		r.scrapeAfter(tick)
		h.SetGroup(j.group()+"/kubepods/pod1/"+recording.ID(2), 0, 1) // for a while it is a Kubernetes node
		r.scrapeAfter(tick)
		h.Remove("sys/fs/cgroup/" + j.group() + "/kubepods")
		r.scrapeAfter(tick).Want(t, 15, usedTime, byType, "cpu", byQueue, "a")
	})
}

func TestWhatCannotBeComparedIsKeptApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		granted, ungranted := job{n: 1, team: "a", cpus: 2, bytes: 100}.start(h, 0, 50), job{n: 2, team: "a"}.start(h, 0, 7)
		h.Remove("sys/fs/cgroup/" + granted.group() + "/memory.current")
		r := newRig(t, h.Root, byTeam)
		r.scrape()
		h.SetFile(granted.group(), "cpu.stat", "usage_usec 1000000\n")
		h.SetGroup(ungranted.group(), 60, 7)
		r.scrapeAfter(tick)
		points := r.scrapeAfter(tick)
		points.Want(t, 1, usedTime, byType, "cpu", byState, "known")
		points.Want(t, 60, usedTime, byType, "cpu", byState, "unknown")
		points.Want(t, 2000, allocatedTime, byType, "memory")
		points.Want(t, 2000, unmeasuredTime, byType, "memory")
		points.WantNone(t, usedTime, byType, "memory", byState, "known")
	})
}

func TestOwnersStayWithNoSeriesOfContainers(t *testing.T) {
	for _, settings := range []string{"containers: {sums_only: true}", "containers: {exclude: ['/.*']}"} {
		synctest.Test(t, func(t *testing.T) {
			h := recording.MadeUp(t, 8)
			job{n: 1, team: "a", cpus: 2}.start(h, 0, 1)
			r := newRig(t, h.Root, byTeam+settings)
			r.scrape()
			points := r.scrapeAfter(tick)
			points.Want(t, 20, allocatedTime, byType, "cpu", byQueue, "a")
			points.Want(t, 2, "headroom.node.allocated", byType, "cpu")
			if ids := points.Distinct(byID); len(ids) > 0 || len(r.logged("containers.limit")) > 0 {
				t.Errorf("%s: got the containers %q, and the log %v", settings, ids, r.logs.All())
			}
		})
	}
}

func TestANameThatIsKeptFromContainersIsKeptFromOwners(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		job{n: 1, team: "a", cpus: 2}.start(h, 0, 1)
		job{n: 2, team: "b", cpus: 3}.start(h, 0, 1)
		r := newRig(t, h.Root, byTeam+"resource_attributes: {headroom.queue: {enabled: false}}")
		r.scrape()
		r.scrapeAfter(tick).Want(t, 50, allocatedTime, byType, "cpu", byQueue, "")
	})
}

// The sums are kept here, apart from the files, as containers of many owners come and go past the limit.
func TestOwnersSumsStayRightPastTheLimit(t *testing.T) {
	for seed := range uint64(3) {
		synctest.Test(t, func(t *testing.T) {
			random, h := rand.New(rand.NewPCG(seed, 16)), recording.MadeUp(t, 256)
			h.SetFile("docker", "cgroup.events", "populated 1\n")
			r := newRig(t, h.Root, strings.Replace(byTeam, "zero_for: 0s", "zero_for: 0s, limit: 5", 1))
			r.scrape()
			live, held, used, last := map[int]job{}, map[string]float64{}, map[string]float64{}, map[string]float64{}
			spent := map[int]float64{}
			for n := range 60 {
				if j, ok := live[random.IntN(n+1)]; ok {
					j.remove(h)
					delete(live, j.n)
				}
				live[n] = job{n: n, team: fmt.Sprint("team", random.IntN(20)), pool: fmt.Sprint("pool", random.IntN(2)), cpus: 1 + random.IntN(4)}.start(h, 0, 1)
				for _, j := range live {
					more := float64((n + j.n) % 9)
					spent[j.n], used[j.pool], held[j.pool] = spent[j.n]+more, used[j.pool]+more, held[j.pool]+10*float64(j.cpus)
					h.SetGroup(j.group(), spent[j.n], 1)
				}
				for _, p := range r.scrapeAfter(tick).Select(usedTime) {
					if p.Value < last[p.Series()] {
						t.Fatalf("seed %d: %s fell to %v", seed, p.Series(), p.Value)
					}
					last[p.Series()] = p.Value
				}
			}
			for _, j := range live {
				j.remove(h)
			}
			points := r.scrapeAfter(tick)
			for pool := range held {
				in := points.Select("", byType, "cpu", byPartition, pool)
				if gotHeld, gotUsed := in.Select(allocatedTime).Sum(), in.Select(usedTime).Sum(); gotHeld != held[pool] || gotUsed != used[pool] {
					t.Errorf("seed %d, %s: got %v of %v, want %v of %v", seed, pool, gotUsed, gotHeld, used[pool], held[pool])
				}
				in.One(t, allocatedTime, "otel.metric.overflow", "true", byQueue, "")
			}
			if series := len(points.Select(allocatedTime, byType, "cpu")); series != 7 || len(r.logged("owners.limit")) != 1 {
				t.Errorf("seed %d: want 5 owners, 2 overflows and a warning. Got %d series, and the log %v", seed, series, r.logs.All())
			}
		})
	}
}

func TestOverflowsAreBoundedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		for n := range 150 {
			job{n: n, pool: fmt.Sprint(n), cpus: 1}.start(h, 0, 1)
		}
		r := newRig(t, h.Root, strings.Replace(byTeam, "zero_for: 0s", "zero_for: 0s, limit: 1", 1))
		r.scrape()
		r.scrapeAfter(tick)
		points := r.scrapeAfter(tick).Select(allocatedTime, byType, "cpu")
		if points.Want(t, 49*20, allocatedTime, byPartition, "*"); len(points) != 102 || points.Sum() != 150*20 {
			t.Errorf("got %v in %d series", points.Sum(), len(points))
		}
	})
}
