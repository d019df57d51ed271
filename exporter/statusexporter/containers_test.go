package statusexporter

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/latest"
	"github.com/otel-headroom/headroom/exporter/statusexporter/internal/view"
)

const (
	podUID    = "0b5c7e1a-3f42-4d8e-9a67-2c1d8e4f6b90"
	inPod     = " k8s.pod.name=web k8s.namespace.name=shop k8s.pod.uid=" + podUID + "\n"
	remainder = "@ host.name=a container.runtime.name=kubernetes container.id=pod" + podUID
	taskID    = "74de0355a10a4f979ac495c14ebd4f5e"
)

func TestARemainderIsNamedAfterItsPod(t *testing.T) {
	id := strings.Repeat("c", 64)
	for resource, want := range map[string]string{
		remainder + inPod: "web [outside its containers shop]",
		remainder:         "pod" + podUID + " [outside its containers kubernetes]",
		"@ container.runtime.name=ecs container.id=" + taskID:            taskID + " [outside its containers ecs]",
		"@ container.runtime.name=ecs container.id=" + id:                "cccccccccccc [ecs]",
		"@ container.runtime.name=kubernetes container.id=" + id + inPod: "web [shop]",
		"@ container.runtime.name=systemd container.id=podman.service":   "podman.service [systemd]",
	} {
		rows := newRig(resource + "\ncontainer.memory.working_set 100").page().Rankings.Largest.Rows
		assert.Equal(t, []string{want}, lines(rows, func(c view.Ranked) string { return fmt.Sprint(c.Name, " ", c.Details) }))
	}
}

// traffic is the network metrics, which the page does not show.
const traffic = `
	container.network.io 9 network.io.direction=receive network.interface.name=eth0
	.container.network.packet.count 9 network.io.direction=receive network.interface.name=eth0
	.container.network.packet.dropped 9 network.io.direction=receive network.interface.name=eth0
	.container.network.errors 9 network.io.direction=receive network.interface.name=eth0
	`

func TestWhatThePageDoesNotShowTakesNoRoom(t *testing.T) {
	md := batch("@ host.name=a container.id=1 k8s.container.name=app k8s.pod.label.tier=front" + inPod + traffic + `
		container.disk.io 9 disk.io.direction=read system.device=sda
		.container.disk.operations 9 disk.io.direction=read system.device=sda
		.container.cpu.periods 9
		.container.cpu.throttled.periods 9
		.container.cpu.mode.time 9 cpu.mode=user
		.container.memory.cache 9
		.container.memory.swap 9
		.container.memory.peak 9
		.container.processes 9
		container.cpu.usage 2`)
	md.ResourceMetrics().At(0).Resource().Attributes().PutEmptySlice("container.image.tags").AppendEmpty().SetStr("1.27")
	r := rig{latest.NewStore(2, 0)} // the host, and one series
	assert.Zero(t, testing.AllocsPerRun(10, func() { r.Add(md) }))
	r.Read(func(c latest.Contents) { assert.Empty(t, c.Losses) })
	assert.Equal(t, []string{"web/app 2 CPU"}, ranked(r.page().Rankings.Busiest))
}

func TestAPodWithOnlyItsTrafficIsNoContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := node("a", "x", 8, 4, 4) + "@ host.name=a container.id=1 k8s.container.name=app" + inPod + "container.cpu.usage 2\n"
		with, without := newRig(host+remainder+inPod+traffic), newRig(host)
		assert.Equal(t, 1, with.page().Rankings.Reported)
		for _, target := range []string{"/", "/?q=web", "/?host=a"} {
			assert.Contains(t, with.text(t, target), "web/app")
			assert.Equal(t, without.get(t, target), with.get(t, target), target)
		}
	})
}

func TestAGrantToTheWholePodIsNotCalledIdle(t *testing.T) {
	r := newRig(node("a", "x", 8, 4, 4) + remainder + inPod + ".container.allocated 4 r=cpu\ncontainer.cpu.usage 0.25\n" +
		"@ host.name=a container.id=1 k8s.container.name=app" + inPod + "container.cpu.usage 3.75").page().Rankings
	assert.Equal(t, []string{"web/app 3.75 CPU", "web 0.25 CPU"}, ranked(r.Busiest))
	assert.Empty(t, r.OverAllocated.Rows)
}

func TestAContainerWithNoReadingIsNotTakenToUseNothing(t *testing.T) {
	const (
		host   = "@ host.name=a\n.node.capacity 2 p=x r=gpu\n.node.used 0 p=x r=gpu\n"
		grants = ".container.allocated 2 r=cpu\n.container.allocated 512 r=memory\n.container.allocated 1 r=gpu\n"
		limits = ".container.limit 2 r=cpu\n.container.limit 512 r=memory\n"
	)
	r := newRig(host, remainder+inPod+grants, "@ host.name=a container.id=1\n"+grants+limits, "@ host.name=a container.id=2\n"+limits)
	rankings := r.page().Rankings
	assert.Equal(t, view.Rankings{Reported: 3, Unmeasured: 2}, rankings)
	assert.Contains(t, r.text(t, "/"), "Not ranked: 2 containers with a grant and no measured use.")
	assert.NotContains(t, r.text(t, "/"), "No container uses any")

	// One that is seen to run, and is on no GPU, does leave its GPU idle.
	r.send("@ host.name=a container.id=1\ncontainer.memory.working_set 512")
	assert.Equal(t, []string{"1 1 GPU"}, ranked(r.page().Rankings.OverAllocated))
	assert.Equal(t, 1, r.page().Rankings.Unmeasured)
}
