//go:build linux

package slurmreceiver

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/receiver/receivertest"

	"github.com/otel-headroom/headroom/internal/platform/slurm/slurmtest"
	"github.com/otel-headroom/headroom/receiver/slurmreceiver/internal/metadata"
)

func TestOneCommandCostsOnlyItsFigures(t *testing.T) {
	lost := map[slurmtest.Reply]string{slurmtest.Config: pending, slurmtest.Partitions: "", slurmtest.Nodes: capacity, slurmtest.Jobs: pending, slurmtest.Stats: busyTime}
	for script, cause := range map[string]string{
		`echo "Unable to contact slurm controller" >&2; exit 1`: "Unable to contact slurm controller",
		`echo "<html>"; exit`:            "the reply",
		`head -c 40 "$dir/$reply"; exit`: "cut short",
		`cat "$dir/$reply"; kill -9 $$`:  "signal: killed",
		`exec head -c 17M /dev/zero`:     "more than 16 MiB in one record",
	} {
		for reply, metric := range lost {
			t.Run(fmt.Sprint(reply, " ", cause), func(t *testing.T) {
				r := newRig(t, "", madeUp(t, replies{slurmtest.Jobs: job()}))
				r.Before(script, reply)
				points := r.fail(cause)
				for _, name := range []string{capacity, pending, busyTime} {
					require.Equal(t, name != metric, points.Has(name), name)
				}
				r.Before("", reply)
				r.scrape().Want(t, 2, pending, byType, "cpu")
			})
		}
	}
}

// hang starts a child, as a wrapper does, and notes both process ids.
const hang = `sleep 600 & echo $$ $! > "$dir/pid"; mv "$dir/pid" "$dir/pids"; wait`

func wantEnded(t *testing.T, dir string) {
	pids, err := os.ReadFile(filepath.Join(dir, "pids"))
	require.NoError(t, err)
	for pid := range strings.FieldsSeq(string(pids)) {
		require.Eventually(t, func() bool {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			return err != nil || strings.Contains(string(stat), ") Z ")
		}, time.Minute, 10*time.Millisecond)
	}
}

func TestACommandThatHangs(t *testing.T) {
	t.Parallel()
	r := newRig(t, "timeout: 3s", madeUp(t, nil))
	r.Before(hang, slurmtest.Jobs)
	r.fail("squeue: no full reply within the timeout of 3s").Want(t, 16, capacity, byType, "cpu")
	wantEnded(t, r.Dir)
}

func TestShutdownEndsTheCommands(t *testing.T) {
	r := newRig(t, "initial_delay: 0s", madeUp(t, nil))
	r.Before(hang, slurmtest.Stats)
	sink := new(consumertest.MetricsSink)
	receiver, err := NewFactory().CreateMetrics(t.Context(), receivertest.NewNopSettings(metadata.Type), r.scraper.cfg, sink)
	require.NoError(t, err)
	require.NoError(t, receiver.Start(t.Context(), componenttest.NewNopHost()))
	require.Eventually(t, func() bool { _, err := os.Stat(filepath.Join(r.Dir, "pids")); return err == nil }, time.Minute, 10*time.Millisecond)
	require.NoError(t, receiver.Shutdown(t.Context()))
	wantEnded(t, r.Dir)
	require.Zero(t, sink.DataPointCount())
}

func TestPathsThatAreWrong(t *testing.T) {
	for settings, want := range map[string][2]string{
		"bin_path: /nowhere":             {"/nowhere/sdiag", "set bin_path"},
		"conf_path: /nowhere/slurm.conf": {"/nowhere/slurm.conf", "set conf_path"},
		"conf_path: /":                   {"is a folder", "set conf_path"},
	} {
		r := newRig(t, settings, madeUp(t, nil))
		require.Len(t, r.fail(want[0]), 1)
		require.Contains(t, r.remedy, want[1])
	}
}

func TestPrivateJobs(t *testing.T) {
	user := func(level string) string {
		return "Current Association Manager state\n\nUser Records\n\nUserName=nobody(65534) DefAccount=ml DefWckey=(null) AdminLevel=" + level + "\n"
	}
	for _, c := range []struct {
		uid              int
		slurmUser, users string
		sees             bool
	}{
		{nobody, "slurm(64030)", "No users currently cached in Slurm.\n", false},
		{nobody, "slurm(64030)", user("None"), false},
		{nobody, "slurm(64030)", user("Operator"), true},
		{nobody, "nobody(65534)", "", true},
		{0, "slurm(64030)", "", true},
	} {
		// The user's own job is in the list either way.
		all := madeUp(t, replies{slurmtest.Jobs: job(), slurmtest.Users: c.users})
		r := newRigAs(t, c.uid, "", withSetting(withSetting(all, "PrivateData", "accounts,jobs,usage"), "SlurmUser", c.slurmUser))
		r.scrape()
		points := r.scrape()
		points.Want(t, 16, capacity, byType, "cpu")
		require.Equal(t, c.sees, len(points.Distinct(byQueue)) > 0, c)
		require.Equal(t, !c.sees, r.state == "unavailable" && strings.Contains(r.remedy, "PrivateData=jobs"), c)
		require.Equal(t, !c.sees, r.logs.Len() == 1, c)
	}
}

func TestHiddenNodesAreAskedForOnce(t *testing.T) {
	r := newRig(t, "", withSetting(madeUp(t, replies{slurmtest.Jobs: job(), slurmtest.Users: ""}), "PrivateData", "nodes"))
	r.Before(`echo "slurm_load_node error: Access/permission denied" >&2; exit 1`, slurmtest.Nodes)
	for _, asked := range []bool{true, false} {
		r.scrape().WantNone(t, capacity)
		require.Contains(t, r.remedy, "PrivateData=nodes")
		require.Equal(t, asked, strings.Contains(fmt.Sprint(r.Calls()), "nodes"))
	}
}
