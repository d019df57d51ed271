package gpu_test

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestGrantsStandBesideUse(t *testing.T) {
	r, whole, sliced := newRig(t), gputest.H100(0), gputest.H100(1)
	whole.Load, whole.Processes = gputest.Steady(60), []gputest.Process{process(1, 60, gib)}
	instance := sliced.Slice(0, 3, 40)
	sliced.Slice(2, 2, 20)
	// Two containers name one card, by index and by UUID. Nothing is known of the fourth.
	for n, device := range map[int]string{1: "0", 2: whole.UUID, 3: instance.UUID} {
		dir := "var/lib/docker/containers/" + recording.ID(n)
		r.root.Write(dir+"/config.v2.json", `{"Name":"/train"}`)
		r.root.Write(dir+"/hostconfig.json", `{"DeviceRequests":[{"DeviceIDs":["`+device+`"],"Capabilities":[["gpu"]]}]}`)
	}
	r.start(hostOf(whole, sliced), "")
	r.until(func(c *check) {
		const granted, byType = "headroom.container.allocated", "headroom.resource.type"
		for n, cards := range map[int]float64{1: 0.5, 2: 0.5, 3: 3.0 / 7} {
			c.want(cards, granted, byType, "gpu", "container.id", recording.ID(n))
		}
		c.none(granted, "container.id", recording.ID(4))
		c.want(1+3.0/7, "headroom.node.allocated", byType, "gpu")
		c.want(1, "headroom.node.containers", byType, "gpu", "headroom.allocation.state", "unknown")
		c.want(0.6, "headroom.node.used", byType, "gpu")
	})
}
