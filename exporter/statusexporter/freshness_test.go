package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

const interval = 10 * time.Second

func busy(id string) string { return "@ host.name=a container.id=" + id + "\ncontainer.cpu.usage 1\n" }

func TestASilentSenderGoesAtItsOwnPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		for range 2 {
			r.send(node("slow", "x", 1, 0, 0))
			r.every(interval, 30, node("quick", "x", 2, 0, 0))
		}
		r.send(node("slow", "x", 1, 0, 0))
		time.Sleep(30 * time.Second)
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 0 / 0 / 3")
		time.Sleep(time.Second)
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 0 / 0 / 1")
		assert.Equal(t, "quick has sent nothing for 31 s, and is left out of the sums.", r.notices())
		time.Sleep(time.Hour)
		assert.True(t, r.page().Empty())
		assert.Empty(t, r.notices())
	})
}

func TestAnOutageIsNotAPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, report := newRig(), node("a", "x", 1, 0, 0)
		r.every(interval, 5, report)
		r.every(9*time.Minute, 1, report)
		time.Sleep(31 * time.Second)
		assert.Zero(t, r.page().Hosts.Total())
	})
}

func TestCapacityAndDispatchersHaveTheirOwnPace(t *testing.T) {
	const capacity, dispatcher = "@ service.name=s\n.cluster.capacity 1 p=x r=cpu", "@ service.name=s\n.dispatcher.utilization 1 .dispatcher.name=d"
	for quick, slow := range map[string]string{capacity: dispatcher, dispatcher: capacity} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig()
			for range 6 {
				r.send(slow)
				r.every(time.Second, 15, quick)
				p := r.page()
				assert.Equal(t, "100%", p.Busiest.Busy.String())
				assert.Equal(t, 1, p.Schedulers.Rows[0].Partitions.Total())
			}
		})
	}
}

func TestStaleAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{latest.NewStore(100, time.Hour)}
		r.every(interval, 3, node("a", "x", 1, 0, 0))
		time.Sleep(time.Hour)
		assert.False(t, r.page().Empty())
		time.Sleep(time.Second)
		assert.True(t, r.page().Empty())
	})
}

func TestAHostThatChangesPartitionCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(node("a", "old", 8, 1, 1))
		late := batch(node("a", "old", 8, 1, 1))
		r.every(interval, 1, node("a", "new", 8, 1, 1))
		want := []string{"new cpu: 1 / 1 / 8", "new memory: 0 / 0 / 1 KiB"}
		assert.Equal(t, want, figures(r.page().Partitions))
		r.Add(late)
		assert.Equal(t, want, figures(r.page().Partitions))
	})
}

func TestWhatAReportLeavesOutHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		const cluster, queue = "@ service.name=s\n.cluster.capacity 1 p=x r=cpu\n", ".queue.pending 1 p=x r=cpu q=root\n"
		r.every(interval, 3, busy("ends")+busy("stays")+node("a", "x", 8, 1, 1)+cluster+queue+".dispatcher.utilization 1 .dispatcher.name=d")
		time.Sleep(interval)
		straggler := batch(busy("stays"))
		r.send(node("a", "x", 8, 1, 1) + cluster)
		time.Sleep(time.Second)
		assert.Len(t, r.page().Rankings.Busiest.Rows, 2, "the rest of the report may be on its way")
		r.Add(straggler)
		time.Sleep(time.Second)
		p := r.page()
		assert.Equal(t, []string{"stays 1 CPU"}, ranked(p.Rankings.Busiest))
		assert.Empty(t, p.Schedulers.Rows[0].Partitions.Rows[0].Queues.Rows)
		assert.Equal(t, "100%", p.Busiest.Busy.String())
	})
}

func TestLateAndWrongClocks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var old []pmetric.Metrics
		for range 6 {
			time.Sleep(interval)
			old = append(old, batch(busy("c")+node("a", "x", 8, 1, 2)))
		}
		time.Sleep(time.Hour)
		r := newRig()
		r.every(interval, 3, busy("c")+node("a", "x", 8, 1, 1))
		// An old report does not replace a newer one, unless they keep coming: the clock was set back.
		for i, md := range old {
			time.Sleep(interval)
			r.Add(md)
			if i == 0 {
				assert.Contains(t, figures(r.page().Partitions), "x cpu: 1 / 1 / 8")
			}
		}
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 2 / 1 / 8")
		assert.Len(t, r.page().Rankings.Busiest.Rows, 1)
	})
}

func TestRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig()
		after := func(point string) []string {
			r.every(interval, 1, "@ host.name=a container.id=c\n.container.cpu.throttled.time "+point)
			return ranked(r.page().Rankings.Throttled)
		}
		assert.Empty(t, after("100 start=1"))
		assert.Equal(t, []string{"c 0.5"}, after("105 start=1"))
		assert.Empty(t, after("200 start=2"), "a new incarnation")
		assert.Equal(t, []string{"c 2"}, after("220 start=2"))
		assert.Empty(t, after("3 start=2"), "a reset")
		assert.Equal(t, []string{"c 0.7"}, after(fmt.Sprint("7 delta start=", time.Now().Unix())))
	})
}

