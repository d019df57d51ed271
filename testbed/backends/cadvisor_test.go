//go:build backends

package backends

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// TestCadvisorsNames scrapes a gateway, whose target has the labels that Kubernetes's service discovery would give it.
// Hosts a and b have the same containers, and b reports them with their paths and with bare image names.
func TestCadvisorsNames(t *testing.T) {
	gateway := harness.Start(t, harness.Options{Args: []string{
		"--config=builtin:default", "--config=" + harness.Checkout("deploy/kubernetes/base/gateway-config.yaml"), "--set=exporters.prometheus_lite.metric_expiration=4s",
	}})
	gateway.WaitReady(t)
	a := dockerHost(t, "a")
	report(t, a, gateway, "")
	report(t, dockerHost(t, "b"), gateway, "containers: {bare_image_name: true}, resource_attributes: {process.linux.cgroup: {enabled: true}}")
	report(t, kubernetesHost(t, "k"), gateway, "")
	sendAsAService(t, gateway)

	const target = "- targets: [localhost:9464]"
	labelled := "- {targets: [" + gateway.PrometheusAddr + "], labels: {cluster: eu, namespace: headroom, pod: gateway, container: collector}}"
	p := prometheus(harness.FreeAddr(t))
	p.startIn(t, stage(t, nil, target, labelled), "cadvisor-scrape.yaml")

	dir, kube := stage(t, nil, target, labelled), prometheus(harness.FreeAddr(t))
	edit := exec.Command("sh", "-ec", harness.Block(t, "docs/migration.md", "sh", "kubelet"))
	edit.Dir = dir
	harness.Must(t, edit.Run())
	kube.startIn(t, dir, "cadvisor-scrape.yaml")

	_ = t.Run("values", func(t *testing.T) { checkValues(t, p) }) &&
		t.Run("labels", func(t *testing.T) { checkLabels(t, p) }) &&
		t.Run("matching", func(t *testing.T) { checkMatching(t, p) }) &&
		t.Run("a service", func(t *testing.T) {
			sendAsAService(t, gateway) // on a slow machine, the first has expired
			p.expect(t, `{job="billing"}`, table{"container_cpu_time_seconds_total one gateway  ": 77}, "__name__", "instance", "pod", "id", "image")
		}) &&
		t.Run("kube-prometheus", func(t *testing.T) {
			kube.expect(t, `count by (__name__) ({__name__=~"up|machine_cpu_cores|container_memory_(cache|usage_bytes)", job="kubelet", metrics_path="/metrics/cadvisor", node="a"})`,
				table{"up": 1, "machine_cpu_cores": 1, "container_memory_cache": 1, "container_memory_usage_bytes": 2}, "__name__")
			kube.expect(t, `{job="cadvisor"}`, table{})
		}) &&
		t.Run("an end", func(t *testing.T) {
			a.Remove("sys/fs/cgroup/" + dockerGroup(web))
			p.expect(t, `count by (instance) ({name="web"}) > bool 0`, table{"b": 1}, "instance")
		})
}

