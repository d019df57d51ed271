//go:build backends

package backends

import (
	"fmt"
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const gib = 1 << 30

// container is a Docker container on a made-up host. A limit of 0 is none.
type container struct {
	name                  string
	cpuLimit, memoryLimit int // CPUs, GiB
	workingSet            int // GiB
	gpu                   *gputest.GPU
	gpuPercent            uint32
}

// node is a made-up host with 16 GiB of memory, of which 6 are in use.
type node struct {
	name, partition string
	cpus            int
	gpus            []*gputest.GPU
	containers      []container
}

// nodes returns two healthy hosts, and one whose memory is nearly all granted.
// Of its GPUs one is busy, one is granted and idle, one has failed, and one is free and divided.
func nodes() []node {
	busy, idle, broken, divided := gputest.H100(0), gputest.H100(1), gputest.A100(2), gputest.H100(3)
	broken.Values[gputest.RowsFailed] = 1
	divided.Slice(0, 7, 80)
	return []node{
		{"a", "default", 4, nil, []container{
			{name: "web", cpuLimit: 1, memoryLimit: 4, workingSet: 1},
			{name: "db", cpuLimit: 2, memoryLimit: 4, workingSet: 3},
		}},
		{"b", "default", 8, nil, []container{
			{name: "web", cpuLimit: 3, memoryLimit: 8, workingSet: 2},
			{name: "unlimited", workingSet: 2},
		}},
		{"c", "ml", 16, []*gputest.GPU{busy, idle, broken, divided}, []container{
			{name: "train", cpuLimit: 8, memoryLimit: 12, workingSet: 4, gpu: busy, gpuPercent: 75},
			{name: "notebook", cpuLimit: 4, memoryLimit: 3, workingSet: 1, gpu: idle},
		}},
	}
}

// start runs a collector on the made-up host, with the built-in configuration.
func (n node) start(t *testing.T, env ...string) (*recording.Host, *harness.Collector) {
	t.Helper()
	host := recording.MadeUp(t, n.cpus)
	host.Write("etc/hostname", n.name)
	host.Write("proc/vmstat", "oom_kill 0\n")
	for i, c := range n.containers {
		c.create(host, i+1) // the same ids on every host
	}
	args := []string{"--set=receivers.headroom.collection_interval=1s", "--set=receivers.headroom.owners.zero_for=3s"}
	if len(n.gpus) > 0 {
		args = append(args, "--set=receivers.headroom.gpu.library_path="+gputest.Build(t, &gputest.Host{GPUs: n.gpus}).Library)
	}
	env = append(env, "HEADROOM_ROOT_PATH="+host.Root, "HEADROOM_PARTITION="+n.partition)
	collector := harness.Start(t, harness.Options{Args: args, Env: env})
	collector.WaitReady(t)
	return host, collector
}

func (c container) create(host *recording.Host, n int) {
	id := recording.ID(n)
	group := "system.slice/docker-" + id + ".scope"
	host.SetGroup(group, 10, c.workingSet*gib)
	host.SetFile(group, "memory.events", "oom_kill 0\n")
	if c.cpuLimit > 0 {
		host.SetFile(group, "cpu.max", fmt.Sprintln(c.cpuLimit*100_000, 100_000))
		host.SetFile(group, "memory.max", fmt.Sprintln(c.memoryLimit*gib))
	}
	hostConfig := "{}"
	if c.gpu != nil {
		hostConfig = fmt.Sprintf(`{"DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": [%q]}]}`, c.gpu.UUID)
	}
	host.Write("var/lib/docker/containers/"+id+"/hostconfig.json", hostConfig)
	host.Write("var/lib/docker/containers/"+id+"/config.v2.json", fmt.Sprintf(`{"Name": "/%s"}`, c.name))
	if c.gpuPercent > 0 {
		pid, load := 1000+n, gputest.Steady(c.gpuPercent)
		host.Write(fmt.Sprintf("proc/%d/cgroup", pid), "0::/"+group+"\n")
		c.gpu.Load, c.gpu.Values[gputest.MemoryUsed] = load, 20*gib
		c.gpu.Processes = []gputest.Process{{PID: pid, Memory: 20 * gib, Lists: gputest.Compute, Load: load}}
	}
}

func sendTo(addr string) string { return "OTEL_EXPORTER_OTLP_ENDPOINT=http://" + addr }

func startGateway(t *testing.T, env ...string) *harness.Collector {
	t.Helper()
	config := harness.Checkout("deploy/kubernetes/base/gateway-config.yaml")
	gateway := harness.Start(t, harness.Options{Args: []string{"--config=builtin:default", "--config=" + config}, Env: env})
	gateway.WaitReady(t)
	return gateway
}

// startScheduler runs the example scheduler under a service name.
func startScheduler(t *testing.T, name string, to *harness.Collector) {
	t.Helper()
	harness.Start(t, harness.Options{
		Binary: harness.Checkout("bin/example-scheduler"),
		Env:    []string{sendTo(to.HTTPAddr), "OTEL_METRIC_EXPORT_INTERVAL=1000", "OTEL_SERVICE_NAME=" + name},
	})
}

// startSenders runs the three hosts, two example schedulers, a Slurm cluster and a Kubernetes one, all sending to a gateway.
func startSenders(t *testing.T, gateway *harness.Collector) (hosts []*recording.Host) {
	t.Helper()
	for i, n := range nodes() {
		host, _ := n.start(t, sendTo([]string{gateway.HTTPAddr, gateway.GRPCAddr}[i%2]), "OTEL_EXPORTER_OTLP_PROTOCOL="+[]string{"http/protobuf", "grpc"}[i%2])
		hosts = append(hosts, host)
	}
	startScheduler(t, "east", gateway)
	startScheduler(t, "west", gateway)
	harness.StartSlurmCluster(t, sendTo(gateway.HTTPAddr))
	harness.StartKubernetesCluster(t, sendTo(gateway.HTTPAddr))
	return hosts
}
