package dispatcher_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/attribute"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/semconv"
)

type values = readertest.Values

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// newMonitor returns a Monitor named "d".
func newMonitor(t *testing.T, options ...dispatcher.Option) (*dispatcher.Monitor, readertest.Reader) {
	t.Helper()
	provider, reader := readertest.New(t)
	m, err := dispatcher.New("d", append([]dispatcher.Option{dispatcher.WithMeterProvider(provider)}, options...)...)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m, reader
}

// pass advances a fake clock, and lets the sampler catch up.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func handleFor(m *dispatcher.Monitor, eventType string, d time.Duration) {
	defer m.Begin(eventType).End()
	pass(d)
}

// expect compares all the series that start with "headroom.dispatcher." and prefix.
func expect(t *testing.T, reader readertest.Reader, prefix string, want values) {
	t.Helper()
	if diff := cmp.Diff(want, reader.Values().Under("headroom.dispatcher."+prefix)); diff != "" {
		t.Errorf("headroom.dispatcher.%s (-want +got):\n%s", prefix, diff)
	}
}

func TestOneLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t)
		handleFor(m, "node_update", 500*time.Millisecond)
		pass(500 * time.Millisecond)
		handleFor(m, "node_update", 250*time.Millisecond)
		pass(1750 * time.Millisecond)
		work := m.EventType("app_added").Begin()
		pass(250 * time.Millisecond)
		work.End()
		pass(750 * time.Millisecond)

		expect(t, reader, "", values{
			"busy.time d node_update": 0.75, "events d node_update": 2,
			"busy.time d app_added": 0.25, "events d app_added": 1,
			"worker.time d": 4, "utilization d": 0.25, "utilization.max d": 0.5, "oldest_event.age d": 0,
			"workers d": 1, "workers.busy d": 0,
		})
		want := dispatcher.Snapshot{
			Time: time.Now(), Workers: 1, Events: 3, BusyTime: time.Second, WorkerTime: 4 * time.Second,
			Utilization: dispatcher.Utilization{Known: true, Mean: 0.25, Max: 0.5},
		}
		if diff := cmp.Diff(want, m.Snapshot()); diff != "" {
			t.Errorf("snapshot (-want +got):\n%s", diff)
		}
	})
}

func TestStuckHandlerShowsWhileItIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithWorkers(4))
		first := m.Begin("bind")
		pass(10 * time.Minute)
		m.Begin("bind")
		pass(50 * time.Minute)
		expect(t, reader, "", values{
			"busy.time d bind": 6600, "events d bind": 0, "worker.time d": 4 * 3600,
			"utilization d": 0.5, "utilization.max d": 0.5, "oldest_event.age d": 3600, "workers d": 4, "workers.busy d": 2,
		})
		first.End()
		expect(t, reader, "busy.time d ", values{"bind": 6600})
		expect(t, reader, "oldest_event.age ", values{"d": 3000})
	})
}

func TestUtilizationCoversTheLastMinute(t *testing.T) {
	for _, perMinute := range []int{4, 60, 600} {
		synctest.Test(t, func(t *testing.T) {
			m, reader := newMonitor(t, dispatcher.WithSamplesPerMinute(perMinute))
			expect(t, reader, "utilization", values{})
			handleFor(m, "", 15*time.Second)
			for _, want := range []float64{1, 1.0 / 2, 1.0 / 3, 1.0 / 4} {
				expect(t, reader, "utilization", values{" d": want, ".max d": 1})
				pass(15 * time.Second)
			}
			expect(t, reader, "utilization", values{" d": 0, ".max d": 0})
		})
	}
}

func TestNoSamplesIsNotIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		off, reader := newMonitor(t, dispatcher.WithSamplesPerMinute(0))
		idle, _ := newMonitor(t)
		handleFor(off, "", time.Minute)
		expect(t, reader, "", values{
			"busy.time d default": 60, "events d default": 1, "worker.time d": 60, "oldest_event.age d": 0, "workers d": 1, "workers.busy d": 0,
		})
		if got := fmt.Sprint(off.Snapshot().Utilization, " / ", idle.Snapshot().Utilization); got != "N/A / 0.0% (max 0.0%)" {
			t.Errorf("off / idle = %s", got)
		}
	})
}

func TestResizedPool(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithWorkers(4))
		a, b := m.Begin(""), m.Begin("")
		pass(time.Second) // 2 of 4
		must(t, m.SetWorkers(1))
		pass(time.Second) // 2 of 2: the surplus worker has yet to finish
		a.End()
		b.End()
		pass(2 * time.Second) // 0 of 1
		expect(t, reader, "worker.time ", values{"d": 8})
		expect(t, reader, "utilization", values{" d": 0.5, ".max d": 1})

		if err := m.SetWorkers(-1); err == nil || m.Snapshot().Workers != 1 {
			t.Errorf("SetWorkers(-1) = %v, and left %d workers", err, m.Snapshot().Workers)
		}
		must(t, m.SetWorkers(0))
		pass(time.Minute)
		expect(t, reader, "worker.time ", values{"d": 8})
		expect(t, reader, "utilization", values{})
	})
}

func TestAStandbysStrayEventsAreNoLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t)
		must(t, m.SetWorkers(0))
		for range 90 {
			handleFor(m, "", time.Millisecond)
			pass(999 * time.Millisecond)
		}
		expect(t, reader, "utilization", values{})
		must(t, m.SetWorkers(1))
		pass(time.Second)
		expect(t, reader, "utilization", values{" d": 0, ".max d": 0})
	})
}

func TestLargePoolsDoNotOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithWorkers(1_000_000), dispatcher.WithSamplesPerMinute(1))
		for range 1000 {
			m.Begin("")
		}
		pass(24 * time.Hour)
		expect(t, reader, "worker.time ", values{"d": 86400e6})
		expect(t, reader, "utilization ", values{"d": 0.001})
		if got := m.Snapshot().WorkerTime; got != math.MaxInt64 {
			t.Errorf("WorkerTime = %v, want the longest duration", got)
		}
	})
}

func TestSecondEndLeavesOtherWorkAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t)
		first := m.Begin("a")
		first.End()
		m.Begin("b")
		first.End()
		dispatcher.Work{}.End()
		pass(time.Second)
		expect(t, reader, "events d ", values{"a": 1, "b": 0})
		expect(t, reader, "busy.time d ", values{"a": 0, "b": 1})
	})
}

func TestClosedAndNilMonitorsAreHarmless(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		closed, reader := newMonitor(t, dispatcher.WithDurationHistogram())
		inFlight := closed.Begin("a")
		pass(time.Second)
		for _, m := range []*dispatcher.Monitor{closed, nil, {}} {
			must(t, m.Close(), m.Close(), m.SetWorkers(2))
			inFlight.End()
			m.Begin("a").End()
			m.EventType("a").Begin().End()
			m.RecordWait("a", time.Second)
			m.Begin("a").EndWithError(io.EOF)
			m.RecordError("a", io.EOF)
			new(dispatcher.EventType).Begin().End()
			m.LockThread()()
			for range dispatcher.FromChannel(t.Context(), m, filled("a"), nil) {
				break
			}
			if u := m.Snapshot().Utilization; u.Known {
				t.Errorf("utilization = %v, want N/A", u)
			}
		}
		expect(t, reader, "", values{})
	})
}

func TestEventTypesAreCapped(t *testing.T) {
	m, reader := newMonitor(t, dispatcher.WithMaxEventTypes(2))
	for _, name := range []string{"\xff", strings.Repeat("x", 257), "_OTHER", "a", "b", "c", "d", "a", ""} {
		m.Begin(name).End()
	}
	expect(t, reader, "events d ", values{"a": 2, "b": 1, "_OTHER": 6})
}

