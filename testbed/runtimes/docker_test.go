//go:build runtimes

package runtimes

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func TestDocker(t *testing.T) {
	writeFile(t, "/etc/docker/daemon.json", `{"iptables": false, "bridge": "none"}`)
	atEnd(t, "docker ps -aq | xargs -r docker rm -f; systemctl stop docker.socket docker containerd", "docker")
	sh(t, "systemctl start docker; docker import "+imageTar+" $IMAGE")

	// Root reads Docker's files; nobody, in the docker group, asks its socket.
	const labels = "labels: {include: [app], partition: pool, queue: team}\n"
	collectors := []*collector{
		onHost(t, labels),
		inContainer(t, labels+"docker: {socket: /hostfs/run/docker.sock}", "--user 65534:"+sh(t, "stat -c %g /run/docker.sock")),
	}
	run := func(flags, script string) string {
		return sh(t, `docker run -d --pull never --network none `+flags+` $IMAGE sh -c "`+script+`"`)
	}
	worker := run("--name worker --cpu-period 50000 --cpu-quota 75000 --memory 64m", "$IDLE")
	pinned := run("--name pinned --cpuset-cpus 0,2-3 --cpu-shares 1024 --memory-reservation 32m", "$IDLE")
	web := run("--name web --cpus 0.25 --cpu-shares 512 --memory 128m -l app=shop -l pool=ssd -l team=root.shop -l secret=x -e PASSWORD=x", "$BURN")

	named := func(name string) attrs {
		return attrs{"container.name": name, "container.image.name": image, byPartition: "default"}
	}
	want := state{
		containers: map[string]workload{
			web: {
				attrs{"container.name": "web", "container.image.name": image, byPartition: "ssd", "headroom.queue": "root.shop", "container.label.app": "shop"},
				amounts{"cpu": 0.25, "memory": 128 * mib}, amounts{"cpu": 0.25, "memory": 128 * mib},
			},
			worker: {named("worker"), amounts{"cpu": 1.5, "memory": 64 * mib}, amounts{"cpu": 1.5, "memory": 64 * mib}},
			pinned: {named("pinned"), amounts{"cpu": 3}, amounts{"memory": 32 * mib}},
		},
		allocated: amounts{"ssd cpu": 0.25, "ssd memory": 128 * mib, "default cpu": 1.5, "default memory": 96 * mib},
	}
	for _, c := range collectors {
		// The other unknown one is the collector's own container.
		c.expect(t, want).Want(t, 2, "headroom.node.containers", byPartition, "default", byType, "cpu", "headroom.allocation.state", "unknown")
	}

	from := time.Now()
	seconds := dockerCPUTime(t, web)
	to := time.Now()
	for _, c := range collectors {
		c.expectCPUTime(t, web, seconds, from, to)
		var percent, megabytes float64
		// docker stats has a window of its own, of one second, which a stalled guest can distort.
		until(t, "docker stats to agree on CPU", func() bool {
			_, err := fmt.Sscanf(sh(t, "docker stats --no-stream --format '{{.CPUPerc}} {{.MemUsage}}' web"), "%f%% %fMiB", &percent, &megabytes)
			harness.Must(t, err)
			got := c.fresh(t).One(t, "container.cpu.usage", byID, web).Value
			t.Logf("busy CPUs: docker stats says %.3f; the collector %s %.3f", percent/100, c.name, got)
			return math.Abs(got-percent/100) < 0.05 && math.Abs(got-0.25) < 0.05
		})
		c.expectWorkingSet(t, web, megabytes*mib)
	}

	restarted := time.Now()
	sh(t, "docker restart -t 0 web")
	for _, c := range collectors {
		if p := c.expect(t, want).One(t, "container.cpu.time", byID, web); p.Start.Before(restarted.Add(-10 * time.Second)) {
			t.Errorf("the collector %s starts the counter at %v, after a restart at %v", c.name, p.Start, restarted)
		}
		c.expectOneSeries(t, want)
	}

	sh(t, "docker update --cpu-quota 25000 worker; docker rm -f pinned")
	delete(want.containers, pinned)
	want.containers[worker].limits["cpu"], want.containers[worker].granted["cpu"] = 0.5, 0.5
	want.allocated["default cpu"], want.allocated["default memory"] = 0.5, 64*mib
	for _, c := range collectors {
		c.expect(t, want).WantNone(t, "", byID, pinned)
	}
}

func dockerCPUTime(t *testing.T, id string) float64 {
	client := http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", "/run/docker.sock")
	}}}
	resp, err := client.Get("http://localhost/containers/" + id + "/stats?stream=false&one-shot=true")
	harness.Must(t, err)
	defer resp.Body.Close()
	var stats struct {
		CPU struct {
			Usage struct {
				Nanoseconds float64 `json:"total_usage"`
			} `json:"cpu_usage"`
		} `json:"cpu_stats"`
	}
	harness.Must(t, json.NewDecoder(resp.Body).Decode(&stats))
	return stats.CPU.Usage.Nanoseconds / 1e9
}