func TestASourceHasOneState(t *testing.T) {
	r := newRig(
		"@ host.name=a\n.source.status 1 .source.name=gpu .source.state=failing .source.remedy=reboot",
		"@ host.name=b\n.source.status 1 .source.name=gpu .source.state=failing .source.remedy=reboot",
		"@ host.name=c\n.source.status 1 .source.name=gpu .source.state=failing .source.remedy=reboot",
		"@ host.name=a\n.source.status 1 .source.name=gpu .source.state=ok",
	)
	assert.Equal(t, []string{"failing reboot [b c]", "ok  [a]"}, lines(r.page().Sources.Rows, func(s view.Source) string {
		return fmt.Sprintf("%s %s %v", s.State, s.Remedy, s.Hosts.Rows)
	}))
}

func TestYARNIsASourceButNoHost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const status = "@ .cluster.name=east host.name=a\n.source.status 1 .source.name=yarn "
		states := func(p *view.Page) []string {
			assert.Zero(t, p.Hosts.Total())
			return lines(p.Sources.Rows, func(s view.Source) string { return s.Name + " " + s.State })
		}
		r := newRig()
		r.every(interval, 3, status+".source.state=ok\n.cluster.capacity 8 p=x r=vcore")
		assert.Equal(t, []string{"yarn: east (a) ok"}, states(r.page()))
		assert.Equal(t, 1, r.page().Schedulers.Rows[0].Partitions.Total())
		assert.Empty(t, r.notices())

		r.every(interval, 4, status+".source.state=failing .source.remedy=restart")
		assert.Equal(t, []string{"yarn: east (a) failing"}, states(r.page()))
		assert.Zero(t, r.page().Schedulers.Rows[0].Partitions.Total())
		assert.Contains(t, r.get(t, "/"), "is failing: restart.")
	})
}

func TestHostsThatShareAName(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		one := node("localhost", "x", 8, 1, 1)
		other := strings.ReplaceAll(one, "start=1", "start=2")
		r := newRig()
		r.every(interval, 3, one)
		r.every(interval, 3, other)
		assert.Empty(t, r.notices(), "a reboot")
		for range 2 {
			r.every(interval/2, 1, one)
			r.every(interval/2, 1, other)
		}
		assert.Contains(t, r.notices(), "localhost is the name of more than one host")
	})
}

func TestLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := rig{latest.NewStore(100, 0)}
		for i := range 1000 {
			r.send(busy(fmt.Sprint(i)))
		}
		r.send(node("a", "x", 8, 1, 1))
		assert.Equal(t, 90, r.page().Rankings.Reported, "the host and its 9 series take the rest")
		assert.Contains(t, figures(r.page().Partitions), "x cpu: 1 / 1 / 8")
		assert.Contains(t, r.notices(), "The limit of 100 series leaves some containers out")

		for i := range 1000 {
			r.send(node(fmt.Sprint(i), "x", 8, 1, 1))
		}
		assert.Equal(t, 10, r.page().Hosts.Total())
		assert.Zero(t, r.page().Rankings.Reported)
		assert.Contains(t, r.notices(), "sums may be too low")

		// What has gone stale makes room, even if nobody reads the page.
		r.every(interval, 40, node("new", "y", 8, 1, 1))
		assert.Equal(t, "y cpu: 1 / 1 / 8", figures(r.page().Partitions)[0])
		assert.NotContains(t, r.notices(), "limit")
	})
}

func TestRefusedPointsAreAdmittedTo(t *testing.T) {
	r := newRig(node("a", "x", 8, 1, 1) + ".node.capacity 1 p=x r=" + strings.Repeat("n", 257) + "\n.node.used 5 p=x r=cpu delta")
	assert.Equal(t, []string{"x cpu: 1 / 1 / 8", "x memory: 0 / 0 / 1 KiB"}, figures(r.page().Partitions))
	assert.Contains(t, r.notices(), "longer than 256 bytes")
	assert.Contains(t, r.notices(), "arrive as deltas")
}

func TestAKnownSeriesAllocatesNothing(t *testing.T) {
	md := batch(gpuHost + node("b", "x", 8, 1, 1) + "@ service.name=s\n.cluster.capacity 1 p=x r=cpu\n.dispatcher.events 1 .dispatcher.name=d")
	// These are numbers as the receiver and the SDK's resource detectors send them.
	md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().At(4).Sum().DataPoints().At(0).Attributes().PutInt("headroom.gpu.index", 10)
	md.ResourceMetrics().At(md.ResourceMetrics().Len()-1).Resource().Attributes().PutInt("process.pid", 12345)
	r := newRig()
	assert.Zero(t, testing.AllocsPerRun(10, func() { r.Add(md) }))
}
