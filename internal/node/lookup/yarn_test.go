package lookup

import "testing"

func TestNodeManager(t *testing.T) {
	const containers, gpus = "/ws/v1/node/containers", "/ws/v1/node/resources/yarn.io%2Fgpu"
	const one = `{"id":"c1","user":"alice","totalMemoryNeededMB":2048,"totalVCoresNeeded":3}`
	const list = `{"containers":{"container":[` + one + `,{"id":"other"}]}}`
	minor := func(n int) gpuRef { return gpuRef{by: byMinor, number: n} }
	with := func(held ...gpuRef) *facts {
		return &facts{Names: Names{User: "alice"}, granted: Limits{Memory: mib(2048)}, vcores: count(3), gpus: holding(held...)}
	}
	noPlugin := &facts{Names: Names{User: "alice"}, granted: Limits{Memory: mib(2048)}, vcores: count(3)}
	for _, tc := range []struct {
		name string
		replies
		want *facts
	}{
		{"no GPU plugin", replies{containers: list, gpus: `{}`}, noPlugin},
		{"no GPU plugin, null", replies{containers: list, gpus: `null`}, noPlugin},
		{"no GPU path", replies{containers: list}, noPlugin},
		{"a lone container with quoted numbers", replies{containers: `{"containers":{"container":{"id":"c1","user":"alice","totalMemoryNeededMB":"2048","totalVCoresNeeded":"3"}}}`}, noPlugin},
		{"two GPUs", replies{containers: list, gpus: `{"totalGpuDevices":[{},{},{}],"assignedGpuDevices":[
			{"index":0,"minorNumber":2,"containerId":"c1"},{"index":1,"minorNumber":0,"containerId":"other"},{"index":2,"minorNumber":1,"containerId":"c1"}]}`},
			with(minor(2), minor(1))},
		{"a lone GPU, wrapped", replies{containers: list, gpus: `{"nmGpuResourceInfo":{"totalGpuDevices":{},"assignedGpuDevices":{"minorNumber":"1","containerId":"c1"}}}`},
			with(minor(1))},
		{"GPUs, none assigned", replies{containers: list, gpus: `{"totalGpuDevices":[{}]}`}, with()},
		{"no containers", replies{containers: `{"containers":null}`}, nil},
		{"no containers, empty", replies{containers: `{"containers":{}}`}, nil},
		{"negative amounts", replies{containers: `{"containers":{"container":[{"id":"c1","totalMemoryNeededMB":-1,"totalVCoresNeeded":-1}]}}`}, &facts{}},
	} {
		check(t, tc.name, answers(t, nodeManager{serveTCP(t, tc.replies)}.ask, about("c1"))[0], tc.want)
	}

	subjects := about("c1")
	wantError(t, nodeManager{serveTCP(t, replies{containers: list, gpus: "<html>"})}.ask(t.Context(), subjects), "yarn.io%2Fgpu")
	noPlugin.progress = partial
	check(t, "with a broken GPU report", subjects[0].answer, noPlugin)
}
