package headroomreceiver

import (
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// Each recording has one pod that requests 250m and 64Mi, and burns its limit of 500m. The kubelet reserves 480m and 300Mi, and evicts at 100Mi.
// The working sets are in MiB, from the files of the pod's own cgroup.
func TestRecordedGVisor(t *testing.T) {
	for name, workingSet := range map[string]float64{"gvisor/v2-kubelet": 52.4, "gvisor/v2-kubelet-systemd": 47.3, "gvisor/v1-kubelet": 52.3} {
		t.Run(name, func(t *testing.T) {
			replies := pt.Replies{"/pods": readRecorded(t, name, "meta/kubelet-pods.json"), "/configz": readRecorded(t, name, "meta/kubelet-configz.json")}
			kubelet := httptest.NewServer(replies)
			defer kubelet.Close()
			synctest.Test(t, func(t *testing.T) {
				h := recording.Unpack(t, name)
				asking, alone := newRig(t, h.Root, "kubernetes: {kubelet: {endpoint: '"+kubelet.URL+"'}}"), newRig(t, h.Root, "")
				asking.scrape()
				alone.scrape()
				h.Advance()
				points, fromCgroups := asking.scrapeAfter(5*time.Second), alone.scrape()

				wantNodeGrants(t, points, "default", "cpu", 0.25, 0)
				wantNodeGrants(t, points, "default", "memory", 64*mebibyte, 0)
				capacity := points.One(t, "headroom.node.capacity", byType, "memory").Value
				points.Want(t, capacity-400*mebibyte, "headroom.node.allocatable", byType, "memory")
				points.Want(t, 3.52, "headroom.node.allocatable", byType, "cpu")
				fromCgroups.Want(t, capacity-300*mebibyte, "headroom.node.allocatable", byType, "memory")
				fromCgroups.WantNear(t, 3.52, 0.03, "headroom.node.allocatable", byType, "cpu")
				for _, points := range []metricstest.Points{points, fromCgroups} {
					points.WantNear(t, 0.5, 0.11, "headroom.node.used", byType, "cpu") // a scan took up to 1.7 s
					points.WantNear(t, workingSet*mebibyte, mebibyte, "headroom.node.used", byType, "memory")
					for _, w := range recordedNames(t, name) {
						points.WantNear(t, workingSet*mebibyte, mebibyte, "container.memory.working_set", "k8s.pod.uid", w.PodUID)
						if w.Type == "container" {
							points.WantNone(t, "container.cpu.time", byID, w.ID)
						}
					}
				}
			})
		})
	}
}
