//go:build browser

package browser_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const mib, gib = 1 << 20, 1 << 30

// startGateway starts a collector that measures nothing itself. rm is a ResourceManager's URL, or empty.
func startGateway(t *testing.T, rm string, args ...string) *harness.Collector {
	var yarn, receivers string
	if receivers = "otlp"; rm != "" {
		yarn, receivers = fmt.Sprintf("yarn: {endpoints: [%q], cluster: hadoop, collection_interval: 2s, initial_delay: 0s}", rm), "otlp, yarn"
	}
	c := harness.Start(t, harness.Options{Args: args, Config: fmt.Sprintf(`
receivers:
  otlp: {protocols: {http: {endpoint: "127.0.0.1:${env:HEADROOM_OTLP_HTTP_PORT}"}}}
  %s
exporters:
  status: {endpoint: "127.0.0.1:${env:HEADROOM_STATUS_PORT}"}
service:
  pipelines: {metrics: {receivers: [%s], exporters: [status]}, logs: {receivers: [otlp], exporters: [status]}}
  telemetry: {metrics: {level: none}}
`, yarn, receivers)})
	c.WaitReady(t)
	return c
}

// startExample runs the example scheduler until the test ends.
func startExample(t *testing.T, to *harness.Collector) {
	cmd := exec.CommandContext(t.Context(), harness.Checkout("bin/example-scheduler"))
	cmd.Env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + to.HTTPAddr, "OTEL_METRIC_EXPORT_INTERVAL=1000"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := cmd.Start(); err != nil {
		t.Fatalf("run `make example` first: %v", err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test has killed it
}

// container is a Docker container on a made-up host. A limit or grant of 0 is none.
type container struct {
	name                      string
	cpus, cpuLimit, throttled float64
	memory, memoryLimit       int
	gpus                      []string // the indexes of those it is granted
}

// host is a made-up host whose CPU counters move in real time.
type host struct {
	name, partition string
	cpus, memory    int
	containers      []container
	// A process on a GPU is in the container whose place in the list, from 1, is its PID.
	gpus []*gputest.GPU
	// root has its files, if the test has written them itself.
	root string
}

// write lays out the host's files, and returns its root.
func (h host) write(t *testing.T) string {
	root := recording.MadeUp(t, h.cpus)
	const systemCPUs, systemMemory = 0.5, 2 * gib
	free, busy := h.memory-systemMemory, systemCPUs
	// Counters are rewritten in place and at one length, as the receiver may hold them open.
	counters := map[string]func(seconds float64) string{}
	for i, c := range h.containers {
		id := h.containerID(i)
		group := "docker/" + id
		root.SetGroup(group, 0, c.memory)
		if c.cpuLimit > 0 {
			root.SetFile(group, "cpu.max", fmt.Sprintf("%.0f 100000\n", c.cpuLimit*1e5))
		}
		if c.memoryLimit > 0 {
			root.SetFile(group, "memory.max", fmt.Sprintln(c.memoryLimit))
		}
		if c.cpus > 0 {
			counters["sys/fs/cgroup/"+group+"/cpu.stat"] = func(s float64) string {
				return fmt.Sprintf("usage_usec %015.0f\nthrottled_usec %015.0f\n", s*c.cpus*1e6, s*c.throttled*1e6)
			}
		}
		if c.name != "" {
			name, _ := json.Marshal("/" + c.name)
			gpus, _ := json.Marshal(c.gpus)
			root.Write("var/lib/docker/containers/"+id+"/config.v2.json", fmt.Sprintf(`{"Name": %s}`, name))
			root.Write("var/lib/docker/containers/"+id+"/hostconfig.json", fmt.Sprintf(`{"DeviceRequests": [{"Driver": "nvidia", "DeviceIDs": %s}]}`, gpus))
		}
		if len(h.gpus) > 0 {
			root.Write(fmt.Sprintf("proc/%d/stat", i+1), fmt.Sprintf("%d (python) S%s 100 0\n", i+1, strings.Repeat(" 0", 18)))
			root.Write(fmt.Sprintf("proc/%d/cgroup", i+1), "0::/"+group+"\n")
		}
		free, busy = free-c.memory, busy+c.cpus
	}
	root.Write("proc/meminfo", fmt.Sprintf("MemTotal: %d kB\nMemFree: %d kB\nInactive(file): 0 kB\n", h.memory>>10, free>>10))
	counters["proc/stat"] = func(s float64) string {
		return fmt.Sprintf("cpu  %015.0f 0 0 0 0 0 0 0 0 0\nbtime 900000000\n", s*busy*100)
	}
	keepCounting(t, root.Root, counters)
	return root.Root
}

func (h host) containerID(i int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, h.name, i)))
}

