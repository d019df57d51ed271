package host_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// burner is a Docker container in a real cgroup, whose quota is its grant and whose queue is its name.
type burner struct {
	queue, script string
	quota         float64

	id, group  string
	stop       func()
	began      time.Time
	ran, spent float64 // seconds, by the clock and by the kernel's counter
}

func (b *burner) start(t *testing.T, cg *harness.Cgroups, root string) {
	b.id = harness.NewID()
	b.group = "docker/" + b.id
	dir := filepath.Join(root, "var/lib/docker/containers", b.id)
	harness.Must(t, os.MkdirAll(dir, 0o755))
	harness.Must(t, os.WriteFile(dir+"/hostconfig.json", []byte("{}"), 0o644))
	harness.Must(t, os.WriteFile(dir+"/config.v2.json", fmt.Appendf(nil, `{"Name": "/%s", "Config": {"Labels": {"team": %[1]q}}}`, b.queue), 0o644))
	b.began = time.Now()
	cg.Make(b.group)
	cg.SetQuota(b.group, b.quota, 20*time.Millisecond)
	_, b.stop = cg.Run(b.group, b.script)
}

func (b *burner) end(t *testing.T, cg *harness.Cgroups) {
	b.stop()
	b.ran = time.Since(b.began).Seconds()
	var err error
	b.spent, err = cg.CPUTime(b.group)
	harness.Must(t, err)
}

func TestOwnersAndEndingsAgreeWithTheKernel(t *testing.T) {
	const busy = "while :; do :; done"
	cg := harness.NewCgroups(t)
	cg.Make("docker")
	root := cg.Root()
	old, lingers := &burner{queue: "old", script: busy, quota: 0.15}, &burner{queue: "lingers", script: busy, quota: 0.2}
	removed, idle := &burner{queue: "removed", script: busy, quota: 0.1}, &burner{queue: "idle", script: "exec sleep 600", quota: 0.75}
	old.start(t, cg, root)
	time.Sleep(2 * time.Second)

	_, sink := harness.Scrape(t, "headroom", "collection_interval: 500ms\ninitial_delay: 0s\nlabels: {queue: team}\nowners: {zero_for: 1s}\nroot_path: "+root, harness.Options{Endings: true})
	first := sink.Next(t).One(t, "container.cpu.time")
	time.Sleep(200 * time.Millisecond)
	for _, b := range []*burner{lingers, removed, idle} {
		b.start(t, cg, root)
	}
	time.Sleep(4 * time.Second)
	for _, b := range []*burner{old, lingers, removed, idle} {
		if b.end(t, cg); b == removed {
			cg.Remove(b.group)
		}
	}
	// On a loaded machine an interval can be longer than was asked for.
	interval, last := 0.0, first.Time
	totals := sink.Await(t, "every ending", func(p metricstest.Points) bool {
		at := p.One(t, "headroom.node.capacity", "headroom.resource.type", "cpu").Time
		interval, last = max(interval, at.Sub(last).Seconds()), at
		return !p.Has("container.cpu.time") && at.After(idle.began.Add(time.Duration(idle.ran+2)*time.Second))
	})
	interval += 0.04 // a quota is spent in bursts, one in each period of 20 ms

	for _, b := range []*burner{old, lingers, removed, idle} {
		end, owner := sink.AwaitEnding(t, b.id), totals.Select("", "headroom.queue", b.queue, "headroom.resource.type", "cpu")
		watched, spentWatched, short := b.ran, b.spent, 1e-4
		if b == old {
			watched, spentWatched = b.ran-first.Time.Sub(b.began).Seconds(), b.spent-first.Value
		}
		if end.One(t, "headroom.end.final").Value == 0 {
			short = b.quota * interval
		}
		t.Logf("%s ran %.3f s and spent %.4f, %.4f of it watched. Its ending says %.3f s and %.4f, and its owner %.4f of %.4f, with a tolerance of %.3f s",
			b.queue, b.ran, b.spent, spentWatched, end.One(t, "headroom.end.duration").Value, end.One(t, "headroom.end.cpu.time").Value,
			owner.One(t, "headroom.owner.used.time").Value, owner.One(t, "headroom.owner.allocated.time").Value, interval)
		end.WantNear(t, b.ran, interval, "headroom.end.duration", "container.name", b.queue)
		end.WantNear(t, watched, interval, "headroom.end.watched")
		end.WantNear(t, b.spent, short, "headroom.end.cpu.time")
		end.Want(t, b.quota, "headroom.end.cpu.allocated")
		end.WantNear(t, min(spentWatched/(b.quota*watched), 1), interval/watched+0.02, "headroom.end.cpu.efficiency")
		owner.WantNear(t, spentWatched, short, "headroom.owner.used.time", "headroom.allocation.state", "known")
		owner.WantNear(t, b.quota*watched, b.quota*interval, "headroom.owner.allocated.time")
	}
	sink.AwaitEnding(t, lingers.id).Want(t, 1, "headroom.end.final")
	cg.Remove(lingers.group)
	sink.Fresh(t)
	if got := sink.Endings().Select("headroom.container.end").Sum(); got != 4 {
		t.Errorf("4 containers had %v endings", got)
	}
}

