//go:build runtimes

package runtimes

import (
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// query is one that dashboards and alerts put to cAdvisor, with the number of answers above 0 that the load gives.
type query struct {
	name    string
	answers int
	expr    string
}

// compareQueries waits for five minutes of steady load, and puts each query to both servers at three moments.
func compareQueries(t *testing.T, ours, theirs prometheus, queries []query) {
	const (
		settling = 45 * time.Second // for the last container to reach both servers
		spacing  = 15 * time.Second
		lag      = 10 * time.Second // for the scrapes that are under way
	)
	first := time.Now().Add(settling + 5*time.Minute)
	moments := []time.Time{first, first.Add(spacing), first.Add(2 * spacing)}
	t.Log("waiting for steady load until", moments[2].Add(lag).Format(time.TimeOnly))
	time.Sleep(time.Until(moments[2].Add(lag)))
	for _, q := range queries {
		var worst float64
		var got, want amounts
		for _, at := range moments {
			got, want = ours.query(t, q.expr, at), theirs.query(t, q.expr, at)
			maps.DeleteFunc(got, isZero)
			maps.DeleteFunc(want, isZero)
			if len(want) != q.answers || !slices.Equal(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
				t.Errorf("%s should have %d answers:\nHeadroom %v\ncAdvisor %v", q.name, q.answers, got, want)
			}
			for labels, value := range want {
				worst = max(worst, math.Abs(got[labels]/value-1))
			}
		}
		t.Logf("%s differs by at most %.2f%%; at the last:\nHeadroom %v\ncAdvisor %v", q.name, 100*worst, got, want)
		if agree := worst <= 0.05; !agree {
			t.Errorf("%s differs by more than 5%%", q.name)
		}
	}
}

// isZero finds the answers that one side may give and the other leave out, such as that of a disk which was never used.
func isZero(_ string, value float64) bool { return value == 0 }

// steadily runs the load program on the host until the test ends.
func steadily(t *testing.T, flags string) {
	harness.Start(t, harness.Options{Binary: "/payload/load", Args: strings.Fields("-every 1s " + flags)})
}

func TestDockerQueries(t *testing.T) {
	startDocker(t)
	ours, theirs := watchHeadroom(t, ""), watchCadvisor(t, startCadvisor(t), "/metrics")
	sh(t, "docker tag $IMAGE localhost:5000/other:2")
	// The quota makes the kernel's share steady on a host whose speed is not.
	const inKernel = "dd if=/dev/zero of=/dev/null bs=4M"
	dockerRun(t, "--name web --cpus 0.2", "/payload/load -every 1s -frames 20 & exec "+inKernel)
	dockerRun(t, "--name db --cpus 0.1", "/payload/load -every 1s -frames 5 & exec "+inKernel)
	sh(t, "docker run -d --pull never --name idle --network none localhost:5000/other:2 sleep 9999")
	compareQueries(t, ours, theirs, []query{
		{"10, CPU in the kernel", 2, `100 * sum by (name) (rate(container_cpu_system_seconds_total{name!=""}[5m]))`},
		{"11, bytes sent", 2, `sum by (name) (rate(container_network_transmit_bytes_total{image!=""}[5m]))`},
		{"12, running containers", 2, `count by (image) (time() - container_last_seen{name!=""} < 60)`},
		{"quota over period", 2, `sum by (name) (container_spec_cpu_quota{name!=""} / container_spec_cpu_period)`},
		{"the host's size", 1, `sum by (instance) (machine_memory_bytes / machine_cpu_cores)`},
	})
}

// The kubelet reserves memory, as on most clusters, which puts a limit above the container that has none.
func TestKubernetesQueries(t *testing.T) {
	// By default its readings are 10 to 20 s apart, which alone is more than 5% of five minutes.
	startKubeletWithNetwork(t, kubeletConf+reservations, "--housekeeping-interval=3s")
	ours := watchHeadroom(t, "kubernetes: {kubelet: "+strings.ReplaceAll(kubeletEndpoint, "ROOT", "")+"}")
	theirs := watchCadvisor(t, strings.TrimPrefix(kubeletURL, "http://"), kubeletCadvisor)
	// Each container uses all of its quota, since the CPU time of any fixed work follows the host's speed. GOGC keeps its memory level.
	const load = "dd if=/dev/zero of=/dev/shm/$$ bs=1M count=16; while :; do :; done & export GOGC=25; exec /payload/load -every 1s "
	_, db := startNetworkedPod(t, "data", "db",
		podContainer{name: "store", script: load + "-frames 10 -disk /dev/vdb -writes 8 -reads 3", resources: "{limits: {cpu: 250m}}"})
	_, shop := startNetworkedPod(t, "prod", "shop",
		podContainer{name: "logs", script: load + "-frames 5 -disk /dev/vdc -writes 2", resources: "{limits: {cpu: 200m, memory: 64Mi}}"},
		podContainer{name: "app", script: burn, resources: "{limits: {cpu: 100m, memory: 128Mi}}"})
	steadily(t, "-frames 9 -unwanted 1 -link "+db)
	steadily(t, "-frames 15 -unwanted 5 -link "+shop)
	compareQueries(t, ours, theirs, []query{
		{"1, CPU by container", 3, `sum by (namespace, pod, container) (rate(container_cpu_usage_seconds_total{container!="", container!="POD", image!=""}[5m]))`},
		{"2, working set by pod", 2, `sum by (namespace, pod) (container_memory_working_set_bytes{container!="", container!="POD", image!=""})`},
		{"3, anonymous memory, cache and swap", 2,
			`sum by (namespace) (container_memory_rss{container!=""} + container_memory_cache{container!=""} + container_memory_swap{container!=""})`},
		{"4, the throttling alert", 3, `sum by (instance, namespace, pod, container) (increase(container_cpu_cfs_throttled_periods_total{container!=""}[5m]))
			/ sum by (instance, namespace, pod, container) (increase(container_cpu_cfs_periods_total{container!=""}[5m])) > 0.25`},
		{"5, memory against its limit", 2, `max by (namespace, pod, container) (container_memory_working_set_bytes{container!=""})
			/ max by (namespace, pod, container) (container_spec_memory_limit_bytes{container!=""} > 0)`},
		{"6, traffic by pod", 2,
			`sum by (namespace, pod) (rate(container_network_receive_bytes_total{pod!=""}[5m]) + rate(container_network_transmit_bytes_total{pod!=""}[5m]))`},
		{"7, share of packets dropped", 2, `sum by (namespace, pod, interface) (rate(container_network_receive_packets_dropped_total{pod!=""}[5m]))
			/ sum by (namespace, pod, interface) (rate(container_network_receive_packets_total{pod!=""}[5m]) > 0)`},
		{"8, bytes written", 2, `sum by (namespace, pod, device) (rate(container_fs_writes_bytes_total{container!="", device=~"/dev/.+"}[5m]))`},
		{"9, disk operations", 2, `sum by (namespace, pod) (rate(container_fs_reads_total{container!=""}[5m]) + rate(container_fs_writes_total{container!=""}[5m]))`},
		{"traffic of those with an image", 2, `sum by (pod, container, name) (rate(container_network_receive_bytes_total{image!=""}[5m]))`},
		{"limits of those with an image", 2, `sum by (container, name, image) (container_spec_memory_limit_bytes{image!=""})`},
		{"waiting for a CPU", 1, `sum by (container) (rate(container_pressure_cpu_waiting_seconds_total{container="app"}[5m]))`},
	})
}