func TestLeakedWorkIsCapped(t *testing.T) {
	m, _ := newMonitor(t, dispatcher.WithSamplesPerMinute(0))
	eventType := m.EventType("leak")
	for range 1_000_000 {
		eventType.Begin()
	}
	eventType.Begin().End()
	if s := m.Snapshot(); s.InFlight != 1_000_000 || s.Events != 0 {
		t.Errorf("%d in flight and %d ended, want a million and none", s.InFlight, s.Events)
	}
}

func TestReadersOfEitherTemporalityAreIndependent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cumulative := readertest.NewReader(t)
		delta := readertest.NewReader(t, sdkmetric.WithTemporalitySelector(func(sdkmetric.InstrumentKind) metricdata.Temporality {
			return metricdata.DeltaTemporality
		}))
		m, _ := newMonitor(t, dispatcher.WithMeterProvider(
			sdkmetric.NewMeterProvider(sdkmetric.WithReader(cumulative.ManualReader), sdkmetric.WithReader(delta.ManualReader))))
		m.Begin("a")
		for i := 1.0; i <= 3; i++ {
			pass(time.Second)
			expect(t, cumulative, "busy.time d ", values{"a": 2*i - 1})
			pass(time.Second)
			expect(t, delta, "", values{
				"busy.time d a": 2, "events d a": 0, "worker.time d": 2, "utilization d": 1, "utilization.max d": 1, "oldest_event.age d": 2 * i,
				"workers d": 1, "workers.busy d": 1,
			})
		}
	})
}

func TestHistograms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithDurationHistogram())
		work := m.Begin("a")
		pass(250 * time.Millisecond)
		work.End()
		work.End()
		m.RecordWait("a", 2*time.Second)
		m.RecordWait("a", -time.Second)
		expect(t, reader, "event.", values{"duration.count d a": 1, "duration.sum d a": 0.25, "wait.count d a": 1, "wait.sum d a": 2})
	})
}

func TestNewReportsEveryBadSetting(t *testing.T) {
	_, err := dispatcher.New("", nil, dispatcher.WithWorkers(0), dispatcher.WithSamplesPerMinute(-1), dispatcher.WithMaxEventTypes(0),
		dispatcher.WithMaxErrorTypes(0), dispatcher.WithQueueSize(nil))
	for _, want := range []string{"name is empty", "WithWorkers(0)", "WithSamplesPerMinute(-1)", "WithMaxEventTypes(0)", "WithMaxErrorTypes(0)", "WithQueueSize(nil)"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want it to name %s", err, want)
		}
	}
}

func TestBeginAndEndAllocateNothing(t *testing.T) {
	failure := fmt.Errorf("read: %w", &fs.PathError{Err: io.EOF})
	for _, workers := range []int{1, 2, 8} {
		m, _ := newMonitor(t, dispatcher.WithSamplesPerMinute(0), dispatcher.WithMaxEventTypes(1), dispatcher.WithWorkers(workers), dispatcher.WithDurationHistogram())
		resolved := m.EventType("a")
		allocs := testing.AllocsPerRun(100, func() {
			outer := m.Begin("a")
			m.Begin("overflows").End()
			resolved.Begin().EndWithError(failure)
			outer.End()
			m.RecordError("a", failure)
		})
		if allocs != 0 {
			t.Errorf("%v allocations with %d workers, want none", allocs, workers)
		}
	}
}

func TestEveryTypeKeepsItsOwnCount(t *testing.T) {
	const types = 3000
	m, reader := newMonitor(t, dispatcher.WithMaxEventTypes(types), dispatcher.WithWorkers(4))
	name := func(i int) string { return strings.Repeat("x", i%20) + fmt.Sprint(i) + strings.Repeat("y", i%17) }
	var workers sync.WaitGroup
	for range 4 {
		workers.Go(func() {
			for i := range types + 10 {
				m.Begin(name(i)).End()
			}
		})
	}
	workers.Wait()
	want := values{"_OTHER": 40}
	for i := range types {
		want[name(i)] = 4
	}
	expect(t, reader, "events d ", want)
}

