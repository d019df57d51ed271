package headroomreceiver

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// onANode is a host with one container, which is the node 42 of an API server.
func onANode(t *testing.T, server *kubetest.Server, settings, kubernetes string) *rig {
	host := recording.MadeUp(t, 4)
	host.SetGroup("docker/"+recording.ID(1), 11, 0)
	l := kubetest.Listen(t, server.Put(kubetest.Node("42", "spot", "cpu: 4", "rack: r1")))
	return newRig(t, host.Root, fmt.Sprintf("%s\nkubernetes: {node_name: 42, api_server: {endpoint: %q, tls: {ca_file: %q}}, %s}", settings, l.URL, l.Dir+"/ca.crt", kubernetes))
}

func (r *rig) untilSource(name, state string) metricstest.Points {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if points := r.scrape(); points.Has("headroom.source.status", "headroom.source.name", name, "headroom.source.state", state) {
			return points
		}
		require.True(r.t, time.Now().Before(deadline), "%s is never %s", name, state)
	}
}

func TestTheNodesPoolIsTheHostsPartition(t *testing.T) {
	for labels, want := range map[string]string{"": "spot", "partition_labels: ''": "spot", "partition_labels: [absent, rack]": "r1", "partition_labels: []": "default"} {
		points := onANode(t, kubetest.New(t), "", labels).untilSource("kubernetes", "ok")
		require.Equal(t, []string{want}, points.Distinct(byPartition), labels)
		points.Want(t, 4, "headroom.node.capacity", byType, "cpu")
	}
}

func TestAFailedReadNeverMeansTheDefaultPartition(t *testing.T) {
	for state, fault := range map[string][]http.HandlerFunc{
		"failing":     {kubetest.Refuse(http.StatusForbidden), kubetest.Refuse(http.StatusNotFound), kubetest.Reply("{}")},
		"unavailable": {kubetest.Hang},
	} {
		for _, reply := range fault {
			server := kubetest.New(t)
			server.Fault("*", reply)
			points := onANode(t, server, "name_timeout: 1h", "").untilSource("kubernetes", state)
			require.Empty(t, points.Distinct(byPartition))
			points.WantNone(t, "headroom.node.capacity")
		}
	}
}

func TestAPoolIsKeptThroughAnOutage(t *testing.T) {
	server := kubetest.New(t)
	server.Fault("*", kubetest.Refuse(http.StatusServiceUnavailable))
	r := onANode(t, server, "name_timeout: 0s", "")
	r.untilSource("kubernetes", "failing").Want(t, 11, "container.cpu.time")
	server.Fault("*", nil)
	r.untilSource("kubernetes", "ok")
	server.Fault("*", kubetest.Refuse(http.StatusServiceUnavailable))
	require.Equal(t, []string{"spot"}, r.untilSource("kubernetes", "failing").Distinct(byPartition))
}

// Those who gave each pool its own DaemonSet keep their partitions.
func TestAPartitionThatIsSetWinsOverThePool(t *testing.T) {
	file := filepath.Join(t.TempDir(), "partition")
	require.NoError(t, os.WriteFile(file, []byte("mine"), 0o600))
	server := kubetest.New(t)
	require.Equal(t, []string{"mine"}, onANode(t, server, "partition: mine", "").scrape().Distinct(byPartition))
	require.Equal(t, []string{"mine"}, onANode(t, server, "partition_file: "+file, "").untilSource("partition_file", "ok").Distinct(byPartition))
	require.Zero(t, server.Requests("list 42"))
}

func TestWrongSettingsForThePool(t *testing.T) {
	for settings, text := range map[string]string{
		"{api_server: {endpoint: 'https://localhost'}}": "no effect without kubernetes.node_name",
		"{node_name: n, partition_labels: [a=b]}":       `kubernetes.partition_labels[0]: "a=b" is not the key of one label`,
	} {
		_, err := loadConfig("kubernetes: " + settings)
		require.ErrorContains(t, err, text)
	}
}
