package lookup

import (
	"encoding/json"
	"testing"

	"github.com/otel-headroom/headroom/internal/measure"
)

func TestEngineKeepsOnlyListedLabels(t *testing.T) {
	a, b, c := hexID("a"), hexID("b"), hexID("c")
	socket := serveUnix(t, replies{
		"/containers/json": `[
			{"Id":"` + a + `","Names":["/proxy/alias","/web"],"Image":"bb:1","Labels":{"app":"shop","secret":"x","pool":"ssd","team":"root.a","":"y"}},
			{"Id":"` + b + `","Names":["/going"],"Image":"bb:2","Labels":null},
			{"Id":"` + hexID("d") + `","Names":["/stranger"]}]`,
		"/containers/" + a + "/json": `{"Config":{"Env":["PASSWORD=x"]},"HostConfig":{"MemoryReservation":33554432}}`,
	})
	rules := LabelRules{Include: []string{"absent", "app"}, Partition: "pool", Queue: "team"}
	check(t, "answers", answers(t, newEngine(socket, rules).ask, about(a, b, c)), []*facts{
		{Names: Names{Container: "web", Image: "bb:1", Partition: "ssd", Queue: "root.a", Labels: []Label{{"app", "shop"}}},
			granted: Limits{Memory: mib(32)}, gpus: holding()},
		{Names: Names{Container: "going", Image: "bb:2"}, progress: partial},
		nil,
	})
	check(t, "with no rules", answers(t, newEngine(socket, LabelRules{}).ask, about(a))[0].Names, Names{Container: "web", Image: "bb:1"})
}

func TestDockerGPUs(t *testing.T) {
	index := func(n int) gpuRef { return gpuRef{by: byIndex, number: n} }
	for config, want := range map[string]measure.Opt[[]gpuRef]{
		`{"Runtime":"runc"}`:   holding(),
		`{"Runtime":"nvidia"}`: {},
		`{"DeviceRequests":[{"Count":-1,"Capabilities":[["gpu"]]}]}`:                                      holding(gpuRef{by: allGPUs}),
		`{"Runtime":"nvidia","DeviceRequests":[{"Driver":"nvidia","Count":2}]}`:                           holding(index(0), index(1)),
		`{"DeviceRequests":[{"DeviceIDs":["3","GPU-x","0:1"],"Capabilities":[["compute","gpu"]]}]}`:       holding(index(3), gpuRef{id: "GPU-x"}, gpuRef{by: migByIndex, instance: 1}),
		`{"DeviceRequests":[{"Driver":"cdi","DeviceIDs":["nvidia.com/gpu=all","example.com/fpga=0"]}]}`:   holding(gpuRef{by: allGPUs}),
		`{"DeviceRequests":[{"Driver":"amd","Count":1,"Capabilities":[["gpu"]]}]}`:                        holding(),
		`{"Devices":[{"PathOnHost":"/dev/nvidia2"},{"PathOnHost":"/dev/nvidiactl"},{"PathOnHost":"/2"}]}`: holding(gpuRef{by: byMinor, number: 2}),
	} {
		var h hostConfig
		must(t, json.Unmarshal([]byte(config), &h))
		var f facts
		h.complete(&f)
		check(t, config, f.gpus, want)
	}
}
