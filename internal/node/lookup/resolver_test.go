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

	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

// fake is a remote source whose behaviour a test can change.
type fake struct {
	mu      sync.Mutex
	delay   time.Duration
	err     error
	answers map[string]*platform.Facts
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

func (f *fake) source() platform.Source {
	ask := func(ctx context.Context, subjects []platform.Subject) error {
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
				subjects[i].Answer = f.answers[s.ID]
			}
		}
		return f.err
	}
	return platform.Source{Name: "fake", Remote: true, Covers: func(*platform.Identity) bool { return true }, Ask: ask}
}

func startFor(t testing.TB, sources ...platform.Source) *Resolver {
	r := New(sources, 5*time.Second)
	t.Cleanup(func() { r.Close(context.Background()) })
	return r
}

func dockerContainers(ids ...string) []Container {
	containers := make([]Container, len(ids))
	for i, id := range ids {
		containers[i] = Container{Identity: &platform.Identity{ID: id, Path: "/docker/" + id}, Platform: &platform.Platform{}}
	}
	return containers
}

// expect scrapes the containers with the given ids, and checks how long that
// took and what each was called: "held", or "-" for no name.
func expect(t *testing.T, r *Resolver, ids string, took time.Duration, want string) {
	t.Helper()
	containers, begun := dockerContainers(strings.Fields(ids)...), time.Now()
	var got []string
	for _, c := range r.Describe(t.Context(), containers) {
		switch {
		case c.Withheld:
			got = append(got, "held")
		case c.Names.Container == "":
			got = append(got, "-")
		default:
			got = append(got, c.Names.Container)
		}
	}
	pt.Check(t, "names", strings.Join(got, " "), want)
	pt.Check(t, "time taken", time.Since(begun), took)
}

func TestPromptSourceNamesAContainerInItsFirstScrapeAndIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: 20 * time.Millisecond, answers: map[string]*platform.Facts{"a": pt.Named("web"), "b": pt.Named("db")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 20*time.Millisecond, "web")
		time.Sleep(time.Hour)
		expect(t, r, "a b", 20*time.Millisecond, "web db")
		expect(t, r, "a b", 0, "web db")
		pt.Check(t, "asked", f.asked, []string{"a", "b"})
	})
}

func TestSlowSourceHoldsTheContainerAndNotTheScrape(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: 3 * time.Second, answers: map[string]*platform.Facts{"a": pt.Named("web"), "b": pt.Named("db")}}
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
		hung, good := &fake{delay: time.Hour}, &fake{answers: map[string]*platform.Facts{"a": pt.Named("web"), "b": pt.Named("db")}}
		other := good.source()
		other.Name = "other"
		r := startFor(t, hung.source(), other)
		expect(t, r, "a", 100*time.Millisecond, "held")
		time.Sleep(5 * time.Second)
		expect(t, r, "a", 0, "web")
		time.Sleep(6 * time.Second)
		// It has timed out by now, and nobody is held for it any more.
		expect(t, r, "a b", 0, "web db")
		pt.WantError(t, r.Statuses()[0].Err, "deadline exceeded")
		pt.Must(t, r.Statuses()[1].Err)
	})
}

func TestNameTimeoutSetsTheHoldAndStretchesTheCall(t *testing.T) {
	for timeout, want := range map[time.Duration][2]string{0: {"-", "-"}, time.Minute: {"held", "web"}} {
		synctest.Test(t, func(t *testing.T) {
			f := &fake{delay: 50 * time.Second, answers: map[string]*platform.Facts{"a": pt.Named("web")}}
			r := New([]platform.Source{f.source()}, timeout)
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
		f := &fake{err: errors.New("refused"), answers: map[string]*platform.Facts{"a": pt.Named("web")}}
		r := startFor(t, f.source())
		expect(t, r, "a", 0, "-")
		pt.WantError(t, r.Statuses()[0].Err, "refused")
		for range 600 {
			time.Sleep(time.Second)
			expect(t, r, "a", 0, "-")
		}
		// At 0, 1, 3, 7, 15, 31 and 63 s, then every 64 s.
		pt.Check(t, "calls in ten minutes", f.calls(), 15)

		f.set(func() { f.err = nil })
		time.Sleep(64 * time.Second)
		expect(t, r, "a", 0, "web")
		pt.Must(t, r.Statuses()[0].Err)
	})
}

func TestFailureIsForgottenWithItsContainers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{err: errors.New("refused"), answers: map[string]*platform.Facts{"b": pt.Named("db")}}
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
		f := &fake{answers: map[string]*platform.Facts{"b": pt.Named("db")}}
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
		f.set(func() { pt.Check(t, "asked since", f.asked[before:], []string{"b"}) })
		pt.Check(t, "entries", len(r.entries), 1)
	})
}

func TestLaggingSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		soon := &platform.Facts{Progress: platform.Imminent}
		f := &fake{answers: map[string]*platform.Facts{"old": soon, "a": soon, "never": soon}}
		r := startFor(t, f.source())
		expect(t, r, "old", 0, "-")
		expect(t, r, "old a never", 0, "- held held")
		time.Sleep(time.Second)
		f.set(func() { f.answers["a"] = pt.Named("web") })
		time.Sleep(2 * time.Second)
		expect(t, r, "old a never", 0, "- web held")
		time.Sleep(2 * time.Second)
		expect(t, r, "old a never", 0, "- web -")
	})
}

func TestNamesAndGrantsOutliveTheirSource(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		web := pt.Named("web")
		web.Granted.Memory = pt.MiB(32)
		f := &fake{answers: map[string]*platform.Facts{"a": web}}
		s := f.source()
		s.Refresh = time.Minute
		r := startFor(t, s)
		containers := dockerContainers("a")
		described := r.Describe(t.Context(), containers)
		first := described[0].Names

		for _, change := range []func(){
			func() {},
			func() { f.answers["a"] = &platform.Facts{Progress: platform.Imminent} },
			func() { delete(f.answers, "a") },
			func() { f.err = errors.New("refused") },
			func() { containers[0].Incarnation++ },
		} {
			before := f.calls()
			f.set(change)
			time.Sleep(10 * time.Minute)
			described = r.Describe(t.Context(), containers)
			if c := described[0]; c.Names != first || c.Withheld || c.Facts.Granted.Memory != pt.MiB(32) || f.calls() == before {
				t.Fatalf("got %+v after %d more calls, want the same names and grant after some", c, f.calls()-before)
			}
		}
	})
}

func TestRequeuedJobIsLookedUpAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*platform.Facts{"a": {Names: platform.Names{Partition: "batch"}}}}
		r := startFor(t, f.source())
		containers := dockerContainers("a")
		r.Describe(t.Context(), containers)
		f.set(func() { f.answers["a"] = &platform.Facts{Names: platform.Names{Partition: "debug"}} })
		containers[0].Incarnation++
		described := r.Describe(t.Context(), containers)
		pt.Check(t, "partition", described[0].Names.Partition, "debug")
	})
}

func TestContainerThatEndsDuringALookUpIsForgotten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: time.Second}
		r := startFor(t, f.source())
		expect(t, r, "a", 100*time.Millisecond, "held")
		expect(t, r, "", 0, "")
		time.Sleep(time.Hour)
		pt.Check(t, "calls", f.calls(), 1)
	})
}

func TestNamePassesToASourceThatJoinsAndOverrulesASandbox(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		files := &fake{answers: map[string]*platform.Facts{"a": {Names: platform.Names{Pod: "p", Sandbox: true}, Progress: platform.Imminent}}}
		devices := (&fake{}).source()
		devices.Joins, devices.GrantsOnly = true, true
		devices.Ask = func(_ context.Context, subjects []platform.Subject) error {
			if subjects[0].Known.Sandbox {
				subjects[0].Answer = &platform.Facts{}
			} else if subjects[0].Known.Container == "app" {
				subjects[0].Answer = &platform.Facts{GPUs: pt.Holding(platform.GPURef{ID: "GPU-1"})}
			}
			return nil
		}
		r := startFor(t, files.source(), devices)
		r.Describe(t.Context(), nil)
		containers := dockerContainers("a")
		containers[0].Platform.IsSandbox = kubernetes.New(platform.Host{}, kubernetes.Config{}).IsSandbox
		described := r.Describe(t.Context(), containers)
		pt.Check(t, "held", described[0].Withheld, true)

		files.set(func() { files.answers["a"] = &platform.Facts{Names: platform.Names{Pod: "p", Container: "app"}} })
		time.Sleep(time.Second)
		described = r.Describe(t.Context(), containers)
		pt.Check(t, "held", described[0].Withheld, false)
		pt.Check(t, "names", described[0].Names, &platform.Names{Pod: "p", Container: "app"})
		pt.Check(t, "GPUs", described[0].Facts.GPUs, pt.Holding(platform.GPURef{ID: "GPU-1"}))
	})
}

func TestTextIsBoundedAndValid(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*platform.Facts{"a": pt.Named("a\xffb"), "b": pt.Named("x" + strings.Repeat("é", 1000))}}
		expect(t, startFor(t, f.source()), "a b", 0, "ab x"+strings.Repeat("é", 255))
	})
}

func TestReadThatCannotBeInterruptedIsReportedAndHoldsNothingUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		stuck := (&fake{}).source()
		stuck.Remote, stuck.Ask = false, func(context.Context, []platform.Subject) error { <-release; return nil }
		r := New([]platform.Source{stuck}, 5*time.Second)
		expect(t, r, "a", 500*time.Millisecond, "held")
		pt.Check(t, "health", r.Statuses(), nil)
		time.Sleep(30 * time.Second)
		expect(t, r, "a b", 0, "- -")
		pt.WantError(t, r.Statuses()[0].Err, "has not returned")
		began := time.Now()
		r.Close(t.Context())
		pt.Check(t, "time to close", time.Since(began), time.Second)
	})
}

