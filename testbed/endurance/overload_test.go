//go:build endurance

package endurance_test

import (
	"fmt"
	"os/exec"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// limited starts the collector under a limit, given as ulimit's arguments.
func limited(ulimit string) harness.Options {
	return harness.Options{Prepare: func(cmd *exec.Cmd) {
		cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", "ulimit " + ulimit + ` && exec "$0" "$@"`}, cmd.Args...)
	}}
}

func TestTenTimesTheUsualSize(t *testing.T) {
	n, quota := size(10_000, 2_000), 0.01
	cg := harness.NewCgroups(t)
	groups := makeContainers(cg, n)
	for _, group := range groups {
		cg.SetQuota(group, quota, 100*time.Millisecond)
	}
	for _, limit := range []int{20_000, 1_000} {
		t.Run(fmt.Sprint("limit ", limit), func(t *testing.T) {
			// The cap covers the threads' stacks too, which are reserved whole.
			opts := limited("-d 409600")
			opts.Env = []string{"GOMEMLIMIT=200MiB", "GOMAXPROCS=2"}
			c, sink := harness.Scrape(t, "headroom", fmt.Sprintf("{root_path: %s, collection_interval: 2s, containers: {limit: %d}}", cg.Root(), limit), opts)
			var points metricstest.Points
			for range size(10, 3) {
				points = sink.Next(t)
			}
			if got := len(points.Select("container.cpu.usage")); got != min(n, limit) {
				t.Errorf("%d containers are reported", got)
			}
			points.Want(t, float64(n), "headroom.node.containers", byType, "cpu", "headroom.allocation.state", "known")
			points.Want(t, float64(n)*quota, "headroom.node.allocated", byType, "cpu")
			if said := strings.Count(c.Log(), "More containers than containers.limit"); (said == 1) != (n > limit) {
				t.Errorf("the limit was mentioned %d times", said)
			}
			t.Logf("%d containers: peak RSS %.0f MiB", n, harness.ProcValue(t, fmt.Sprintf("/proc/%d/status", c.PID()), "VmHWM")/1024)
			c.Stop(t)
			wantQuietLog(t, c)
		})
	}
}

func TestPastTheDepthLimit(t *testing.T) {
	cg := harness.NewCgroups(t)
	shallow := path.Base(makeContainers(cg, 1)[0])
	cg.Make(strings.Repeat("d/", 64) + harness.NewID())
	c, sink := harness.Scrape(t, "headroom", "collection_interval: 200ms\nroot_path: "+cg.Root(), harness.Options{})
	points := sink.Fresh(t)
	points.One(t, "container.cpu.time", "container.id", shallow)
	points.WantNone(t, "headroom.node.used")
	c.WaitLog(t, "more than 64 levels deep")

	cg.Remove("d/d")
	sink.Fresh(t).Want(t, 0, "headroom.node.used", byType, "cpu")
}