// checkValues has the figures of setEveryFile, and wants one for every rule.
func checkValues(t *testing.T, p prometheus) {
	want := table{
		"container_cpu_usage_seconds_total" + "total": 10, "container_cpu_user_seconds_total": 7, "container_cpu_system_seconds_total": 3,
		"container_cpu_cfs_periods_total": 400, "container_cpu_cfs_throttled_periods_total": 150, "container_cpu_cfs_throttled_seconds_total": 5,
		"container_spec_cpu_quota": 150000, "container_spec_cpu_period": 100000, "container_spec_memory_limit_bytes": 1048576,
		"container_memory_usage_bytes": 900000, "container_memory_working_set_bytes": 800000, "container_memory_rss": 500000,
		"container_memory_cache": 300000, "container_memory_swap": 200000, "container_memory_max_usage_bytes": 950000,
		"container_oom_events_total": 6, "container_processes": 2,
		"container_network_receive_bytes_total" + "eth0": 51000, "container_network_receive_packets_total" + "eth0": 52,
		"container_network_receive_errors_total" + "eth0": 53, "container_network_receive_packets_dropped_total" + "eth0": 54,
		"container_network_transmit_bytes_total" + "eth0": 61000, "container_network_transmit_packets_total" + "eth0": 62,
		"container_network_transmit_errors_total" + "eth0": 63, "container_network_transmit_packets_dropped_total" + "eth0": 64,
		"container_fs_reads_bytes_total" + "/dev/sda": 71000, "container_fs_writes_bytes_total" + "/dev/sda": 72000,
		"container_fs_reads_total" + "/dev/sda": 73, "container_fs_writes_total" + "/dev/sda": 74,
		"container_pressure_cpu_waiting_seconds_total": 12, "container_pressure_cpu_stalled_seconds_total": 11,
		"container_pressure_memory_waiting_seconds_total": 22, "container_pressure_memory_stalled_seconds_total": 21,
		"container_pressure_io_waiting_seconds_total": 32, "container_pressure_io_stalled_seconds_total": 31,
		"machine_cpu_cores": 4, "machine_memory_bytes": 16 * gib, "up": 1,
	}
	names := []string{"container_memory_usage_bytes", "container_memory_working_set_bytes"}
	for _, r := range p.rules(t, "cadvisor-rules.yaml") {
		if r.Name != "container_last_seen" && r.Name != "container_spec_cpu_shares" { // these two follow
			names = append(names, r.Name)
		}
	}
	// The key is the name, and then the value of whichever of the three labels the series has.
	p.expect(t, `label_join({__name__=~"`+strings.Join(names, "|")+`", job="cadvisor", cluster="eu", instance="a", name=~"web|"},
		"key", "", "__name__", "cpu", "interface", "device")`, want, "key")
	p.expect(t, `count by (image) (time() - container_last_seen{name!="", instance="a"} < 10)`, table{"registry:5000/shop:1.2": 1, "unknown": 1}, "image")
	p.expect(t, `container_spec_cpu_shares`, table{"app": 1536, "job": 2}, "container")
}

func checkLabels(t *testing.T, p prometheus) {
	const pod = "/kubepods/pod" + podUID
	p.expect(t, `container_memory_working_set_bytes{job="cadvisor", pod!="batch"}`, table{
		"a /docker/" + web + " web registry:5000/shop:1.2   ":            800000,
		"a /docker/" + plain + " " + plain + " unknown   ":               4096,
		"b /" + dockerGroup(web) + " web registry:5000/shop:1.2   ":      800000,
		"b /" + dockerGroup(plain) + " " + plain + " unknown   ":         4096,
		"k " + pod + "/" + app + " " + app + " unknown prod shop app":    800000,
		"k " + pod + "/" + sandbox + " " + sandbox + " pause prod shop ": 4096,
		"k " + pod + "/pod" + podUID + "  remainder prod shop ":          gib,
	}, "instance", "id", "name", "image", "namespace", "pod", "container")
	p.expect(t, `count(container_memory_working_set_bytes)`, table{"": 8})
	p.expect(t, `container_network_receive_bytes_total{image!="", pod!=""}`, table{"shop  eth0": 51000}, "pod", "container", "interface")
	p.expect(t, `{__tmp_container!=""}`, table{})
}

// checkMatching has operations between series that were scraped and series that rules made, which need the very same labels.
func checkMatching(t *testing.T, p prometheus) {
	by := []string{"instance", "image", "container"}
	limited := func(value float64) table {
		return table{"a registry:5000/shop:1.2 ": value, "b registry:5000/shop:1.2 ": value, "k unknown app": value}
	}
	p.expect(t, `container_memory_rss + container_memory_cache + container_memory_swap`, limited(1000000), by...)
	p.expect(t, `container_memory_working_set_bytes / (container_spec_memory_limit_bytes > 0)`, limited(800000.0/1048576), by...)
	p.expect(t, `container_spec_cpu_quota / container_spec_cpu_period`, limited(1.5), by...)
	p.expect(t, `container_cpu_cfs_throttled_periods_total / container_cpu_cfs_periods_total`, limited(0.375), by...)
	p.expect(t, `count(container_spec_memory_limit_bytes == 0)`, table{"": 5})
	p.expect(t, `container_fs_reads_total + container_fs_writes_total`, limited(73+74), by...)
	p.expect(t, `sum(container_network_receive_bytes_total + container_network_transmit_bytes_total)`, table{"": 3 * (51000 + 61000)})
}
