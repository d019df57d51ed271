//go:build backends

package backends

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// TestOwnersAreRankedAcrossARestart has a made-up host in the cheap mode. alice has one large job that leaves 2 GiB idle, and
// bob has twelve small ones that leave 6. carol's only job leaves 40 idle, and ends while her series are still at 0.
// Nothing of dave's is measured. The collector runs longer after its restart than before, so that no counter would fall by itself.
func TestOwnersAreRankedAcrossARestart(t *testing.T) {
	const interval = 250 * time.Millisecond
	host, jobs := recording.MadeUp(t, 64), 0
	host.Write("etc/passwd", "alice:x:1:1:::\nbob:x:2:2:::\ncarol:x:3:3:::\ndave:x:4:4:::\n")
	submit := func(uid int, granted, used float64) (dir string) {
		jobs++
		host.SetGroup("new", 0, int(used*gib))
		host.SetFile("new", "memory.max", fmt.Sprintln(int(granted*gib)))
		if used == 0 {
			host.Remove("sys/fs/cgroup/new/memory.current")
		}
		host.SetFile(fmt.Sprint("slurm/uid_", uid), "cgroup.events", "populated 1\n")
		dir = fmt.Sprintf("sys/fs/cgroup/slurm/uid_%d/job_%d", uid, jobs)
		host.Rename("sys/fs/cgroup/new", dir)
		return dir
	}
	host.Write("proc/meminfo", "MemTotal: 268435456 kB\nMemFree: 8388608 kB\nInactive(file): 0 kB\n")
	submit(1, 16, 14)
	for range 12 {
		submit(2, 1, 0.5)
	}
	submit(4, 100, 0)

	addr, p := harness.FreeAddr(t), prometheus(harness.FreeAddr(t))
	_, port, _ := strings.Cut(addr, ":")
	p.start(t, "scrape.yaml", []string{addr})
	p.expect(t, "up", table{"": 0}) // it has begun to scrape
	var watched, carols time.Duration
	for _, length := range []time.Duration{7 * time.Second, 10 * time.Second} {
		collector := harness.Start(t, harness.Options{
			Env:  []string{"HEADROOM_ROOT_PATH=" + host.Root, "HEADROOM_PROMETHEUS_PORT=" + port},
			Args: []string{fmt.Sprintf("--set=receivers.headroom={collection_interval: %v, initial_delay: 0s, owners: {zero_for: 4s}, containers: {sums_only: true}}", interval)},
		})
		collector.WaitReady(t)
		began := time.Now()
		if carols == 0 {
			job := submit(3, 41, 1)
			time.Sleep(1500 * time.Millisecond)
			host.Rename(job, "ended")
			carols = time.Since(began)
		}
		time.Sleep(time.Until(began.Add(length)))
		// What the collector counts after the last scrape is lost with it.
		stopAfter := time.Now()
		p.expect(t, fmt.Sprintf(`up and timestamp(up) > %.3f`, float64(stopAfter.UnixMilli())/1000), table{"": 1})
		watched += time.UnixMilli(int64(p.table(t, `max(timestamp(headroom_node_capacity))`)[""] * 1000)).Sub(began)
		collector.Stop(t)
	}
	p.expect(t, "up", table{"": 0})
	p.expect(t, "count(count_over_time(container_memory_usage_bytes[1h])) or vector(0)", table{"": 0})

	want := table{"bob": 6 * watched.Seconds(), "carol": 40 * carols.Seconds(), "alice": 2 * watched.Seconds()}
	settles(t, func() string {
		got, ranked := table{}, []string{}
		for _, s := range p.query(t, strings.ReplaceAll(harness.Block(t, "docs/owners.md", "promql", "sort_desc"), `"gpu"`, `"memory"`)) {
			got[s.labels["user_name"]], ranked = s.value*3600/gib, append(ranked, s.labels["user_name"])
		}
		problem := fmt.Sprintf("idle GiB seconds: got %v in the order %v, want %v", got, ranked, want)
		for user := range want {
			// increase() adds up to one scrape's worth at the end, which is much of so short a test.
			if !slices.Equal(ranked, []string{"bob", "carol", "alice"}) || math.Abs(got[user]/want[user]-1) > 0.25 {
				return problem
			}
		}
		t.Log(problem)
		return ""
	})
	p.expect(t, `round(1000 * owner:headroom_owner_idle:ratio1w{headroom_resource_type="memory"})`, table{"alice": 125, "bob": 500, "carol": 976}, "user_name")
	p.expect(t, `count by (user_name) (count_over_time(headroom_owner_unmeasured_time_seconds_total[1h]))`, table{"dave": 1}, "user_name")
}
