package gpu_test

import (
	"fmt"
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

// One container is granted two cards, and keeps them 100% and 50% busy. Another holds one and never opens it.
func TestOwnersAndEndingsCountGPUSeconds(t *testing.T) {
	r := newRig(t)
	first, second, unused := gputest.H100(0), gputest.H100(1), gputest.H100(2)
	first.Load, second.Load = gputest.Steady(100), gputest.Steady(50)
	first.Processes, second.Processes = []gputest.Process{process(1, 100, 8*gib)}, []gputest.Process{process(1, 50, 6*gib)}
	for n, cards := range map[int]string{1: `"0", "1"`, 2: `"2"`} {
		dir := "var/lib/docker/containers/" + recording.ID(n)
		r.root.Write(dir+"/hostconfig.json", `{"DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": [`+cards+`]}]}`)
		r.root.Write(dir+"/config.v2.json", fmt.Sprintf(`{"Name": "/c", "Config": {"Labels": {"team": "t%d"}}}`, n))
	}
	r.options.Endings = true
	r.start(hostOf(first, second, unused), "labels: {queue: team}\nowners: {zero_for: 0s}\ncontainers: {sums_only: true}")
	const used, gpu = "headroom.owner.used.time", "gpu"
	r.sink.Await(t, "3 GPU seconds", func(p points) bool { return p.Select(used, "headroom.resource.type", gpu).Sum() > 3 })
	for n := range 2 {
		r.root.Rename("sys/fs/cgroup/docker/"+recording.ID(n+1), fmt.Sprint("ended", n))
	}
	busy, idle := r.sink.AwaitEnding(t, recording.ID(1)), r.sink.AwaitEnding(t, recording.ID(2))
	busy.Want(t, 2, "headroom.end.gpu.allocated")
	busy.WantNear(t, 0.75, 0.01, "headroom.end.gpu.efficiency")
	busy.Want(t, 14*gib, "headroom.end.gpu.memory_peak")
	idle.Want(t, 0, "headroom.end.gpu.efficiency")
	idle.Want(t, 0, "headroom.end.gpu.time")

	totals := r.sink.Fresh(t).Select("", "headroom.resource.type", gpu)
	totals.Want(t, busy.One(t, "headroom.end.gpu.time").Value, used, "headroom.queue", "t1", "headroom.allocation.state", "known")
	measured := totals.One(t, "headroom.owner.allocated.time", "headroom.queue", "t1").Value - totals.Select("headroom.owner.unmeasured.time", "headroom.queue", "t1").Sum()
	totals.WantNear(t, 0.75*measured, 0.01*measured, used, "headroom.queue", "t1")
	totals.Want(t, 0, used, "headroom.queue", "t2")
}
