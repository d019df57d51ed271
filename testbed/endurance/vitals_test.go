//go:build endurance

// Package endurance_test puts the real binary through churn, overload and faults. With -short it does less of each.
package endurance_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	byType = "headroom.resource.type"
	// expiry is how long the exporters keep a series that no longer comes.
	expiry = 2 * time.Second
)

// size chooses between the full form and the short one.
func size[T any](full, short T) T {
	if testing.Short() {
		return short
	}
	return full
}

// makeContainers makes n groups as Docker does, and returns their paths.
func makeContainers(cg *harness.Cgroups, n int) []string {
	groups := make([]string, n)
	for i := range groups {
		groups[i] = "docker/" + harness.NewID()
		cg.Make(groups[i])
	}
	return groups
}

// startDefault runs the built-in configuration, hurried, on a test's own cgroups. Its log shows each garbage collection.
func startDefault(t *testing.T, cg *harness.Cgroups) *harness.Collector {
	c := harness.Start(t, harness.Options{
		Env: []string{"HEADROOM_ROOT_PATH=" + cg.Root(), "GODEBUG=gctrace=1", "GOGC=25"},
		Args: []string{
			"--set=receivers.headroom.collection_interval=100ms", "--set=receivers.headroom.initial_delay=0s",
			"--set=exporters.prometheus_lite.metric_expiration=" + expiry.String(), "--set=exporters.status.stale_after=" + expiry.String(),
		},
	})
	c.WaitReady(t)
	return c
}

func containersAt(c *harness.Collector) int {
	return strings.Count(c.Prometheus(), "\ncontainer_cpu_time_seconds_total{")
}

// vitals are what a leak would raise.
type vitals struct{ descriptors, watches, series, heapMiB int }

var liveHeap = regexp.MustCompile(`->(\d+) MB, \d+ MB goal`)

func vitalsOf(t *testing.T, c *harness.Collector) (v vitals) {
	v.series = strings.Count(c.Prometheus(), "} ")
	infos, err := filepath.Glob(fmt.Sprintf("/proc/%d/fdinfo/*", c.PID()))
	harness.Must(t, err)
	for _, path := range infos {
		info, _ := os.ReadFile(path) // it may have been closed
		v.descriptors++
		v.watches += strings.Count(string(info), "inotify wd:")
	}
	if collections := liveHeap.FindAllStringSubmatch(c.Log(), -1); len(collections) > 0 {
		v.heapMiB, _ = strconv.Atoi(collections[len(collections)-1][1])
	}
	return v
}

// steadyVitals waits for n containers and their rates, and for the heap to be measured.
func steadyVitals(t *testing.T, c *harness.Collector, n int) (v vitals) {
	harness.Eventually(t, "the first rates", func() bool { return strings.Count(c.Prometheus(), "\ncontainer_cpu_usage") == n })
	harness.Eventually(t, "steady figures", func() bool {
		last := v
		v = vitalsOf(t, c)
		return v == last && v.heapMiB > 0
	})
	return v
}

// settledHeap measures the heap once the series are back where they began, and both exporters have freed the others.
func settledHeap(t *testing.T, c *harness.Collector, began vitals) int {
	harness.Eventually(t, "the series to expire", func() bool { return vitalsOf(t, c).series == began.series })
	time.Sleep(expiry) // /metrics frees them this often, and the page when it is read
	harness.Eventually(t, "the page", func() bool { return harness.Get("http://"+c.StatusAddr) != "" })
	http.DefaultClient.CloseIdleConnections() // or that request would count as a leaked descriptor
	collections := func() int { return len(liveHeap.FindAllStringIndex(c.Log(), -1)) }
	before := collections()
	harness.Eventually(t, "a whole garbage collection", func() bool { return c.Prometheus() != "" && collections() >= before+2 })
	return vitalsOf(t, c).heapMiB
}

// awaitReturn waits for the vitals to come back to where they began. The heap is measured in whole MiB.
func awaitReturn(t *testing.T, c *harness.Collector, began vitals) {
	var now vitals
	defer func() { t.Logf("began at %+v, ended at %+v", began, now) }()
	harness.Eventually(t, "descriptors, watches, series and memory to come back", func() bool {
		now = vitalsOf(t, c)
		return now.descriptors <= began.descriptors && now.watches == began.watches && now.series == began.series && now.heapMiB <= began.heapMiB+2
	})
}

// goroutinesAtExit ends a collector, and counts the goroutines in its dump that are not the runtime's own.
func goroutinesAtExit(t *testing.T, c *harness.Collector) int {
	c.Signal(syscall.SIGQUIT)
	c.Wait(t)
	return strings.Count(c.Log(), "\ncreated by ") - strings.Count(c.Log(), "\ncreated by runtime.")
}

// wantNoMoreGoroutines ends c, and compares it with a collector that has only just started.
func wantNoMoreGoroutines(t *testing.T, c *harness.Collector, cg *harness.Cgroups, containers int) {
	fresh := startDefault(t, cg)
	steadyVitals(t, fresh, containers)
	got, want := goroutinesAtExit(t, c), goroutinesAtExit(t, fresh)
	t.Logf("%d goroutines, and %d in a new collector", got, want)
	const inPassing = 3 // a scrape or a request may be under way
	if want == 0 || got > want+inPassing {
		t.Error("goroutines were left behind")
	}
}

func wantQuietLog(t *testing.T, c *harness.Collector) {
	t.Helper()
	for line := range strings.Lines(c.Log()) {
		if strings.Contains(line, "\terror\t") {
			t.Fatalf("an error was logged: %s", line)
		}
	}
}
