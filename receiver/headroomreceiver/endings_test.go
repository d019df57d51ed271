package headroomreceiver

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/platformtest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

const ended = "headroom.container.end"

// pipelines runs the receiver as the collector does. It must be used under testing/synctest.
type pipelines struct {
	t       *testing.T
	metrics consumertest.MetricsSink
	endings consumertest.LogsSink
	log     *observer.ObservedLogs
	stop    func()
}

// startPipelines returns once the first scrape is done. logs, if not nil, takes the endings.
func startPipelines(t *testing.T, root, settings string, withMetrics bool, logs consumer.Logs) *pipelines {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	p, factory, set := &pipelines{t: t}, NewFactory(), receivertest.NewNopSettings(metadata.Type)
	cfg, err := loadConfig("initial_delay: 0s\n" + settings)
	must(err)
	cfg.RootPath, cfg.GPU.LibraryPath = root, noGPULibrary
	core, log := observer.New(zap.InfoLevel)
	if set.Logger, p.log = zap.New(core), log; logs == nil {
		logs = &p.endings
	}
	forLogs, err := factory.CreateLogs(t.Context(), set, cfg, logs)
	must(err)
	members := []component.Component{forLogs}
	if withMetrics {
		forMetrics, err := factory.CreateMetrics(t.Context(), set, cfg, &p.metrics)
		must(err)
		members = append(members, forMetrics)
	}
	for _, m := range members {
		must(m.Start(t.Context(), componenttest.NewNopHost()))
	}
	p.stop = func() {
		for _, m := range members {
			must(m.Shutdown(context.Background()))
		}
	}
	t.Cleanup(p.stop)
	time.Sleep(time.Second) // so that changes fall between scrapes
	return p
}

// next waits for a scrape, and returns the endings since the last call.
func (p *pipelines) next() (points metricstest.Points) {
	time.Sleep(tick)
	synctest.Wait()
	for _, logs := range p.endings.AllLogs() {
		points = append(points, metricstest.FlattenLogs(logs)...)
	}
	p.endings.Reset()
	points.WantSound(p.t)
	return points
}

func (p *pipelines) lastMetrics() metricstest.Points {
	all := p.metrics.AllMetrics()
	return metricstest.Flatten(all[len(all)-1])
}

func wantEnding(t *testing.T, got metricstest.Points, want string) {
	t.Helper()
	if text := strings.TrimSpace(strings.ReplaceAll(got.Brief(), "headroom.end.", "")); text != strings.Join(strings.Fields(ended+"=1 "+want), " ") {
		t.Errorf("got  %s\nwant %s", text, want)
	}
}

func TestAnEndingTellsOfTheWholeLife(t *testing.T) {
	for _, withMetrics := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			h := recording.MadeUp(t, 8)
			h.SetFile("docker", "cgroup.events", "populated 1\n")
			p := startPipelines(t, h.Root, byTeam, withMetrics, nil)
			j := job{n: 1, team: "a", cpus: 4, bytes: 1000}.start(h, 15, 400)
			h.SetFile(j.group(), "memory.events", "oom_kill 0\n")
			p.next()
			h.SetGroup(j.group(), 20, 100)
			h.SetFile(j.group(), "memory.peak", "900\n")
			p.next().WantNone(t, "")
			j.remove(h)
			end := p.next()
			wantEnding(t, end, `duration=20 watched=20 final=0 cpu.time=20 memory.peak=900 memory.working_set_peak=400 memory.limit=1000 oom_kills=0
				cpu.allocated=4 cpu.allocated_time=80 cpu.used_time=20 cpu.efficiency=0.25
				vcore.allocated=4 vcore.allocated_time=80 vcore.used_time=20 vcore.efficiency=0.25
				memory.allocated=1000 memory.allocated_time=20000 memory.used_time=5000 memory.efficiency=0.4`)
			if e := end.One(t, ended, byID, j.id(), "container.name", "c1", byQueue, "a"); time.Since(e.Time) != time.Second || e.Time.Sub(e.Start) != tick {
				t.Errorf("it was seen at %v and missed at %v", e.Start, e.Time)
			}
			if p.next().WantNone(t, ""); len(p.log.FilterMessage("Reading cgroups").All()) != 1 {
				t.Error("the host is not read by one sampler")
			}
		})
	}
}

