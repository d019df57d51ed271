//go:build runtimes

package runtimes

import (
	"maps"
	"math"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	byTags      = "container.image.tags"
	imageTags   = `["1"]` // of image
	byID        = "container.id"
	byType      = "headroom.resource.type"
	byPartition = "headroom.partition"
)

// collector is a running collector, with every batch that it has sent.
type collector struct {
	name    string
	sink    *harness.Sink
	batches []metricstest.Points
}

func start(t *testing.T, name, settings string, prepare func(*exec.Cmd)) *collector {
	// Under emulation a runtime can take minutes to start a container, and names it only then.
	if !strings.Contains(settings, "name_timeout") {
		settings = "name_timeout: 5m\n" + settings
	}
	_, sink := harness.Scrape(t, "headroom", "collection_interval: 5s\n"+settings, harness.Options{Prepare: prepare, Endings: true})
	c := &collector{name: name, sink: sink}
	c.fresh(t)
	t.Log("started the collector", name)
	return c
}

func onHost(t *testing.T, settings string) *collector { return start(t, "on the host", settings, nil) }

// unprivileged starts a collector as nobody, with no source configured.
func unprivileged(t *testing.T) *collector {
	return start(t, "unprivileged", "", func(cmd *exec.Cmd) {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: 65534, Gid: 65534}
	})
}

// inContainer starts a collector with its own process, mount and cgroup
// namespaces, no capabilities, and the host read-only at /hostfs.
func inContainer(t *testing.T, settings, podmanFlags string) *collector {
	atEnd(t, "podman rm -f -t 0 collector")
	return start(t, "in a container", "root_path: /hostfs\n"+settings, func(cmd *exec.Cmd) {
		run := "podman run --name collector --env GO* --network host --cgroupns private --cap-drop all --read-only " +
			"-v /:/hostfs:ro -v /usr:/usr:ro -v /payload:/payload:ro " + podmanFlags + " --rootfs " + imageDir
		cmd.Path, cmd.Args = "/usr/bin/podman", append(strings.Fields(run), cmd.Args...)
	})
}

// fresh returns a batch whose scrape began after this call.
func (c *collector) fresh(t *testing.T) metricstest.Points {
	t.Helper()
	for called := time.Now(); ; {
		points := c.sink.Next(t)
		points.WantSound(t)
		c.batches = append(c.batches, points)
		if points.One(t, "headroom.node.capacity", byType, "cpu").Time.After(called) {
			return points
		}
	}
}

type (
	attrs   = map[string]string
	amounts = map[string]float64 // by resource type
)

// workload is what was asked of a runtime for one container.
type workload struct {
	names           attrs
	limits, granted amounts
}

// state is what the collector should report: containers by id, and the node's
// allocations by "PARTITION TYPE".
type state struct {
	containers map[string]workload
	allocated  amounts
}

// observe reduces a batch to the containers in want, and the node's allocations.
// Virtual cores are left out, being equal to CPUs here.
func observe(points metricstest.Points, want state) state {
	got := state{map[string]workload{}, amounts{}}
	byKey := func(points metricstest.Points, key func(attrs) string) amounts {
		values := amounts{}
		for _, p := range points {
			if p.Attrs[byType] != "vcore" && (p.Value != 0 || p.Name != "headroom.node.allocated") {
				values[key(p.Attrs)] = p.Value
			}
		}
		return values
	}
	resourceType := func(a attrs) string { return a[byType] }
	for id := range want.containers {
		for _, p := range points.Select("container.cpu.time", byID, id) {
			names := maps.Clone(p.Attrs)
			maps.DeleteFunc(names, func(key, _ string) bool { return key == byID || key == "host.name" || key == "container.runtime.name" })
			got.containers[id] = workload{
				names:   names,
				limits:  byKey(points.Select("headroom.container.limit", byID, id), resourceType),
				granted: byKey(points.Select("headroom.container.allocated", byID, id), resourceType),
			}
		}
	}
	got.allocated = byKey(points.Select("headroom.node.allocated"), func(a attrs) string { return a[byPartition] + " " + a[byType] })
	return got
}