// crowd returns a resolver that has settled on 5,000 containers: a fifth
// named, and the rest unknown.
func crowd(tb testing.TB) (r *Resolver, containers []Container, calls *atomic.Int64) {
	calls = new(atomic.Int64)
	s := (&fake{}).source()
	s.Remote = false
	s.Ask = func(_ context.Context, subjects []platform.Subject) error {
		calls.Add(1)
		for i, subject := range subjects {
			if subject.Runtime == "podman" {
				subjects[i].Answer = &platform.Facts{Names: platform.Names{Container: "web"}, GPUs: pt.Holding(platform.GPURef{By: platform.AllGPUs})}
			}
		}
		return nil
	}
	for i := range 5000 {
		c := Container{Platform: &platform.Platform{}, Identity: &platform.Identity{Runtime: "docker", Path: fmt.Sprintf("/system.slice/docker-%064x.scope", i)}}
		if i%5 == 0 {
			c.Identity = &platform.Identity{Runtime: "podman", Path: fmt.Sprintf("/libpod_parent/%064x/libpod-%064x", i/10, i)}
		}
		containers = append(containers, c)
	}
	r = startFor(tb, s)
	r.Describe(tb.Context(), containers)
	return r, containers, calls
}

func TestSteadyScrapeAllocatesNothingAndAsksNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, containers, calls := crowd(t)
		synctest.Wait()
		pt.Check(t, "allocations", testing.AllocsPerRun(20, func() { r.Describe(t.Context(), containers) }), 0)
		pt.Check(t, "calls", calls.Load(), 1)
		pt.Check(t, "name", r.Describe(t.Context(), containers)[0].Names.Container, "web")
	})
}

func BenchmarkDescribe5000(b *testing.B) {
	r, containers, _ := crowd(b)
	b.ReportAllocs()
	for b.Loop() {
		r.Describe(b.Context(), containers)
	}
}

func TestFailureIsForgottenWhenTheLastContainerEndsDuringTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{delay: time.Second, err: errors.New("refused")}
		r := startFor(t, f.source())
		expect(t, r, "a", 100*time.Millisecond, "held")
		expect(t, r, "", 0, "")
		time.Sleep(time.Minute)
		pt.Check(t, "calls", f.calls(), 1)
		pt.Must(t, r.Statuses()[0].Err)
	})
}

func TestASourceIsAskedAgainOnlyWhileItDisagreesWithTheProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := &fake{answers: map[string]*platform.Facts{"a": {Standing: platform.Held}}}
		s := f.source()
		s.Judges = true
		r, containers := startFor(t, s), dockerContainers("a")
		callsIn := func(d time.Duration) (calls int, last platform.Standing) {
			before := f.calls()
			for range d / time.Second {
				last = r.Describe(t.Context(), containers)[0].Facts.Standing
				time.Sleep(time.Second)
			}
			return f.calls() - before, last
		}
		calls, _ := callsIn(time.Hour)
		pt.Check(t, "calls while it runs", calls, 1)
		containers[0].Occupancy = cgroup.Vacant
		calls, _ = callsIn(10 * time.Minute)
		pt.Check(t, "calls while it is held with no process", calls, 23) // at 0, 4, 12 and 28 s, then every 30 s
		f.set(func() { f.answers["a"] = &platform.Facts{Standing: platform.Released} })
		_, last := callsIn(31 * time.Second)
		pt.Check(t, "standing", last, platform.Released)
		calls, _ = callsIn(time.Hour)
		pt.Check(t, "calls once it is over", calls, 0)
	})
}

func TestWhatOnlyASchedulerKnowsOfIsDroppedWhileThatFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var down atomic.Bool
		s := (&fake{}).source()
		s.Refresh, s.List = 30*time.Second, func(context.Context, []platform.Subject) ([]platform.Subject, error) {
			if down.Load() {
				return nil, errors.New("refused")
			}
			return []platform.Subject{{Identity: platform.Identity{ID: "a"}, Answer: pt.Named("web")}}, nil
		}
		r := startFor(t, s)
		for _, step := range []struct {
			down   bool
			unseen int
		}{{false, 1}, {true, 0}, {false, 1}} {
			down.Store(step.down)
			time.Sleep(2 * time.Minute)
			pt.Check(t, "unseen", len(r.Unseen()), step.unseen)
		}
		expect(t, r, "a", 0, "web")
		pt.Check(t, "unseen, once it has a cgroup", len(r.Unseen()), 0)
	})
}
