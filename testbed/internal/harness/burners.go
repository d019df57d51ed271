package harness

import (
	"math"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// cpuTrace samples a group's CPU counter without pause, so that its value is known at any moment that the collector chose.
type cpuTrace struct {
	at      []time.Time
	seconds []float64
}

// between returns the least and the most that the group can have used a second, from one moment to another.
func (tr *cpuTrace) between(from, to time.Time) (least, most float64) {
	around := func(moment time.Time) (before, after float64) {
		for i, at := range tr.at {
			if at.After(moment) {
				return tr.seconds[max(i-1, 0)], tr.seconds[i]
			}
		}
		return math.NaN(), math.NaN()
	}
	fromLow, fromHigh := around(from)
	toLow, toHigh := around(to)
	return (toLow - fromHigh) / to.Sub(from).Seconds(), (toHigh - fromLow) / to.Sub(from).Seconds()
}

// CheckBurners runs busy loops under quotas, in groups named as three runtimes
// name them, and checks the collector's figures against the kernel's counters.
func CheckBurners(t *testing.T, opts Options) {
	const tolerance = 0.05
	docker, pod, podContainer := NewID(), "kubepods/burstable/pod"+NewID()[:32], NewID()
	yarn := "container_e01_" + time.Now().Format("150405000000") + "_0001_01_000001"
	burners := []struct {
		id, group, limited string
		quota              float64
		period             time.Duration
		trace              cpuTrace
	}{
		{id: docker, group: "docker/" + docker, limited: "docker/" + docker, quota: 0.1, period: 50 * time.Millisecond},
		{id: podContainer, group: pod + "/" + podContainer, limited: pod, quota: 0.2, period: 100 * time.Millisecond},
		{id: yarn, group: "hadoop-yarn/" + yarn, limited: "hadoop-yarn/" + yarn, quota: 0.35, period: 20 * time.Millisecond},
	}
	cg := NewCgroups(t)
	for _, b := range burners {
		cg.Make(b.group)
		cg.SetQuota(b.limited, b.quota, b.period)
		cg.Burn(b.group)
	}
	done, traced := make(chan struct{}), make(chan error, 1)
	go func() {
		for last := false; !last; time.Sleep(10 * time.Millisecond) {
			select {
			case <-done:
				last = true
			default:
			}
			for i := range burners {
				seconds, err := cg.CPUTime(burners[i].group)
				if err != nil {
					traced <- err
					return
				}
				trace := &burners[i].trace
				trace.at, trace.seconds = append(trace.at, time.Now()), append(trace.seconds, seconds)
			}
		}
		traced <- nil
	}()
	collector, sink := Scrape(t, "headroom", "collection_interval: 3s\ninitial_delay: 0s", opts)
	before := sink.Await(t, "the burners", func(p metricstest.Points) bool { return p.Has("container.cpu.time", "container.id", podContainer) })
	after := sink.Next(t)
	close(done)
	Must(t, <-traced)
	collector.Stop(t)

	after.WantSound(t)
	for _, b := range burners {
		own := after.Select("", "container.id", b.id)
		usage := own.One(t, "container.cpu.usage")
		least, most := b.trace.between(before.One(t, "container.cpu.time", "container.id", b.id).Time, usage.Time)
		t.Logf("quota %.2f: reported %.4f CPUs, the kernel's counter gives %.4f to %.4f", b.quota, usage.Value, least, most)
		if kernel := (least + most) / 2; !(math.Abs(usage.Value-kernel) <= tolerance) || kernel < 0.01 || kernel > b.quota+tolerance {
			t.Errorf("%s: reported %v CPUs, but the kernel's counter gives %v under a quota of %v", b.group, usage.Value, kernel, b.quota)
		}
		own.Want(t, b.quota, "headroom.container.limit", "headroom.resource.type", "cpu")
	}
	if throttled := after.One(t, "headroom.container.cpu.throttled.time", "container.id", docker); throttled.Value == 0 {
		t.Error("a busy loop under a quota was never throttled")
	}
	after.Want(t, after.Select("container.cpu.usage").Sum(), "headroom.node.used", "headroom.resource.type", "cpu")
}
