package host_test

import (
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestTheDocumentedProcessors(t *testing.T) {
	t.Parallel()
	host, sink := recording.MadeUp(t, 4), harness.NewSink(t)
	for n, name := range []string{"web", "sidecar"} {
		host.SetGroup("docker/"+recording.ID(n), 11, 1000)
		dir := "var/lib/docker/containers/" + recording.ID(n)
		host.Write(dir+"/hostconfig.json", "{}")
		host.Write(dir+"/config.v2.json", `{"Name": "/`+name+`", "Config": {"Image": "shop:1"}}`)
	}
	harness.Start(t, harness.Options{
		Args: []string{often, "--config=builtin:default", "--config=yaml:" + harness.Block(t, "docs/configuration.md", "yaml", "metric_conditions:")},
		Env:  []string{"HEADROOM_ROOT_PATH=" + host.Root, "OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL},
	})
	points := sink.Await(t, "the container that is kept", func(p metricstest.Points) bool { return p.Has("container.memory.working_set", "container.name", "web") })
	points.WantNone(t, "container.memory.usage")
	points.WantNone(t, "", "container.name", "sidecar")
	wantOnAll(t, points.Select("headroom.source.status"), "on_call", "platform")
	wantOnAll(t, points.Select("headroom.node.capacity"), "on_call", "")

	host.Remove("sys/fs/cgroup/docker/" + recording.ID(0))
	ofWeb := append(points.Select("", "container.name", "web"), sink.AwaitEnding(t, recording.ID(0))...)
	wantOnAll(t, ofWeb, "container.image.name", "")
	wantOnAll(t, ofWeb, "container.image.tags", `["1"]`)
}
