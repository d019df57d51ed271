package lookup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/node/workload"
)

// fake is a remote source whose behaviour a test can change.
type fake struct {
	mu      sync.Mutex
	delay   time.Duration
	err     error
	answers map[string]*facts
	asked   []string
}

func (f *fake) set(change func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change()
}

func (f *fake) calls() (n int) {
	f.set(func() { n = len(f.asked) })
	return n
}

func (f *fake) source() source {
	ask := func(ctx context.Context, subjects []subject) error {
		var delay time.Duration
		f.set(func() { delay = f.delay })
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return ctx.Err()
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		for i, s := range subjects {
			f.asked = append(f.asked, s.ID)
			if f.err == nil {
				subjects[i].answer = f.answers[s.ID]
			}
		}
		return f.err
	}
	return source{name: "fake", remote: true, covers: func(workload.Identity) bool { return true }, ask: ask}
}

func named(name string) *facts { return &facts{Names: Names{Container: name}} }

func startFor(t testing.TB, sources ...source) *Resolver {
	r := start(sources, Config{NameTimeout: 5 * time.Second})
	t.Cleanup(func() { r.Close(context.Background()) })
	return r
}

func dockerContainers(ids ...string) []Container {
	containers := make([]Container, len(ids))
	for i, id := range ids {
		containers[i].Identity = workload.Identity{Runtime: workload.Docker, ID: id, Path: "/docker/" + id}
		containers[i].Cgroup.Own.CPU = cpus(2)
	}
	return containers
}

// expect scrapes the containers with the given ids, and checks how long that
// took and what each was called: "held", or "-" for no name.
func expect(t *testing.T, r *Resolver, ids string, took time.Duration, want string) {
	t.Helper()
	containers, begun := dockerContainers(strings.Fields(ids)...), time.Now()
	r.Describe(t.Context(), containers, nil)
	var got []string
	for _, c := range containers {
		check(t, "the grant, held or not", c.Grants.CPU, cpus(2))
		switch {
		case c.Held:
			got = append(got, "held")
		case c.Names.Container == "":
			got = append(got, "-")
		default:
			got = append(got, c.Names.Container)
		}
	}
	check(t, "names", strings.Join(got, " "), want)
	check(t, "time taken", time.Since(begun), took)
}

func TestPromptSourceNamesAContainerInItsFirstScrapeAndIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: 20 * time.Millisecond, answers: map[string]*facts{"a": named("web"), "b": named("db")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 20*time.Millisecond, "web")
		time.Sleep(time.Hour)
		expect(t, r, "a b", 20*time.Millisecond, "web db")
		expect(t, r, "a b", 0, "web db")
		check(t, "asked", f.asked, []string{"a", "b"})
	})
}

func TestSlowSourceHoldsTheContainerAndNotTheScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: 3 * time.Second, answers: map[string]*facts{"a": named("web"), "b": named("db")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 100*time.Millisecond, "held")
		time.Sleep(4 * time.Second)
		expect(t, r, "a b", 0, "web held")
		time.Sleep(4 * time.Second)
		expect(t, r, "a b", 0, "web db")
	})
}

func TestHungSourceCostsAtMostTheHoldAndNoOtherSourceItsAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung, good := &fake{delay: time.Hour}, &fake{answers: map[string]*facts{"a": named("web"), "b": named("db")}}
		other := good.source()
		other.name = "other"
		r := startFor(t, hung.source(), other)
		expect(t, r, "a", 100*time.Millisecond, "held")
		time.Sleep(5 * time.Second)
		expect(t, r, "a", 0, "web")
		time.Sleep(6 * time.Second)
		// It has timed out by now, and nobody is held for it any more.
		expect(t, r, "a b", 0, "web db")
		wantError(t, r.Health()[0].Err, "deadline exceeded")
		must(t, r.Health()[1].Err)
	})
}

func TestNameTimeoutSetsTheHoldAndStretchesTheCall(t *testing.T) {
	for timeout, want := range map[time.Duration][2]string{0: {"-", "-"}, time.Minute: {"held", "web"}} {
		synctest.Test(t, func(t *testing.T) {
			f := &fake{delay: 50 * time.Second, answers: map[string]*facts{"a": named("web")}}
			r := start([]source{f.source()}, Config{NameTimeout: timeout})
			expect(t, r, "a", 100*time.Millisecond, want[0])
			time.Sleep(40 * time.Second)
			expect(t, r, "a", 0, want[0])
			time.Sleep(15 * time.Second)
			expect(t, r, "a", 0, want[1])
			r.Close(t.Context())
		})
	}
}

func TestSourceThatIsDownIsBackedOffAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{err: errors.New("refused"), answers: map[string]*facts{"a": named("web")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 0, "-")
		wantError(t, r.Health()[0].Err, "refused")
		for range 600 {
			time.Sleep(time.Second)
			expect(t, r, "a", 0, "-")
		}
		// At 0, 1, 3, 7, 15, 31 and 63 s, then every 64 s.
		check(t, "calls in ten minutes", f.calls(), 15)

		f.set(func() { f.err = nil })
		time.Sleep(64 * time.Second)
		expect(t, r, "a", 0, "web")
		must(t, r.Health()[0].Err)
	})
}

func TestFailureIsForgottenWithItsContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{err: errors.New("refused"), answers: map[string]*facts{"b": named("db")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 0, "-")
		time.Sleep(time.Minute)
		expect(t, r, "", 0, "")
		f.set(func() { f.err = nil })
		expect(t, r, "b", 0, "db")
	})
}

func TestUnknownContainerIsNotHeldAndIsAskedAboutLessAndLess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*facts{"b": named("db")}}
		r := startFor(t, f.source())
		expect(t, r, "", 0, "")
		expect(t, r, "a", 0, "-")
		time.Sleep(time.Hour)
		if n := f.calls(); n < 10 || n > 25 {
			t.Errorf("asked %d times in an hour, want 10 to 25", n)
		}

		before := f.calls()
		expect(t, r, "a b", 0, "- db")
		expect(t, r, "b", 0, "db")
		time.Sleep(time.Hour)
		f.set(func() { check(t, "asked since", f.asked[before:], []string{"b"}) })
		check(t, "entries", len(r.entries), 1)
	})
}

func TestLaggingSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		soon := &facts{progress: imminent}
		f := &fake{answers: map[string]*facts{"old": soon, "a": soon, "never": soon}}
		r := startFor(t, f.source())
		expect(t, r, "old", 0, "-")
		expect(t, r, "old a never", 0, "- held held")
		time.Sleep(time.Second)
		f.set(func() { f.answers["a"] = named("web") })
		time.Sleep(2 * time.Second)
		expect(t, r, "old a never", 0, "- web held")
		time.Sleep(2 * time.Second)
		expect(t, r, "old a never", 0, "- web -")
	})
}

func TestNamesAndGrantsOutliveTheirSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := named("web")
		web.granted.Memory = mib(32)
		f := &fake{answers: map[string]*facts{"a": web}}
		s := f.source()
		s.refresh = time.Minute
		r := startFor(t, s)
		containers := dockerContainers("a")
		r.Describe(t.Context(), containers, nil)
		first := containers[0].Names

		for _, change := range []func(){
			func() {},
			func() { f.answers["a"] = &facts{progress: imminent} },
			func() { delete(f.answers, "a") },
			func() { f.err = errors.New("refused") },
			func() { containers[0].Incarnation++ },
		} {
			before := f.calls()
			f.set(change)
			time.Sleep(10 * time.Minute)
			r.Describe(t.Context(), containers, nil)
			if c := containers[0]; c.Names != first || c.Held || c.Grants.Memory != mib(32) || f.calls() == before {
				t.Fatalf("got %+v after %d more calls, want the same names and grant after some", c, f.calls()-before)
			}
		}
	})
}

func TestRequeuedJobIsLookedUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*facts{"a": {Names: Names{Partition: "batch"}}}}
		r := startFor(t, f.source())
		containers := dockerContainers("a")
		r.Describe(t.Context(), containers, nil)
		f.set(func() { f.answers["a"] = &facts{Names: Names{Partition: "debug"}} })
		containers[0].Incarnation++
		r.Describe(t.Context(), containers, nil)
		check(t, "partition", containers[0].Names.Partition, "debug")
	})
}

func TestContainerThatEndsDuringALookUpIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: time.Second}
		r := startFor(t, f.source())
		expect(t, r, "a", 100*time.Millisecond, "held")
		expect(t, r, "", 0, "")
		time.Sleep(time.Hour)
		check(t, "calls", f.calls(), 1)
	})
}

func TestNamePassesToASourceThatJoinsAndOverrulesASandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := &fake{answers: map[string]*facts{"a": {Names: Names{Pod: "p", Sandbox: true}, progress: imminent}}}
		devices := (&fake{}).source()
		devices.joins, devices.grantsOnly = true, true
		devices.ask = func(_ context.Context, subjects []subject) error {
			if subjects[0].known.Sandbox {
				subjects[0].answer = &facts{}
			} else if subjects[0].known.Container == "app" {
				subjects[0].answer = &facts{gpus: holding(gpuRef{id: "GPU-1"})}
			}
			return nil
		}
		r := startFor(t, files.source(), devices)
		r.Describe(t.Context(), nil, nil)
		containers := []Container{{Identity: workload.Identity{Runtime: workload.Kubernetes, ID: "a", Path: "/pod/a"}}}
		r.Describe(t.Context(), containers, nil)
		check(t, "held", containers[0].Held, true)

		files.set(func() { files.answers["a"] = &facts{Names: Names{Pod: "p", Container: "app"}} })
		time.Sleep(time.Second)
		r.Describe(t.Context(), containers, nil)
		check(t, "held", containers[0].Held, false)
		check(t, "names", containers[0].Names, &Names{Pod: "p", Container: "app"})
		check(t, "GPUs", containers[0].Grants.GPUs, count(1))
	})
}

