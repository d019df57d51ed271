package dispatcher_test

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"
	"testing"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

type intervals [][2]time.Time

func (log intervals) shareOf(from, to time.Time) float64 {
	var total time.Duration
	for _, i := range log {
		total += max(0, min(i[1].Sub(from), to.Sub(from))-max(i[0].Sub(from), 0))
	}
	return float64(total) / float64(to.Sub(from))
}

// measureWindow runs a loop through a window of real time. It returns the
// Monitor's busy share, and the share by times logged inside the handler and
// around Begin and End.
func measureWindow(t *testing.T, handler func(context.Context)) (got, inside, around float64) {
	m, _ := newMonitor(t)
	ctx, stop := context.WithCancel(t.Context())
	var inner, outer intervals
	var loop sync.WaitGroup
	from := m.Snapshot()
	loop.Go(func() {
		for ctx.Err() == nil {
			time.Sleep(30 * time.Millisecond)
			before := time.Now()
			work := m.Begin("")
			start := time.Now()
			handler(ctx)
			end := time.Now()
			work.End()
			outer = append(outer, [2]time.Time{before, time.Now()})
			inner = append(inner, [2]time.Time{start, end})
		}
	})
	time.Sleep(400 * time.Millisecond)
	to := m.Snapshot()
	stop()
	loop.Wait()
	got = float64(to.BusyTime-from.BusyTime) / float64(to.WorkerTime-from.WorkerTime)
	return got, inner.shareOf(from.Time, to.Time), outer.shareOf(from.Time, to.Time)
}

func TestBusyShareMatchesLoggedIntervals(t *testing.T) {
	for name, handler := range map[string]func(context.Context){
		"CPU-bound": func(context.Context) {
			for start := time.Now(); time.Since(start) < 15*time.Millisecond; { //nolint:revive // spins
			}
		},
		"sleeping": func(context.Context) { time.Sleep(70 * time.Millisecond) },
		"stuck":    func(ctx context.Context) { <-ctx.Done() },
	} {
		t.Run(name, func(t *testing.T) {
			for range 50 {
				got, inside, around := measureWindow(t, handler)
				if got < inside || got > around {
					t.Fatalf("busy share %.4f, want from %.4f to %.4f", got, inside, around)
				}
				// The logs differ if the loop was descheduled between them. Such a
				// window cannot show the Monitor to be within a point.
				if inside > 0 && around-inside <= 0.01 {
					t.Logf("busy share %.4f is %.3f points from the handlers' log", got, 100*math.Abs(got-inside))
					return
				}
			}
			t.Error("no window was logged to within a point")
		})
	}
}

func TestCountersNeverStepBack(t *testing.T) {
	t.Run("one loop", func(t *testing.T) { readWhileWorking(t, 1, 400_000, 7) })
	t.Run("pool", func(t *testing.T) { readWhileWorking(t, 4, 20_000, 7) })
	t.Run("large pool that is seldom resized", func(t *testing.T) { readWhileWorking(t, 80, 2000, 499) })
}

func readWhileWorking(t *testing.T, workers, eventsEach, resizeEvery int) {
	t.Helper()
	readers := []readertest.Reader{readertest.NewReader(t), readertest.NewReader(t)}
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(readers[0].ManualReader), sdkmetric.WithReader(readers[1].ManualReader))
	m, _ := newMonitor(t, dispatcher.WithMeterProvider(provider), dispatcher.WithSamplesPerMinute(6000), dispatcher.WithMaxEventTypes(3))

	var working, reading sync.WaitGroup
	for range workers {
		working.Go(func() {
			defer m.LockThread()()
			for i := range eventsEach {
				work := m.Begin(fmt.Sprint(i % 5))
				if i%resizeEvery == 0 {
					if err := m.SetWorkers(i % max(6, 2*workers)); err != nil {
						t.Error(err)
					}
				}
				work.End()
				work.End()
			}
		})
	}
	ctx, stop := context.WithCancel(t.Context())
	for _, reader := range readers {
		reading.Go(func() {
			var last values
			var lastSnapshot dispatcher.Snapshot
			for ctx.Err() == nil && !t.Failed() {
				now, snapshot := reader.Values(), m.Snapshot()
				for key, was := range last {
					counter := strings.Contains(key, ".time ") || strings.Contains(key, ".events ")
					if counter && now[key] < was || strings.Contains(key, "utilization") && !(was >= 0 && was <= 1) {
						t.Errorf("%s went from %v to %v", key, was, now[key])
					}
				}
				if busy := snapshot.BusyTime - lastSnapshot.BusyTime; busy < 0 || busy > snapshot.WorkerTime-lastSnapshot.WorkerTime {
					t.Errorf("snapshot went from %+v to %+v", lastSnapshot, snapshot)
				}
				last, lastSnapshot = now, snapshot
			}
		})
	}
	working.Wait()
	stop()
	reading.Wait()

	var byType float64
	for _, seconds := range readers[0].Values().Under("headroom.dispatcher.busy.time ") {
		byType += seconds
	}
	if s := m.Snapshot(); s.Events != int64(workers*eventsEach) || s.InFlight != 0 || math.Abs(byType-s.BusyTime.Seconds()) > 1e-9 {
		t.Errorf("finished with %+v and %v s by type", s, byType)
	}
}
