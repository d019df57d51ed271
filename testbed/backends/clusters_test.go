//go:build backends

package backends

import (
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// Each cluster has a host called a, in the partition default, with the same containers' ids. Both send through one gateway.
func TestTwoClustersStayApart(t *testing.T) {
	for _, route := range []string{"scrape", "otlp", "remote write"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			p := prometheus(harness.FreeAddr(t))
			opts := harness.Options{Args: []string{"--config=builtin:default", "--config=" + harness.Checkout("deploy/kubernetes/base/gateway-config.yaml")}}
			switch route {
			case "otlp":
				p.start(t, "otlp.yaml", nil, "--web.enable-otlp-receiver")
				opts.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + string(p) + "/api/v1/otlp"}
			case "remote write":
				p.start(t, "scrape.yaml", nil, "--web.enable-remote-write-receiver")
				documented := harness.Block(t, "docs/configuration.md", "yaml", "prometheus_remote_write:")
				opts.Args = append(opts.Args, "--config=yaml:"+strings.Replace(documented, "prometheus:9090", string(p), 1))
			}
			gateway := harness.Start(t, opts)
			if gateway.WaitReady(t); route == "scrape" {
				p.start(t, "scrape.yaml", []string{gateway.PrometheusAddr})
			}
			for i, cluster := range []string{"east", "west"} {
				host := nodes()[i]
				host.name = "a"
				host.start(t, "HEADROOM_CLUSTER="+cluster, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+gateway.HTTPAddr)
			}

			const cluster, cpu = "headroom_cluster_name", `{headroom_resource_type="cpu"}`
			p.expect(t, "partition:headroom_node_capacity:sum"+cpu, table{"east": 4, "west": 8}, cluster)
			p.expect(t, "partition:headroom_node_allocated:ratio"+cpu, table{"east": 3.0 / 4, "west": 3.0 / 8}, cluster)
			p.expect(t, "container_memory_working_set_bytes",
				table{"east web": gib, "east db": 3 * gib, "west web": 2 * gib, "west unlimited": 2 * gib}, cluster, "container_name")
		})
	}
}
