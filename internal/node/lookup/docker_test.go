package lookup

import (
	"encoding/json"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

func TestEngineKeepsOnlyListedLabels(t *testing.T) {
	a, b, c, d := hexID("a"), hexID("b"), hexID("c"), hexID("d")
	socket := serveUnix(t, replies{
		"/containers/json": `[
			{"Id":"` + a + `","State":"running","Names":["/proxy/alias","/web"],"Image":"bb:1",
			 "Labels":{"app":"shop","secret":"x","pool":"ssd","team":"root.a","":"y"}},
			{"Id":"` + b + `","State":"running","Names":["/going"],"Image":"bb:2","Labels":null},
			{"Id":"` + c + `","State":"created","Names":["/coming"]},
			{"Id":"` + hexID("e") + `","Names":["/stranger"]}]`,
		"/containers/" + a + "/json": `{"Config":{"Env":["PASSWORD=x"]},"HostConfig":{"MemoryReservation":33554432}}`,
	})
	e := newEngine(socket, LabelRules{Include: []string{"absent", "app"}, Partition: "pool", Queue: "team"})
	check(t, "names", answers(t, e.askNames, about(a, b, c, d)), []*facts{
		{Names: Names{Container: "web", Image: "bb:1", Partition: "ssd", Queue: "root.a", Labels: []Label{{"app", "shop"}}}},
		{Names: Names{Container: "going", Image: "bb:2"}},
		named("coming"),
		nil,
	})
	check(t, "grants", answers(t, e.askGrants, about(a, b, c, d)), []*facts{
		{granted: Limits{Memory: mib(32)}, gpus: holding()}, nil, {progress: imminent}, nil,
	})
	check(t, "with no rules", answers(t, newEngine(socket, LabelRules{}).askNames, about(a))[0].Names, Names{Container: "web", Image: "bb:1"})
}

func TestNameDoesNotWaitForAContainerThatTheEngineHasLocked(t *testing.T) {
	socket := serveUnix(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/containers/json" {
			<-r.Context().Done()
		}
		_, _ = io.WriteString(w, `[{"Id":"a","State":"running","Names":["/web"]}]`)
	}))
	r := New(Config{Root: t.TempDir(), DockerSocket: socket, NameTimeout: time.Hour})
	defer r.Close(t.Context())
	containers := dockerContainers("a")
	containers[0].Held = true
	for deadline := time.Now().Add(time.Minute); containers[0].Held && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		r.Describe(t.Context(), containers, nil)
	}
	check(t, "held", containers[0].Held, false)
	check(t, "name", containers[0].Names.Container, "web")
	check(t, "sources reported", len(r.Health()), 1)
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
