//go:build cost

package cost_test

import (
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
func BenchmarkBinary(b *testing.B) {
	const interval = 10 * time.Second
	for _, setup := range []string{"otlp", "default", "sums_only"} {
		for _, n := range []int{0, 1000} {
			b.Run(fmt.Sprintf("%s/%d", setup, n), func(b *testing.B) {
				f := newFleet(b, n)
				time.Sleep(pause) // for the kernel to free what came before
				slab := harness.ProcValue(b, "/proc/meminfo", "Slab")
				collector, containers := startBinary(b, setup, f.Root)
				var began time.Time
				var spent time.Duration
				for round := -2; round < *rounds/2; round++ {
					if round == 0 {
						began, spent = time.Now(), harness.CPUTime(b, collector.PID())
					}
					f.stir(b)
					time.Sleep(interval)
					if got := containers(); round >= 0 && got != n {
						b.Fatalf("%d containers of %d were reported", got, n)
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

// startBinary returns a collector, and a function that takes its output and counts the containers there.
func startBinary(b *testing.B, setup, root string) (*harness.Collector, func() int) {
	if setup == "otlp" {
		collector, sink := harness.Scrape(b, "headroom", "root_path: "+root, harness.Options{})
		return collector, func() int { return len(sink.Next(b).Select("container.cpu.time")) }
	}
	opts := harness.Options{Env: []string{"HEADROOM_ROOT_PATH=" + root}}
	if setup == "sums_only" {
		opts.Args = []string{"--set=receivers.headroom.containers.sums_only=true"}
		collector, counted := harness.Start(b, opts), regexp.MustCompile(`(?m)^headroom_node_containers\{.*="known".*="cpu".*\} (\d+)$`)
		return collector, func() (n int) {
			if m := counted.FindStringSubmatch(collector.Prometheus()); m != nil {
				n, _ = strconv.Atoi(m[1])
			}
			return n
		}
	}
	collector := harness.Start(b, opts)
	return collector, func() int { return strings.Count(collector.Prometheus(), "\ncontainer_cpu_time_seconds_total{") }
}