func TestWhatIsUnknownOfAnEndingIsLeftOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		j := job{n: 1}.start(h, 500, 70)
		p := startPipelines(t, h.Root, "", true, nil)
		h.SetGroup(j.group(), 503, 30)
		p.next()
		h.SetFile(j.group(), "cpu.stat", "broken\n")
		p.next()
		j.remove(h)
		wantEnding(t, p.next(), "duration=20 watched=20 final=0 cpu.time=503 memory.peak=70 memory.working_set_peak=70")
	})
}

func TestAnEmptyGroupEndsOnceAndFinally(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		j := job{n: 1, team: "a", cpus: 1}.start(h, 100, 1)
		p := startPipelines(t, h.Root, byTeam, true, nil)
		run := func(seconds float64, populated int) metricstest.Points {
			h.SetGroup(j.group(), seconds, 1)
			h.SetFile(j.group(), "cgroup.events", fmt.Sprintln("populated", populated))
			return p.next()
		}
		end := run(104, 0)
		end.Want(t, 1, "headroom.end.final")
		end.Want(t, 104, "headroom.end.cpu.time")
		run(104, 0).WantNone(t, "")

		// Something else runs in it.
		run(106, 1).WantNone(t, "")
		end = run(107, 0)
		end.Want(t, 3, "headroom.end.cpu.time")
		end.Want(t, 20, "headroom.end.duration")
		j.remove(h)
		p.next().WantNone(t, "")
		p.lastMetrics().Want(t, 7, usedTime, byType, "cpu")
		p.lastMetrics().Want(t, 30, allocatedTime, byType, "cpu")
	})
}

func TestASlurmJobHasNotEndedBetweenItsSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		set := func(job string, seconds float64, populated int) {
			h.SetGroup("system.slice/slurmstepd.scope/"+job, seconds, 1)
			h.SetFile("system.slice/slurmstepd.scope/"+job, "cgroup.events", fmt.Sprintln("populated", populated))
		}
		set("job_1", 0, 1)
		set("job_2", 0, 1)
		h.SetFile("system.slice/slurmstepd.scope/job_1", "memory.max", "4\n")
		p := startPipelines(t, h.Root, "", true, nil)
		set("job_2", 1, 0) // and is left behind
		for i, populated := range []int{0, 0, 1, 0} {
			set("job_1", []float64{5, 5, 9, 12}[i], populated)
			p.next().WantNone(t, "")
		}
		h.Remove("sys/fs/cgroup/system.slice/slurmstepd.scope/job_1")
		wantEnding(t, p.next(), "duration=40 watched=40 final=1 cpu.time=12 memory.peak=1 memory.working_set_peak=1 memory.limit=4 "+
			"memory.allocated=4 memory.allocated_time=160 memory.used_time=30 memory.efficiency=0.25")
		time.Sleep(10 * time.Minute)
		p.next().Want(t, 10, "headroom.end.duration", "headroom.job.id", "2")
	})
}

func TestWhatIsNoEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		node, excluded, unreported := job{n: 1}.start(h, 1, 1), job{n: 2}.start(h, 1, 1), job{n: 3}.start(h, 1, 1)
		leftover := job{n: 4}.start(h, 1, 1)
		h.SetFile(leftover.group(), "cgroup.events", "populated 0\n")
		p := startPipelines(t, h.Root, "containers: {limit: 1, exclude: ['.*2']}", true, nil)

		h.Rename("sys/fs/cgroup", "unlistable")
		p.next().WantNone(t, "")
		h.Rename("unlistable", "sys/fs/cgroup")
		h.SetGroup(node.group()+"/kubepods/pod1/"+recording.ID(5), 1, 1) // it turns out to be a Kubernetes node
		for _, j := range []job{excluded, unreported, leftover} {
			j.remove(h)
		}
		if got := p.next().Distinct(byID); !slices.Equal(got, []string{unreported.id()}) {
			t.Errorf("want only the ending of the one past the limit, got %q", got)
		}
		p.stop()
		p.next().WantNone(t, "")
	})
}

func TestARestartUnderTheSamePathIsAnEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		j := job{n: 1, team: "a", cpus: 1}.start(h, 50, 1)
		h.SetFile("docker", "memory.events", "oom_kill 4\n")
		h.SetFile(j.group(), "memory.events", "oom_kill 1\n")
		p := startPipelines(t, h.Root, byTeam, true, nil)
		j.remove(h)
		j.start(h, 2, 1)
		h.SetFile(j.group(), "memory.events", "oom_kill 0\n")
		h.SetFile("docker", "memory.events", "oom_kill 6\n")
		end := p.next()
		end.Want(t, 50, "headroom.end.cpu.time")
		end.Want(t, 3, "headroom.end.oom_kills")
		p.lastMetrics().Want(t, 2, usedTime, byType, "cpu")
	})
}

