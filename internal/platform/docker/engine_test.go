package docker

import (
	"encoding/json"
	"testing"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

func TestEngineKeepsOnlyListedLabels(t *testing.T) {
	a, b, c, d := pt.HexID("a"), pt.HexID("b"), pt.HexID("c"), pt.HexID("d")
	socket := pt.ServeUnix(t, pt.Replies{
		"/containers/json": `[
			{"Id":"` + a + `","State":"running","Names":["/proxy/alias","/web"],"Image":"bb:1",
			 "Labels":{"app":"shop","secret":"x","pool":"ssd","team":"root.a","":"y"}},
			{"Id":"` + b + `","State":"running","Names":["/going"],"Image":"bb:2","Labels":null},
			{"Id":"` + c + `","State":"created","Names":["/coming"]},
			{"Id":"` + pt.HexID("e") + `","Names":["/stranger"]}]`,
		"/containers/" + a + "/json": `{"Config":{"Env":["PASSWORD=x"]},"HostConfig":{"MemoryReservation":33554432}}`,
	})
	e := engine{fetch.NewSocketAPI(socket), labelReader{rules: platform.LabelRules{Include: []string{"absent", "app"}, Partition: "pool", Queue: "team"}}}
	pt.Check(t, "names", pt.Answers(t, e.askNames, pt.About(a, b, c, d)), []*platform.Facts{
		{Names: platform.Names{Container: "web", Image: "bb:1", Partition: "ssd", Queue: "root.a", Labels: []platform.Label{{Key: "app", Value: "shop"}}}},
		{Names: platform.Names{Container: "going", Image: "bb:2"}},
		pt.Named("coming"),
		nil,
	})
	pt.Check(t, "grants", pt.Answers(t, e.askGrants, pt.About(a, b, c, d)), []*platform.Facts{
		{Granted: platform.Limits{Memory: pt.MiB(32)}, GPUs: pt.Holding(), Standing: platform.Held}, nil, {Standing: platform.Unconfirmed, Progress: platform.Imminent}, nil,
	})
	pt.Check(t, "with no rules", pt.Answers(t, engine{api: e.api}.askNames, pt.About(a))[0].Names, platform.Names{Container: "web", Image: "bb:1"})
}

func TestDockerGPUs(t *testing.T) {
	index := func(n int) platform.GPURef { return platform.GPURef{By: platform.ByIndex, Number: n} }
	for config, want := range map[string]measure.Opt[[]platform.GPURef]{
		`{"Runtime":"runc"}`:   pt.Holding(),
		`{"Runtime":"nvidia"}`: {},
		`{"DeviceRequests":[{"Count":-1,"Capabilities":[["gpu"]]}]}`:                                      pt.Holding(platform.GPURef{By: platform.AllGPUs}),
		`{"Runtime":"nvidia","DeviceRequests":[{"Driver":"nvidia","Count":2}]}`:                           pt.Holding(index(0), index(1)),
		`{"DeviceRequests":[{"DeviceIDs":["3","GPU-x","0:1"],"Capabilities":[["compute","gpu"]]}]}`:       pt.Holding(index(3), platform.GPURef{ID: "GPU-x"}, platform.GPURef{By: platform.MIGByIndex, Instance: 1}),
		`{"DeviceRequests":[{"Driver":"cdi","DeviceIDs":["nvidia.com/gpu=all","example.com/fpga=0"]}]}`:   pt.Holding(platform.GPURef{By: platform.AllGPUs}),
		`{"DeviceRequests":[{"Driver":"amd","Count":1,"Capabilities":[["gpu"]]}]}`:                        pt.Holding(),
		`{"Devices":[{"PathOnHost":"/dev/nvidia2"},{"PathOnHost":"/dev/nvidiactl"},{"PathOnHost":"/2"}]}`: pt.Holding(platform.GPURef{By: platform.ByMinor, Number: 2}),
	} {
		var h hostConfig
		pt.Must(t, json.Unmarshal([]byte(config), &h))
		var f platform.Facts
		h.complete(&f)
		pt.Check(t, config, f.GPUs, want)
	}
}

func TestOneBrokenFileCostsOneName(t *testing.T) {
	a, b := pt.HexID("a"), pt.HexID("b")
	host := pt.WriteTree(t, map[string]string{
		"data/containers/" + a + "/config.v2.json":  `[]`,
		"data/containers/" + b + "/config.v2.json":  `{"Name":"/web","Config":{"Image":"bb:1"}}`,
		"data/containers/" + b + "/hostconfig.json": `{}`,
	})
	subjects := pt.About(a, b)
	pt.WantError(t, dockerFiles{host: host, dataRoot: "/data"}.ask(t.Context(), subjects), a)
	pt.Check(t, "the other", subjects[1].Answer, &platform.Facts{Names: platform.Names{Container: "web", Image: "bb:1"}, GPUs: pt.Holding()})
}

func TestNamingOneOfAllGPUsAgainAddsNothing(t *testing.T) {
	var twice hostConfig
	pt.Must(t, json.Unmarshal([]byte(`{"Devices": [{"PathOnHost": "/dev/nvidia0"}], "DeviceRequests": [{"Driver": "nvidia", "Count": -1}]}`), &twice))
	pt.Check(t, "and one by name", twice.gpus(), []platform.GPURef{{By: platform.AllGPUs}})
}

func FuzzHostConfig(f *testing.F) {
	f.Add(`{"MemoryReservation":1,"Devices":[{"PathOnHost":"/dev/nvidia0"}],"DeviceRequests":[{"Driver":"nvidia","Count":2,"DeviceIDs":["0:1","all"]}]}`)
	f.Fuzz(func(t *testing.T, text string) {
		var config hostConfig
		var facts platform.Facts
		if json.Unmarshal([]byte(text), &config) == nil {
			config.complete(&facts)
			pt.WantSummable(t, &facts)
		}
	})
}
