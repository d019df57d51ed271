package nodemanager

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/platform"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestNodeManager(t *testing.T) {
	const containers, gpus = "/ws/v1/node/containers", "/ws/v1/node/resources/yarn.io%2Fgpu"
	const one = `{"id":"c1","user":"alice","totalMemoryNeededMB":2048,"totalVCoresNeeded":3}`
	const list = `{"containers":{"container":[` + one + `,{"id":"other"}]}}`
	minor := func(n int) platform.GPURef { return platform.GPURef{By: platform.ByMinor, Number: n} }
	with := func(held ...platform.GPURef) *platform.Facts {
		return &platform.Facts{Names: platform.Names{User: "alice"}, Granted: platform.Limits{Memory: pt.MiB(2048)}, VCores: pt.Count(3), GPUs: pt.Holding(held...)}
	}
	unlisted := &platform.Facts{Standing: platform.Unconfirmed, Progress: platform.Partial}
	noPlugin := &platform.Facts{Names: platform.Names{User: "alice"}, Granted: platform.Limits{Memory: pt.MiB(2048)}, VCores: pt.Count(3)}
	for _, tc := range []struct {
		name    string
		replies pt.Replies
		want    *platform.Facts
	}{
		{"no GPU plugin", pt.Replies{containers: list, gpus: `{}`}, noPlugin},
		{"no GPU plugin, null", pt.Replies{containers: list, gpus: `null`}, noPlugin},
		{"no GPU path", pt.Replies{containers: list}, noPlugin},
		{"a lone container with quoted numbers", pt.Replies{containers: `{"containers":{"container":{"id":"c1","user":"alice","totalMemoryNeededMB":"2048","totalVCoresNeeded":"3"}}}`}, noPlugin},
		{"two GPUs", pt.Replies{containers: list, gpus: `{"totalGpuDevices":[{},{},{}],"assignedGpuDevices":[
			{"index":0,"minorNumber":2,"containerId":"c1"},{"index":1,"minorNumber":0,"containerId":"other"},{"index":2,"minorNumber":1,"containerId":"c1"}]}`},
			with(minor(2), minor(1))},
		{"a lone GPU, wrapped", pt.Replies{containers: list, gpus: `{"nmGpuResourceInfo":{"totalGpuDevices":{},"assignedGpuDevices":{"minorNumber":"1","containerId":"c1"}}}`},
			with(minor(1))},
		{"GPUs, none assigned", pt.Replies{containers: list, gpus: `{"totalGpuDevices":[{}]}`}, with()},
		{"no containers", pt.Replies{containers: `{"containers":null}`}, unlisted},
		{"no containers, empty", pt.Replies{containers: `{"containers":{}}`}, unlisted},
		{"negative amounts", pt.Replies{containers: `{"containers":{"container":[{"id":"c1","totalMemoryNeededMB":-1,"totalVCoresNeeded":-1}]}}`}, &platform.Facts{}},
	} {
		pt.Check(t, tc.name, pt.Answers(t, pt.Asking(nodeManager{pt.ServeTCP(t, tc.replies)}.list), pt.About("c1"))[0], tc.want)
	}

	subjects := pt.About("c1")
	pt.WantError(t, pt.Asking(nodeManager{pt.ServeTCP(t, pt.Replies{containers: list, gpus: "<html>"})}.list)(t.Context(), subjects), "yarn.io%2Fgpu")
	noPlugin.Progress = platform.Partial
	pt.Check(t, "with a broken GPU report", subjects[0].Answer, noPlugin)
}

func TestAContainerIsHeldBeforeItHasACgroup(t *testing.T) {
	const id = "container_1_0007_01_00000"
	n := nodeManager{pt.ServeTCP(t, pt.Replies{"/ws/v1/node/containers": `{"containers":{"container":[
		{"id":"` + id + `1","state":"DONE"}, {"id":"` + id + `2","state":"LOCALIZING","totalVCoresNeeded":2},
		{"id":"` + id + `3","state":"SCHEDULED","executionType":"OPPORTUNISTIC"}, {"id":"` + id + `4","state":"RUNNING"}]}}`})}
	subjects := pt.About(id + "1")
	unasked, err := n.list(t.Context(), subjects)
	pt.Must(t, err)
	pt.Check(t, "the one that is done", subjects[0].Answer.Standing, platform.Released)
	pt.Check(t, "unasked", unasked, []platform.Subject{{
		Identity: platform.Identity{Runtime: "yarn", ID: id + "2"},
		Answer:   &platform.Facts{Names: platform.Names{JobID: "application_1_0007"}, VCores: pt.Count(2), Standing: platform.Held},
	}})
}