func TestAnOOMKillIsFoundAboveAPodThatHasGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := recording.MadeUp(t, 8)
		kills := func(n int, groups ...string) {
			for _, g := range groups {
				h.SetFile(g, "memory.events", fmt.Sprintln("oom_kill", n))
			}
		}
		killed, finished := "kubepods/burstable/podaa/"+recording.ID(1), "kubepods/burstable/podbb/"+recording.ID(2)
		for _, g := range []string{"kubepods", "kubepods/burstable", "kubepods/burstable/podaa", "kubepods/burstable/podbb", killed, finished} {
			h.SetGroup(g, 1, 1)
			kills(0, g)
		}
		p := startPipelines(t, h.Root, "", true, nil)
		h.Remove("sys/fs/cgroup/kubepods/burstable/podaa")
		h.Remove("sys/fs/cgroup/" + finished)
		kills(1, "kubepods", "kubepods/burstable")
		end := p.next()
		end.Want(t, 1, "headroom.end.oom_kills", byID, recording.ID(1))
		end.Want(t, 0, "headroom.end.oom_kills", byID, recording.ID(2))
		end.WantNone(t, "headroom.end.oom_suspected")
	})
}

func TestAKillThatMayBeAServicesIsOnlySuspected(t *testing.T) {
	for sibling, kills := range map[string]float64{"leaky.service": 0, "libpod-conmon-" + recording.ID(1) + ".scope": 1} {
		synctest.Test(t, func(t *testing.T) {
			h, groups := recording.MadeUp(t, 8), []string{"machine.slice/libpod-" + recording.ID(1) + ".scope", "machine.slice/" + sibling}
			for _, g := range append(groups, "machine.slice") {
				h.SetGroup(g, 1, 1)
				h.SetFile(g, "memory.events", "oom_kill 0\n")
			}
			p := startPipelines(t, h.Root, "", true, nil)
			for _, g := range groups {
				h.Remove("sys/fs/cgroup/" + g)
			}
			h.SetFile("machine.slice", "memory.events", "oom_kill 1\n")
			end := p.next()
			if end.Want(t, kills, "headroom.end.oom_kills"); end.Has("headroom.end.oom_suspected") != (kills == 0) {
				t.Errorf("beside %s: %s", sibling, end.Brief())
			}
		})
	}
}

func TestWhatAContainerLeavesInItsPodHasNoEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, pod := recording.MadeUp(t, 8), "kubepods/burstable/podaa"
		h.SetGroup(pod, 40, 100<<20)
		h.SetGroup(pod+"/"+recording.ID(1), 40, 100<<20)
		p := startPipelines(t, h.Root, "owners: {zero_for: 0s}", true, nil)
		h.Remove("sys/fs/cgroup/" + pod + "/" + recording.ID(1))
		h.SetGroup(pod, 45, 2<<20)
		p.next().Want(t, 1, ended, byID, recording.ID(1))
		h.Remove("sys/fs/cgroup/" + pod)
		p.next().WantNone(t, "")
		if used := p.lastMetrics().Select(usedTime, byType, "cpu").Sum(); used != 5 {
			t.Errorf("its owner used %v s, want 5", used)
		}
	})
}

