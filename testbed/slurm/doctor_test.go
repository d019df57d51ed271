//go:build slurm

package slurm

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// On a node with no job, doctor asks scontrol about one that cannot exist.
func TestDoctorAsksTheController(t *testing.T) {
	c := startCluster(t, "MessageTimeout=2")
	doctor := func() (string, error) {
		cmd := exec.Command(harness.Binary(t), "doctor", "--set=service.pipelines.metrics.receivers=[headroom, slurm]",
			fmt.Sprintf("--set=receivers={slurm: {}, headroom: {root_path: %s, gpu: {library_path: /no/such.so}, slurm: {scontrol: [scontrol], node_name: c1}}}", recording.MadeUp(t, 8).Root))
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "SLURM_CONF=" + c.conf}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	out, err := doctor()
	require.NoError(t, err, out)
	require.Regexp(t, `(?s)Receiver headroom.* ok +slurm\n.*Receiver slurm\n +ok +slurm\n`, out)

	end(c.controller, syscall.SIGKILL)
	out, err = doctor()
	require.Error(t, err, out)
	require.Regexp(t, `(?s)Receiver headroom.* failing +slurm\n +cause: [^\n]*contact.*Receiver slurm\n +failing +slurm\n +cause: `, out)
}
