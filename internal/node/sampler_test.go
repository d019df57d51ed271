package node

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/account"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestFromInsideAContainerTheSumsAreLeftOut(t *testing.T) {
	h := recording.MadeUp(t, 4)
	h.SetFile("", "cgroup.events", "populated 1\n") // which the host's own root group lacks
	s := start(t, configFor(h.Root))
	s.Sample(t.Context())
	s.cfg.Root = "/" // as when root_path is not set; the cgroups stay those that were opened
	got := s.Sample(t.Context())
	pt.Check(t, "the cgroups' state", got.Sources[1], health.Status{Source: "cgroup", State: health.Unavailable, Remedy: mountRemedy})
	if cpu := sumOf(got, account.CPU); !cpu.Capacity.Known() || cpu.Used.Known() || cpu.Allocated.Known() {
		t.Errorf("got %+v, want a capacity alone", cpu)
	}
}

func TestASnapshotStaysAsItWasAndTheNextSaysWhatEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 4)
		for n := range 3 {
			h.SetGroup(dockerGroup(n), float64(10+n), 100)
		}
		s := start(t, configFor(h.Root))
		first := s.Sample(t.Context())
		seconds := func(workloads []Workload) (all []measure.Seconds) {
			for _, w := range workloads {
				all = append(all, w.Stats.CPUTime.Or(-1))
			}
			return all
		}

		h.Rename("sys/fs/cgroup/"+dockerGroup(0), "restarted") // kept, so that its inode is not reused
		h.SetGroup(dockerGroup(0), 1, 100)
		h.Remove("sys/fs/cgroup/" + dockerGroup(1))
		h.SetGroup(dockerGroup(2), 17, 100)
		time.Sleep(interval)
		second := s.Sample(t.Context())
		pt.Check(t, "the first", seconds(first.Workloads), []measure.Seconds{10, 11, 12})
		pt.Check(t, "the second", seconds(second.Workloads), []measure.Seconds{1, 17})
		pt.Check(t, "ended", []measure.Seconds{second.Ended[0].CPUTime.Or(-1), second.Ended[1].CPUTime.Or(-1)}, []measure.Seconds{10, 11})
		pt.Check(t, "ended at first, or again", len(first.Ended)+len(s.Sample(t.Context()).Ended), 0)
		pt.Check(t, "the label is the same", second.Workloads[1].Label == first.Workloads[2].Label, true)
	})
}