// endingHost is a made-up host with two containers, and the options that have the built-in configuration read it quickly.
func endingHost(t *testing.T, env ...string) (end func(n int), opts harness.Options) {
	h := recording.MadeUp(t, 4)
	h.SetGroup("docker/"+recording.ID(1), 11, 0)
	h.SetGroup("docker/"+recording.ID(2), 22, 0)
	return func(n int) { h.Rename("sys/fs/cgroup/docker/"+recording.ID(n), fmt.Sprint("ended", n)) }, harness.Options{
		Env: append(env, "HEADROOM_ROOT_PATH="+h.Root), Args: []string{"--set=receivers.headroom={collection_interval: 100ms, initial_delay: 0s}"},
	}
}

func TestEndingsPassThroughAGatewayAndAReloadInventsNone(t *testing.T) {
	t.Parallel()
	sink := harness.NewSink(t)
	gateway := harness.Start(t, harness.Options{
		Args: []string{"--set=service.pipelines.metrics.receivers=[otlp]"}, Env: []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL},
	})
	gateway.WaitReady(t)
	end, opts := endingHost(t, "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+gateway.GRPCAddr, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc")
	node := harness.Start(t, opts)
	sink.Next(t)
	node.Signal(syscall.SIGHUP)
	harness.Eventually(t, "the reload", func() bool { return strings.Count(node.Log(), "Reading cgroups") == 2 })

	// An application's own logs go no further.
	resp, err := http.Post("http://"+gateway.HTTPAddr+"/v1/logs", "application/json",
		strings.NewReader(`{"resourceLogs": [{"scopeLogs": [{"logRecords": [{"eventName": "login", "body": {"stringValue": "private"}}]}]}]}`))
	harness.Must(t, err)
	resp.Body.Close()
	end(1)
	sink.AwaitEnding(t, recording.ID(1)).Want(t, 11, "headroom.end.cpu.time")
	node.Stop(t)
	gateway.Stop(t)
	if got := sink.Endings(); got.Has("login") || got.Select("headroom.container.end").Sum() != 1 || strings.Contains(gateway.Log(), "Reading cgroups") {
		t.Errorf("want one ending, and a gateway that reads no host. Got:\n%s", got)
	}
}

func TestABackendThatTakesNoLogsCostsTheMetricsNothing(t *testing.T) {
	for _, fault := range []string{"404", "hangs", "grpc"} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			var metrics, logs atomic.Int32
			backend := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/v1/metrics" {
					metrics.Add(1)
				} else if logs.Add(1); fault == "hangs" {
					<-t.Context().Done()
				} else {
					http.NotFound(w, r)
				}
			}))
			t.Cleanup(backend.Close)
			env := []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + backend.URL}
			if fault == "grpc" {
				relay := harness.Start(t, harness.Options{Env: env, Args: []string{"--set=service.pipelines={metrics: {receivers: [otlp]}, logs: {receivers: []}}"}})
				relay.WaitReady(t)
				env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + relay.GRPCAddr, "OTEL_EXPORTER_OTLP_PROTOCOL=grpc"}
			}
			end, opts := endingHost(t, env...)
			node := harness.Start(t, opts)
			for n := range 3 {
				if n > 0 {
					end(n)
				}
				before := metrics.Load()
				harness.Eventually(t, "more metrics", func() bool { return metrics.Load() > before+8 && (fault == "grpc" || int(logs.Load()) >= n) })
			}
			if log := node.Log(); fault != "hangs" && (strings.Count(log, "takes no logs") != 1 || strings.Contains(log, "\terror\t")) {
				t.Error("want it said once, and no error")
			}
		})
	}
}
