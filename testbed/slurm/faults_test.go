//go:build slurm

package slurm

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestPrivateData(t *testing.T) {
	for setting, hidden := range map[string][2]string{
		"jobs":       {"headroom.queue.allocated", "headroom.cluster.capacity"},
		"nodes":      {"headroom.cluster.capacity", "headroom.queue.allocated"},
		"partitions": {"headroom.partition.capacity", "headroom.queue.allocated"},
	} {
		t.Run(setting, func(t *testing.T) {
			c := startCluster(t, "PrivateData="+setting)
			c.submit(job{account: "physics", partitions: "cpu", args: "-c 2", tasks: 1})
			c.awaitRunning(1)
			_, sink := c.collect("")
			for range 2 { // the second knows the setting beforehand
				points := sink.Next(t)
				points.WantNone(t, hidden[0])
				require.Positive(t, points.Select(hidden[1]).Sum())
				require.True(t, points.Has(busyTime))
				require.Contains(t, points.One(t, sourceStatus, byState, "unavailable").Attrs["headroom.source.remedy"], "PrivateData="+setting)
			}
			// The remedy works.
			_, sink = harness.Scrape(t, "slurm", "collection_interval: 300ms\nconf_path: "+c.conf, harness.Options{})
			c.agree(sink)
		})
	}
}

// commandsOn lists the client commands that run against the cluster.
func (c *cluster) commandsOn() (found []string) {
	paths, err := filepath.Glob("/proc/[0-9]*/environ")
	require.NoError(c.t, err)
	for _, path := range paths {
		if env, _ := os.ReadFile(path); strings.Contains(string(env), "LC_ALL=C\x00") && strings.Contains(string(env), "SLURM_CONF="+c.conf) {
			found = append(found, filepath.Dir(path))
		}
	}
	return found
}

func (c *cluster) awaitFailure(sink *harness.Sink) {
	sink.Await(c.t, "a failed scrape", func(p metricstest.Points) bool { return p.Has(sourceStatus, byState, "failing") })
	points := sink.Next(c.t)
	require.Len(c.t, points, 1, "only the status is known")
	require.Contains(c.t, points[0].Attrs["headroom.source.remedy"], "does not answer")
}

func TestAControllerThatHangsOrIsDown(t *testing.T) {
	// Slurm's own patience is longer than the test's, so only the receiver's can end a scrape.
	c := startCluster(t, "MessageTimeout=100")
	c.submit(job{account: "physics", partitions: "cpu", args: "-c 2", tasks: 1})
	collector, sink := c.collect("timeout: 2s")
	c.agree(sink)

	require.NoError(t, c.controller.Process.Signal(syscall.SIGSTOP))
	c.awaitFailure(sink)
	require.Contains(t, collector.Log(), "no full reply within the timeout of 2s")
	var waiting []string
	harness.Eventually(t, "commands that wait", func() bool { waiting = c.commandsOn(); return len(waiting) > 0 })
	sink.Fresh(t)
	for _, process := range waiting {
		require.NoDirExists(t, process)
	}
	require.NoError(t, c.controller.Process.Signal(syscall.SIGCONT))
	c.agree(sink)

	end(c.controller, syscall.SIGTERM)
	c.awaitFailure(sink)
	collector.Stop(t)
	require.Empty(t, c.commandsOn())
}

func TestFailover(t *testing.T) {
	c := startCluster(t, "SlurmctldHost=backup(127.0.0.2)\nSlurmctldTimeout=4\nMessageTimeout=3")
	c.daemon("the backup", "backup", "slurmctld", "-D")
	harness.Eventually(t, "the backup", func() bool {
		out, _ := c.command("scontrol", "ping").Output()
		return strings.Count(string(out), " is UP") == 2
	})
	for i := range 3 {
		c.submit(job{account: fmt.Sprint("team", i), partitions: "gpu", args: "--gres=gpu:1", tasks: 1})
	}
	c.awaitRunning(3)
	_, sink := c.collect("")
	before, _ := c.agree(sink)

	end(c.controller, syscall.SIGTERM)
	harness.Eventually(t, "the backup to take over", func() bool { return c.command("sinfo").Run() == nil })
	after, _ := c.agree(sink)
	require.True(t, after.One(t, events, byDispatcher, "main").Start.After(before.One(t, events, byDispatcher, "main").Start))
}