// Each recording's pod requests 250m and 64Mi, and burns 500m. The kubelet still lists it when its cgroup has gone.
// The first is made to end with an OOM kill.
func TestOneEndingComparesAGVisorPodWithItsRequest(t *testing.T) {
	for _, name := range []string{"gvisor/v2-kubelet", "gvisor/v2-kubelet-systemd", "gvisor/v1-kubelet"} {
		var listed atomic.Bool
		listed.Store(true)
		pods := readRecorded(t, name, "meta/kubelet-pods.json")
		kubelet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			platformtest.Replies{"/pods": map[bool]string{true: pods, false: `{"kind":"PodList","items":[]}`}[listed.Load()]}.ServeHTTP(w, r)
		}))
		synctest.Test(t, func(t *testing.T) {
			h := recording.Unpack(t, name)
			p := startPipelines(t, h.Root, "kubernetes: {kubelet: {endpoint: '"+kubelet.URL+"'}}", true, nil)
			h.Advance()
			p.next()
			for _, pattern := range []string{"/kubepods*/*burstable*/*pod?*", "/*/kubepods*/*burstable*/*pod?*"} {
				dirs, _ := filepath.Glob(h.Root + "/sys/fs/cgroup" + pattern)
				for _, dir := range dirs {
					h.Remove(strings.TrimPrefix(dir, h.Root))
				}
			}
			if name == "gvisor/v2-kubelet" {
				h.SetFile("kubepods", "memory.events", "oom_kill 1\n")
				h.SetFile("kubepods/burstable", "memory.events", "oom_kill 1\n")
			}
			end := p.next()
			listed.Store(false)
			time.Sleep(3 * time.Minute)
			end = append(end, p.next()...)
			end.Want(t, 0.25*10, "headroom.end.cpu.allocated_time")
			end.WantNear(t, 1, 0.2, "headroom.end.cpu.efficiency") // the two frames are about 5 s apart
			if name == "gvisor/v2-kubelet" {
				end.Want(t, 1, "headroom.end.oom_kills", "headroom.container.sandbox", "true")
			} else {
				end.WantNear(t, 0.78, 0.05, "headroom.end.memory.efficiency")
			}
		})
		kubelet.Close()
	}
}

func TestLeavingAHierarchyIsNoEnding(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const id = "0f36836c7b137c50654c35f4d6679507e27f95f9724fe7265f3582525f528801"
		h := recording.Unpack(t, "hybrid-docker-cgroupfs")
		p := startPipelines(t, h.Root, "", true, nil)
		h.Advance()
		p.next()
		counted := p.lastMetrics().One(t, "container.cpu.time", byID, id).Value
		for _, hierarchies := range []string{"cpu*", "*"} {
			p.next().WantNone(t, "")
			dirs, _ := filepath.Glob(h.Root + "/sys/fs/cgroup/" + hierarchies + "/docker/" + id)
			for _, dir := range dirs {
				h.Remove(strings.TrimPrefix(dir, h.Root))
			}
		}
		p.next().Want(t, counted, "headroom.end.cpu.time")
	})
}

func TestALogsPipelineThatBlocksOrFailsCostsTheMetricsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release, got := recording.MadeUp(t, 8), make(chan error), 0
		stuck, _ := consumer.NewLogs(func(_ context.Context, logs plog.Logs) error {
			err := <-release
			if err == nil {
				got += logs.LogRecordCount()
			}
			return err
		})
		j := job{n: 1}.start(h, 1, 1)
		p := startPipelines(t, h.Root, "", true, stuck)
		restart := func() {
			j.remove(h)
			j.start(h, 1, 1)
			p.next()
		}
		const scrapes = 1 + outboxBatches + 5
		for range scrapes {
			restart()
		}
		release <- errors.New("refused")
		close(release)
		synctest.Wait()
		restart()
		if batches := len(p.metrics.AllMetrics()); batches != scrapes+2 || got != outboxBatches+1 {
			t.Errorf("got %d batches of metrics and %d endings", batches, got)
		}
		var counts []string
		for _, entry := range p.log.FilterMessageSnippet("Endings are").All() {
			counts = append(counts, fmt.Sprint(entry.ContextMap()["dropped"]))
		}
		if want := []string{"<nil>", "<nil>", "1", "5"}; !slices.Equal(counts, want) {
			t.Errorf("the log counts %q, want %q", counts, want)
		}
	})
}

func TestTheFirstBatchHasRates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, sink := recording.MadeUp(t, 8), new(consumertest.MetricsSink)
		j, cfg := job{n: 1}.start(h, 10, 1), createDefaultConfig().(*Config)
		cfg.RootPath, cfg.GPU.LibraryPath = h.Root, noGPULibrary
		r, err := NewFactory().CreateMetrics(t.Context(), receivertest.NewNopSettings(metadata.Type), cfg, sink)
		if err != nil || r.Start(t.Context(), componenttest.NewNopHost()) != nil {
			t.Fatal("it did not start:", err)
		}
		h.SetGroup(j.group(), 13, 1)
		time.Sleep(2 * time.Second)
		if err := r.Shutdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		metricstest.Flatten(sink.AllMetrics()[0]).Want(t, 3, "container.cpu.usage")
	})
}