func keepCounting(t *testing.T, root string, counters map[string]func(seconds float64) string) {
	files := map[string]*os.File{}
	for name := range counters {
		f, err := os.OpenFile(filepath.Join(root, name), os.O_WRONLY, 0)
		harness.Must(t, err)
		t.Cleanup(func() { f.Close() })
		files[name] = f
	}
	var counting sync.WaitGroup
	t.Cleanup(counting.Wait)
	counting.Go(func() {
		for began := time.Now(); t.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			for name, text := range counters {
				if _, err := files[name].WriteAt([]byte(text(time.Since(began).Seconds())), 0); err != nil {
					t.Error(err)
					return
				}
			}
		}
	})
}

// receiver returns the configuration of a headroom receiver that reads the host.
func (h host) receiver(t *testing.T, interval time.Duration) string {
	library := filepath.Join(t.TempDir(), "no-driver.so")
	if len(h.gpus) > 0 {
		library = gputest.Build(t, &gputest.Host{GPUs: h.gpus}).Library
	}
	if h.root == "" {
		h.root = h.write(t)
	}
	return fmt.Sprintf("receivers: {headroom: {collection_interval: %v, root_path: %q, host_name: %q, partition: %q, gpu: {library_path: %q}}}",
		interval, h.root, h.name, cmp.Or(h.partition, "default"), library)
}

// start runs the host's own collector, which sends to a gateway.
func (h host) start(t *testing.T, gateway *harness.Collector) *harness.Collector {
	return harness.Start(t, harness.Options{Config: fmt.Sprintf(`%s
exporters:
  otlp_http: {endpoint: "http://%s"}
service:
  pipelines: {metrics: {receivers: [headroom], exporters: [otlp_http]}}
  telemetry: {metrics: {level: none}}
`, h.receiver(t, 2*time.Second), gateway.HTTPAddr)})
}

// startAlone runs the built-in configuration on the host.
func (h host) startAlone(t *testing.T, interval time.Duration, args ...string) *harness.Collector {
	c := harness.Start(t, harness.Options{Args: append([]string{"--config=builtin:default", "--config=yaml:" + h.receiver(t, interval)}, args...)})
	c.WaitReady(t)
	return c
}

// busyGPU returns a card that one container keeps busy.
func busyGPU(n, pid int, percent uint32, memory uint64) *gputest.GPU {
	g := gputest.A100(n)
	g.Load, g.Processes = gputest.Steady(percent), []gputest.Process{{PID: pid, Memory: memory, Lists: gputest.Compute, Load: gputest.Steady(percent)}}
	g.Values[gputest.MemoryUsed], g.Values[gputest.Milliwatts], g.Values[gputest.Temperature] = memory, 60_000+3000*uint64(percent), 40+uint64(percent)/3
	return g
}

// threeHosts are two in the default partition, and one with four GPUs.
func threeHosts() []host {
	broken := gputest.A100(3)
	broken.Values[gputest.RowsFailed] = 1
	return []host{
		{name: "node-1", cpus: 16, memory: 64 * gib, containers: []container{
			{name: "checkout-api", cpus: 4, cpuLimit: 4, throttled: 0.6, memory: 3 * gib, memoryLimit: 4 * gib},
			{name: "postgres", cpus: 2.5, cpuLimit: 6, memory: 21 * gib, memoryLimit: 24 * gib},
			{name: "redis", cpus: 0.25, cpuLimit: 1, memory: 6 * gib, memoryLimit: 8 * gib},
		}},
		{name: "node-2", cpus: 16, memory: 64 * gib, containers: []container{
			{name: "nightly-etl", cpus: 7, cpuLimit: 8, throttled: 0.15, memory: 14 * gib, memoryLimit: 16 * gib},
			{name: "search-index", cpus: 1.5, cpuLimit: 2, memory: 4 * gib, memoryLimit: 32 * gib},
		}},
		{name: "gpu-1", partition: "gpu", cpus: 32, memory: 256 * gib, containers: []container{
			{name: "train-ranker", cpus: 12, cpuLimit: 16, memory: 96 * gib, memoryLimit: 128 * gib, gpus: []string{"0", "1"}},
			{name: "notebook", memory: 2 * gib, memoryLimit: 16 * gib, gpus: []string{"2"}},
		}, gpus: []*gputest.GPU{busyGPU(0, 1, 96, 70*gib), busyGPU(1, 1, 88, 68*gib), busyGPU(2, 2, 0, 5*gib), broken}},
	}
}
