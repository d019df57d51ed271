//go:build runtimes

package runtimes

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func startDocker(t *testing.T) {
	writeFile(t, "/etc/docker/daemon.json", `{"iptables": false, "bip": "198.51.100.1/24"}`)
	atEnd(t, "docker ps -aq | xargs -r docker rm -f; systemctl stop docker.socket docker containerd", "docker")
	sh(t, "systemctl start docker; docker import "+imageTar+" $IMAGE")
}

// dockerRun starts a container that can run /payload/load, and returns its id.
func dockerRun(t *testing.T, flags, script string) string {
	t.Helper()
	return sh(t, `docker run -d --pull never -v /payload:/payload:ro `+flags+` $IMAGE sh -c "`+script+`"`)
}

func TestDocker(t *testing.T) {
	startDocker(t)

	// Root reads Docker's files; nobody, in the docker group, asks its socket.
	const labels = "labels: {include: [app], partition: pool, queue: team}\n"
	collectors := []*collector{
		onHost(t, labels),
		inContainer(t, labels+"docker: {socket: /hostfs/run/docker.sock}", "--user 65534:"+sh(t, "stat -c %g /run/docker.sock")),
	}
	run := func(flags, script string) string { return dockerRun(t, "--network none "+flags, script) }
	worker := run("--name worker --cpu-period 50000 --cpu-quota 75000 --memory 64m", "$IDLE")
	pinned := run("--name pinned --cpuset-cpus 0,2-3 --cpu-shares 1024 --memory-reservation 32m", "$IDLE")
	web := run("--name web --cpus 0.25 --cpu-shares 512 --memory 128m -l app=shop -l pool=ssd -l team=root.shop -l secret=x -e PASSWORD=x", "$BURN")

	named := func(name string) attrs {
		return attrs{"container.name": name, "container.image.name": image, byTags: imageTags, byPartition: "default"}
	}
	want := state{
		containers: map[string]workload{
			web: {
				attrs{"container.name": "web", "container.image.name": image, byTags: imageTags, byPartition: "ssd", "headroom.queue": "root.shop", "container.label.app": "shop"},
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

	// The percentage that docker stats prints is over the guest's clock ticks, which a busy host makes it miss.
	// So its CPU figures are taken from the samples that it reads, and their own times.
	first := dockerStats(t, web)
	var megabytes float64
	_, err := fmt.Sscanf(sh(t, "docker stats --no-stream --format '{{.MemUsage}}' web"), "%fMiB", &megabytes)
	harness.Must(t, err)
	for _, c := range collectors {
		c.expectCPUTime(t, web, first.seconds, first.asked, first.answered)
		c.expectWorkingSet(t, web, megabytes*mib)
	}
	last := dockerStats(t, web)
	for _, c := range collectors {
		c.expectCPUUsage(t, web, (last.seconds-first.seconds)/last.read.Sub(first.read).Seconds(), first.read, last.read)
	}

	restarted := time.Now()
	sh(t, "docker restart -t 0 web")
	for _, c := range collectors {
		if p := c.expect(t, want).One(t, "container.cpu.time", byID, web); p.Start.Before(restarted.Add(-10 * time.Second)) {
			t.Errorf("the collector %s starts the counter at %v, after a restart at %v", c.name, p.Start, restarted)
		}
		c.expectOneSeries(t, want)
		// While it restarts, the container counts once or not at all.
		for _, batch := range c.batches {
			if sums := batch.Select("headroom.node.allocated", byType, "cpu"); len(sums) > 0 && sums[0].Time.After(restarted) && sums.Sum() != 1.5 && sums.Sum() != 1.75 {
				t.Errorf("during the restart, the collector %s reported:\n%s", c.name, sums)
			}
		}
	}

	sh(t, "docker update --cpu-quota 25000 worker; docker rm -f pinned")
	delete(want.containers, pinned)
	want.containers[worker].limits["cpu"], want.containers[worker].granted["cpu"] = 0.5, 0.5
	want.allocated["default cpu"], want.allocated["default memory"] = 0.5, 64*mib
	for _, c := range collectors {
		c.expect(t, want).WantNone(t, "", byID, pinned)
	}

	// Docker removes this one's cgroup as soon as the kernel has killed it.
	greedy := run("--name greedy --memory 32m --memory-swap 32m", "sleep 20; exec dd if=/dev/zero of=/dev/null bs=100M count=1")
	if got := sh(t, "docker wait greedy"); got != "137" {
		t.Fatalf("the container exited with %s, and was not killed", got)
	}
	for _, c := range collectors {
		end := c.sink.AwaitEnding(t, greedy)
		t.Logf("the collector %s gives the ending:\n%s", c.name, end.Brief())
		kills := end.One(t, "headroom.end.oom_kills", "container.name", "greedy").Value
		if kills == 0 && (!onV1() || !end.Has("headroom.end.oom_suspected")) {
			t.Error("it does not tell of the kill")
		}
		c.sink.AwaitEnding(t, pinned).Want(t, 0, "headroom.end.oom_kills")
	}
}

type dockerSample struct {
	seconds               float64
	asked, read, answered time.Time
	networks              map[string]amounts // by interface, and then by a key such as rx_bytes
	diskBytes             amounts            // by "MAJ:MIN read" or "MAJ:MIN write"
}

func dockerStats(t *testing.T, id string) dockerSample {
	asked := time.Now()
	client := http.Client{Transport: &http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", "/run/docker.sock")
	}}}
	resp, err := client.Get("http://localhost/containers/" + id + "/stats?stream=false&one-shot=true")
	harness.Must(t, err)
	defer resp.Body.Close()
	var stats struct {
		Read time.Time
		CPU  struct {
			Usage struct {
				Nanoseconds float64 `json:"total_usage"`
			} `json:"cpu_usage"`
		} `json:"cpu_stats"`
		Networks map[string]amounts
		Blkio    struct {
			Bytes []struct {
				Major, Minor int
				Op           string
				Value        float64
			} `json:"io_service_bytes_recursive"`
		} `json:"blkio_stats"`
	}
	harness.Must(t, json.NewDecoder(resp.Body).Decode(&stats))
	diskBytes := amounts{}
	for _, b := range stats.Blkio.Bytes {
		diskBytes[fmt.Sprintf("%d:%d %s", b.Major, b.Minor, strings.ToLower(b.Op))] = b.Value
	}
	return dockerSample{stats.CPU.Usage.Nanoseconds / 1e9, asked, stats.Read, time.Now(), stats.Networks, diskBytes}
}