func TestTextIsBoundedAndValid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*facts{"a": named("a\xffb"), "b": named("x" + strings.Repeat("é", 1000))}}
		expect(t, startFor(t, f.source()), "a b", 0, "ab x"+strings.Repeat("é", 255))
	})
}

func TestReadThatCannotBeInterruptedIsReportedAndHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		stuck := (&fake{}).source()
		stuck.remote, stuck.ask = false, func(context.Context, []subject) error { <-release; return nil }
		r := start([]source{stuck}, Config{NameTimeout: 5 * time.Second})
		expect(t, r, "a", 500*time.Millisecond, "held")
		check(t, "health", r.Health(), nil)
		time.Sleep(30 * time.Second)
		expect(t, r, "a b", 0, "- -")
		wantError(t, r.Health()[0].Err, "has not returned")
		began := time.Now()
		r.Close(t.Context())
		check(t, "time to close", time.Since(began), time.Second)
	})
}

func TestNothingButFilesUnlessConfigured(t *testing.T) {
	for _, s := range sources(Config{}) {
		if s.remote {
			t.Errorf("%s is on by default", s.name)
		}
	}
}

func TestPathNames(t *testing.T) {
	for id, want := range map[workload.Identity]Names{
		{Runtime: workload.YARN, ID: "container_1700000000000_0007_01_000002"}:        {JobID: "application_1700000000000_0007"},
		{Runtime: workload.YARN, ID: "container_e104_1700000000000_12345_02_1000002"}: {JobID: "application_1700000000000_12345"},
		{Runtime: workload.Slurm, ID: "job_42", OwnerUID: measure.Some[uint32](1000)}: {JobID: "42", UserID: "1000"},
		{Runtime: workload.Slurm, ID: "sEKNKTV3WPV500"}:                               {},
		{Runtime: workload.Nomad, ID: "5e1c0b52-0a4e-4c1f-8d55-1f0e7c2b9a10.web.v2"}:  {JobID: "5e1c0b52-0a4e-4c1f-8d55-1f0e7c2b9a10", Task: "web.v2", Container: "web.v2"},
		{Runtime: workload.Systemd, ID: "nginx.service"}:                              {Container: "nginx.service"},
		{Runtime: workload.LXC, ID: "box"}:                                            {Container: "box"},
		{Runtime: workload.Podman, ID: hexID("a"), OwnerUID: measure.Some[uint32](0)}: {UserID: "0"},
	} {
		check(t, id.ID, pathNames(id), want)
	}
}

// crowd returns a resolver that has settled on 5,000 containers: a fifth
// named, some of those in limited pods or sharing GPUs, and the rest unknown.
func crowd(tb testing.TB) (r *Resolver, containers []Container, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	s := (&fake{}).source()
	s.remote = false
	s.ask = func(_ context.Context, subjects []subject) error {
		calls.Add(1)
		for i, subject := range subjects {
			if subject.Runtime == workload.Podman {
				subjects[i].answer = &facts{Names: Names{Container: "web"}, gpus: holding(gpuRef{by: allGPUs})}
			}
		}
		return nil
	}
	for i := range 5000 {
		c := Container{Identity: workload.Identity{Runtime: workload.Docker, Path: fmt.Sprintf("/system.slice/docker-%064x.scope", i)}}
		if i%5 == 0 {
			c.Identity = workload.Identity{Runtime: workload.Podman, Path: fmt.Sprintf("/libpod_parent/%064x/libpod-%064x", i/10, i)}
			c.Cgroup.Parent.CPU = cpus(1)
		}
		containers = append(containers, c)
	}
	r = startFor(tb, s)
	r.Describe(tb.Context(), containers, nil)
	return r, containers, calls
}

func TestSteadyScrapeAllocatesNothingAndAsksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, containers, calls := crowd(t)
		synctest.Wait()
		gpus := []GPU{{UUID: "GPU-1"}}
		check(t, "allocations", testing.AllocsPerRun(20, func() { r.Describe(t.Context(), containers, gpus) }), 0)
		check(t, "calls", calls.Load(), 1)
		check(t, "grants", containers[0].Grants, Grants{CPU: cpus(0.5), GPUs: count(0.001)})
	})
}

func BenchmarkDescribe5000(b *testing.B) {
	r, containers, _ := crowd(b)
	gpus := []GPU{{UUID: "GPU-1"}}
	b.ReportAllocs()
	for b.Loop() {
		r.Describe(b.Context(), containers, gpus)
	}
}
