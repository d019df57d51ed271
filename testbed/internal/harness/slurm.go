package harness

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// StartSlurmNode runs the built-in configuration, and then args, on the recorded Slurm node with
// scontrol's recorded replies. Jobs hold its 4 CPUs: 2 in the partition batch, and 2 in debug.
func StartSlurmNode(t testing.TB, name, partition string, args ...string) *Collector {
	t.Helper()
	const recorded = "v2-slurm"
	host := recording.Unpack(t, recorded)
	replies, err := os.ReadFile(filepath.Join(recording.Dir(recorded), "meta/scontrol-show-job.txt"))
	Must(t, err)
	// They were recorded with --oneliner, which joins the usual lines.
	lineStarts := regexp.MustCompile(` (UserId|Priority|JobState|Partition|ReqNodeList)=`)
	for line := range strings.Lines(string(replies)) {
		host.Write("replies/"+strings.Fields(line)[0], lineStarts.ReplaceAllString(line, "\n   $1="))
	}
	// The job's id is scontrol's last argument.
	host.Write("replies/scontrol", `for id; do :; done; cat "${0%/*}/JobId=$id"`)
	config := fmt.Sprintf(`--config=yaml:receivers: {headroom: {collection_interval: 1s, root_path: %q, host_name: %q, partition: %q, slurm: {scontrol: [sh, %q]}}}`,
		host.Root, name, partition, filepath.Join(host.Root, "replies/scontrol"))
	c := Start(t, Options{Args: append([]string{"--config=builtin:default", config}, args...)})
	c.WaitReady(t)
	return c
}

// StartSlurmCluster runs builtin:slurm on the replies of a real controller, the newest that was recorded.
func StartSlurmCluster(t testing.TB, env ...string) *Collector {
	t.Helper()
	commands := slurmtest.Install(t, slurmtest.Load(t, slurmtest.Newest, time.Now()))
	c := Start(t, Options{Env: env, Args: []string{
		"--config=builtin:slurm", "--set=receivers.slurm.collection_interval=1s", "--set=receivers.slurm.bin_path=" + commands.Dir,
	}})
	c.WaitReady(t)
	return c
}
