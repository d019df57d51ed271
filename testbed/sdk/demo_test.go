package sdk

import (
	"bytes"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// sum adds up the samples of a metric, in Prometheus text, that have all the labels.
func sum(text, name string, labels ...string) (total float64) {
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, name+"{") && !slices.ContainsFunc(labels, func(l string) bool { return !strings.Contains(line, l) }) {
			v, _ := strconv.ParseFloat(strings.Fields(line[strings.LastIndex(line, "}")+1:])[0], 64)
			total += v
		}
	}
	return total
}

// wantExampleMetrics waits for the example's metrics at a collector's Prometheus address.
func wantExampleMetrics(t *testing.T, addr string) {
	t.Helper()
	var text string
	for _, name := range []string{
		"headroom_cluster_allocated", "headroom_cluster_used", "headroom_cluster_largest_free", "headroom_queue_allocated",
		"headroom_queue_used_capacity_ratio", "headroom_queue_absolute_used_capacity_ratio",
		"headroom_dispatcher_events_total", "headroom_dispatcher_busy_time_seconds_total", "headroom_dispatcher_worker_time_seconds_total",
		"headroom_dispatcher_utilization_ratio", "headroom_dispatcher_cpu_time_seconds_total", "headroom_dispatcher_cpu_utilization_max_ratio",
		"headroom_dispatcher_event_duration_seconds_count", "headroom_dispatcher_event_wait_seconds_count",
	} {
		harness.Eventually(t, name+" to be above 0", func() bool {
			text = harness.Get("http://" + addr + "/metrics")
			return sum(text, name) > 0
		})
	}
	if sum(text, "headroom_dispatcher_workers", `job="example-scheduler"`, `instance="`) != 1 {
		t.Errorf("the example has no instance, or not one worker:\n%s", text)
	}
	const gpus, gpuPartition = `headroom_resource_type="gpu"`, `headroom_partition="gpu"`
	for _, want := range []struct {
		value  float64
		name   string
		labels []string
	}{
		{8, "headroom_cluster_capacity", []string{gpus}},
		{64, "headroom_cluster_capacity", []string{gpuPartition, `headroom_resource_type="cpu"`}},
		{2, "headroom_queue_guaranteed", []string{gpus, `headroom_queue="root.prod.etl"`}}, // 8 × 60% × 50%, rounded down
		{6, "headroom_queue_limit", []string{gpus, `headroom_queue="root.research"`}},
	} {
		if got := sum(text, want.name, want.labels...); got != want.value {
			t.Errorf("%s%v = %v, want %v", want.name, want.labels, got, want.value)
		}
	}
}

// start runs a program until the test ends, or until stop, which returns what it printed.
func start(t *testing.T, program string, env ...string) (stop func() string) {
	var output bytes.Buffer
	cmd := exec.Command(program)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "OTEL_METRIC_EXPORT_INTERVAL=200"}, env...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &output, &output, harness.Patience
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	harness.Must(t, cmd.Start())
	stop = func() string {
		if cmd.ProcessState == nil {
			_ = cmd.Process.Signal(os.Interrupt) // Wait reports an earlier exit
			if err := cmd.Wait(); err != nil || t.Failed() {
				t.Errorf("%s ended with error %v, after printing:\n%s", program, err, &output)
			}
		}
		return output.String()
	}
	t.Cleanup(func() { stop() })
	return stop
}

func TestExampleThroughTheCollector(t *testing.T) {
	// A checkout of its own, with only what the demo needs.
	dir := t.TempDir()
	scheduler, demo := filepath.Join(dir, "bin/example-scheduler"), filepath.Join(dir, "examples/demo.sh")
	if out, err := exec.Command("go", "build", "-C", harness.Checkout("examples"), "-o", scheduler, "./scheduler").CombinedOutput(); err != nil {
		t.Fatalf("build the example: %v\n%s", err, out)
	}
	harness.Must(t, os.Mkdir(filepath.Dir(demo), 0o755))
	harness.Must(t, os.Symlink(harness.Checkout("examples/demo.sh"), demo))
	harness.Must(t, os.Symlink(harness.Binary(t), filepath.Join(dir, "bin/otelcol-headroom")))

	t.Run("demo", func(t *testing.T) {
		listeners := []string{"PROMETHEUS", "STATUS", "OTLP_GRPC", "OTLP_HTTP", "HEALTH"}
		var addrs, env, ports []string
		for i, name := range listeners {
			addrs = append(addrs, harness.FreeAddr(t))
			_, port, _ := net.SplitHostPort(addrs[i])
			env, ports = append(env, "HEADROOM_"+name+"_PORT="+port), append(ports, port)
		}
		stop := start(t, demo, env...)
		wantExampleMetrics(t, addrs[0])

		// Both programs hold the output open, so stop returns only when they have gone.
		output := stop()
		for _, want := range []string{"localhost:" + ports[0] + "/metrics", "localhost:" + ports[1], "handled ", "Shutdown complete"} {
			if !strings.Contains(output, want) {
				t.Errorf("the demo did not print %q:\n%s", want, output)
			}
		}
	})

	t.Run("grpc", func(t *testing.T) {
		collector := harness.Start(t, harness.Options{})
		collector.WaitReady(t)
		start(t, scheduler, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+collector.GRPCAddr)
		wantExampleMetrics(t, collector.PrometheusAddr)
	})
}
