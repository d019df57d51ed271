package statusexporter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