func TestNamesThatDifferInAnyOneByteAreTwoTypes(t *testing.T) {
	m, _ := newMonitor(t, dispatcher.WithMaxEventTypes(10_000))
	names := map[*dispatcher.EventType]string{}
	for length := 1; length <= 50; length++ {
		for at := range length + 1 {
			name := (strings.Repeat("\x00", at) + "x" + strings.Repeat("\x00", length))[:length]
			if other, seen := names[m.EventType(name)]; seen {
				t.Errorf("%q is taken for %q", name, other)
			}
			names[m.EventType(name)] = name
		}
	}
}

func TestEmitsWhatSemconvDeclares(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithDurationHistogram(), dispatcher.WithQueueSize(func() int { return 1 }))
		defer m.LockThread()()
		m.RecordWait("a", 0)
		m.RecordError("a", io.EOF)
		handleFor(m, "a", time.Second)

		plain, typed := []attribute.Key{semconv.DispatcherNameKey}, []attribute.Key{semconv.DispatcherNameKey, semconv.EventTypeKey}
		want := map[string]readertest.Shape{
			semconv.DispatcherBusyTimeName:       {Unit: semconv.DispatcherBusyTimeUnit, Kind: "counter", Keys: typed},
			semconv.DispatcherEventsName:         {Unit: semconv.DispatcherEventsUnit, Kind: "counter", Keys: typed},
			semconv.DispatcherWorkerTimeName:     {Unit: semconv.DispatcherWorkerTimeUnit, Kind: "counter", Keys: plain},
			semconv.DispatcherUtilizationName:    {Unit: semconv.DispatcherUtilizationUnit, Kind: "gauge", Keys: plain},
			semconv.DispatcherUtilizationMaxName: {Unit: semconv.DispatcherUtilizationMaxUnit, Kind: "gauge", Keys: plain},
			semconv.DispatcherOldestEventAgeName: {Unit: semconv.DispatcherOldestEventAgeUnit, Kind: "gauge", Keys: plain},
			semconv.DispatcherWorkersName:        {Unit: semconv.DispatcherWorkersUnit, Kind: "gauge", Keys: plain},
			semconv.DispatcherWorkersBusyName:    {Unit: semconv.DispatcherWorkersBusyUnit, Kind: "gauge", Keys: plain},
			semconv.DispatcherFailuresName:       {Unit: semconv.DispatcherFailuresUnit, Kind: "counter", Keys: append([]attribute.Key{semconv.ErrorTypeKey}, typed...)},
			semconv.DispatcherQueueSizeName:      {Unit: semconv.DispatcherQueueSizeUnit, Kind: "updowncounter", Keys: plain},
			semconv.DispatcherEventDurationName:  {Unit: semconv.DispatcherEventDurationUnit, Kind: "histogram", Keys: typed},
			semconv.DispatcherEventWaitName:      {Unit: semconv.DispatcherEventWaitUnit, Kind: "histogram", Keys: typed},
		}
		if runtime.GOOS == "linux" {
			want[semconv.DispatcherCPUTimeName] = readertest.Shape{Unit: semconv.DispatcherCPUTimeUnit, Kind: "counter", Keys: plain}
			want[semconv.DispatcherCPUUtilizationName] = readertest.Shape{Unit: semconv.DispatcherCPUUtilizationUnit, Kind: "gauge", Keys: plain}
			want[semconv.DispatcherCPUUtilizationMaxName] = readertest.Shape{Unit: semconv.DispatcherCPUUtilizationMaxUnit, Kind: "gauge", Keys: plain}
		}
		if diff := cmp.Diff(want, reader.Shapes()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	})
}
