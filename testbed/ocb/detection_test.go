//go:build ocb && detection

package ocb_test

import (
	"regexp"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestResourceDetection(t *testing.T) {
	host, addr := recording.MadeUp(t, 4), harness.FreeAddr(t)
	host.Write("etc/hostname", "node-1")
	harness.Start(t, harness.Options{
		Binary: build(t, harness.Block(t, page, "yaml", "dist:")+harness.Block(t, page, "yml", "gomod:")),
		Config: harness.Block(t, page, "yml", "detectors:"),
		Args:   []string{"--set=receivers.headroom.root_path=" + host.Root, "--set=exporters.prometheus_lite.endpoint=" + addr, "--set=service.telemetry.metrics.level=none"},
		Env:    []string{"OTEL_RESOURCE_ATTRIBUTES=rack=r1"},
	})
	detected := regexp.MustCompile(`headroom_node_capacity\{.*host_name="node-1".*os_type="linux".*rack="r1"`)
	harness.Eventually(t, "the detected attributes", func() bool { return detected.MatchString(harness.Get("http://" + addr + "/metrics")) })
}
