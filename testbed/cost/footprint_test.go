//go:build cost

package cost_test

import (
	"encoding/json"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// BenchmarkBinary gives the whole binary's CPU and memory at its default interval, with no containers and with 1,000.
// The kernel's share is the growth of its slabs, which needs a machine that does nothing else.
// A setup that ends in _basic has only the [basicMetrics].
func BenchmarkBinary(b *testing.B) {
	const interval = 10 * time.Second
	for _, setup := range []string{"otlp", "otlp_basic", "default", "default_basic", "sums_only"} {
		for _, n := range []int{0, 1000} {
			b.Run(fmt.Sprintf("%s/%d", setup, n), func(b *testing.B) {
				full := setup == "otlp" || setup == "default"
				f := newFleet(b, n, full && withIO())
				slab := settledSlab(b)
				collector, output := startBinary(b, setup, f.Root)
				var began time.Time
				var spent time.Duration
				for round := -2; round < *rounds/2; round++ {
					if round == 0 {
						began, spent = time.Now(), harness.CPUTime(b, collector.PID())
					}
					f.stir(b)
					time.Sleep(interval)
					if seen := output(); round >= 0 {
						seen.want(b, setup, n, coverage{networks: full, disks: full})
					}
				}
				const kibPerMiB = 1024
				status := fmt.Sprintf("/proc/%d/status", collector.PID())
				fds, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", collector.PID()))
				harness.Must(b, err)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*(harness.CPUTime(b, collector.PID())-spent).Seconds()/time.Since(began).Seconds(), "%core")
				b.ReportMetric(harness.ProcValue(b, status, "VmHWM")/kibPerMiB, "peak-RSS-MiB")
				b.ReportMetric(harness.ProcValue(b, status, "RssAnon")/kibPerMiB, "anon-MiB")
				b.ReportMetric((harness.ProcValue(b, "/proc/meminfo", "Slab")-slab)/kibPerMiB, "kernel-MiB")
				b.ReportMetric(float64(len(fds)), "fds")
			})
		}
	}
}

// settledSlab waits for the kernel to free what came before, and returns the size of its slabs in KiB.
func settledSlab(b *testing.B) float64 {
	const stillKiB = 512
	slab := harness.ProcValue(b, "/proc/meminfo", "Slab")
	harness.Eventually(b, "the slabs to stop shrinking", func() bool {
		time.Sleep(pause)
		last := slab
		slab = harness.ProcValue(b, "/proc/meminfo", "Slab")
		return last-slab < stillKiB
	})
	return slab
}

// startBinary returns a collector, and a function that takes its output and counts the containers there.
func startBinary(b *testing.B, setup, root string) (*harness.Collector, func() tally) {
	var opts harness.Options
	setup, basic := strings.CutSuffix(setup, "_basic")
	if basic {
		metrics, err := json.Marshal(basicMetrics())
		harness.Must(b, err)
		opts.Args = []string{"--set=receivers.headroom.metrics=" + string(metrics)}
	}
	if setup == "otlp" {
		collector, sink := harness.Scrape(b, "headroom", "root_path: "+root, opts)
		return collector, func() tally {
			points := sink.Next(b)
			count := func(name string) int { return len(points.Select(name).Distinct("container.id")) }
			return tally{Containers: count("container.cpu.time"), Networks: count("container.network.io"), Disks: count("container.disk.io")}
		}
	}
	opts.Env = []string{"HEADROOM_ROOT_PATH=" + root}
	if setup == "sums_only" {
		opts.Args = []string{"--set=receivers.headroom.containers.sums_only=true"}
		collector, counted := harness.Start(b, opts), regexp.MustCompile(`(?m)^headroom_node_containers\{.*="known".*="cpu".*\} (\d+)$`)
		return collector, func() (seen tally) {
			if m := counted.FindStringSubmatch(collector.Prometheus()); m != nil {
				seen.Containers, _ = strconv.Atoi(m[1])
			}
			return seen
		}
	}
	collector := harness.Start(b, opts)
	return collector, func() tally {
		const directions = 2
		text := collector.Prometheus()
		count := func(name string) int { return strings.Count(text, "\n"+name+"{") }
		return tally{
			Containers: count("container_cpu_time_seconds_total"),
			Networks:   count("container_network_io_bytes_total") / directions, Disks: count("container_disk_io_bytes_total") / directions,
		}
	}
}