// expect waits until the collector reports want, with no source failing.
func (c *collector) expect(t *testing.T, want state) metricstest.Points {
	t.Helper()
	for deadline, last := time.Now().Add(harness.Patience), ""; ; {
		points := c.fresh(t)
		diff := cmp.Diff(want, observe(points, want), cmp.AllowUnexported(state{}, workload{}), cmpopts.EquateEmpty(), cmpopts.EquateApprox(1e-9, 0))
		diff += points.Select("headroom.source.status", "headroom.source.state", "failing").String()
		if diff == "" {
			t.Logf("the collector %s is right about %d containers and the node's sums %v", c.name, len(want.containers), want.allocated)
			return points
		}
		if time.Now().After(deadline) {
			t.Fatalf("the collector %s (-want +got):\n%s", c.name, diff)
		}
		if diff != last {
			t.Logf("the collector %s is not there yet (-want +got):\n%s", c.name, diff)
		}
		last = diff
	}
}

// expectOneSeries checks that none of the containers ever appeared under other attributes.
func (c *collector) expectOneSeries(t *testing.T, want state) {
	t.Helper()
	for id := range want.containers {
		var series []string
		for _, p := range c.history("container.cpu.time", id) {
			series = append(series, p.Series())
		}
		if series = slices.Compact(series); len(series) != 1 {
			t.Errorf("the collector %s gave one container %d series:\n%s", c.name, len(series), strings.Join(series, "\n"))
		}
	}
}

func (c *collector) history(metric, id string) (points metricstest.Points) {
	for _, batch := range c.batches {
		points = append(points, batch.Select(metric, byID, id)...)
	}
	return points
}

// expectCPUTime checks that a runtime's own count of CPU seconds, taken
// between from and to, lies between the collector's readings on either side.
// It waits for to, which may be still to come.
func (c *collector) expectCPUTime(t *testing.T, id string, seconds float64, from, to time.Time) {
	t.Helper()
	time.Sleep(time.Until(to))
	c.fresh(t)
	history := c.history("container.cpu.time", id)
	before := slices.IndexFunc(history, func(p metricstest.Point) bool { return p.Time.After(from) }) - 1
	after := slices.IndexFunc(history, func(p metricstest.Point) bool { return p.Time.After(to) })
	if before < 0 || after < 0 {
		t.Fatalf("the collector %s has no readings around %v", c.name, from)
	}
	low, high := history[before].Value, history[after].Value
	t.Logf("CPU seconds: the runtime says %.3f; the collector %s %.3f before and %.3f after", seconds, c.name, low, high)
	if seconds < low || seconds > high {
		t.Error("they disagree")
	}
}

// expectCPUUsage compares a runtime's mean of busy CPUs between from and to with that of the collector's readings.
func (c *collector) expectCPUUsage(t *testing.T, id string, cpus float64, from, to time.Time) {
	t.Helper()
	c.fresh(t)
	readings := slices.DeleteFunc(c.history("container.cpu.usage", id), func(p metricstest.Point) bool { return p.Time.Before(from) || p.Time.After(to) })
	got := readings.Sum() / float64(len(readings))
	t.Logf("busy CPUs: the runtime says %.3f; the collector %s %.3f, as the mean of %d readings", cpus, c.name, got, len(readings))
	if agree := cpus > 0.1 && math.Abs(got-cpus) < 0.03; !agree {
		t.Error("they disagree")
	}
}

// expectWorkingSet compares a runtime's own figure with the collector's.
func (c *collector) expectWorkingSet(t *testing.T, id string, bytes float64) {
	t.Helper()
	got := c.fresh(t).One(t, "container.memory.working_set", byID, id).Value
	t.Logf("working set in MiB: the runtime says %.2f; the collector %s %.2f", bytes/mib, c.name, got/mib)
	if got < 16*mib || got < bytes-mib/2 || got > bytes+mib/2 {
		t.Error("they disagree")
	}
}
