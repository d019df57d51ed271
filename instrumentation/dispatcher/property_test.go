package dispatcher_test

import (
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

// The expected figures are added up second by second, from a list of all the work.
func TestRandomOperationsAgreeWithAStopwatch(t *testing.T) {
	type entry struct {
		work      dispatcher.Work
		eventType string
		age       float64
		ended     bool
	}
	for seed := range uint64(100) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			m, reader := newMonitor(t, dispatcher.WithSamplesPerMinute(0))
			want, workers := values{"worker.time d": 0}, 1
			var all, running []*entry
			for range 300 {
				switch op := rng.IntN(20); {
				case op < 6 && len(running) <= int(seed%4):
					e := &entry{eventType: string(rune('a' + rng.IntN(3)))}
					e.work = m.Begin(e.eventType)
					all = append(all, e)
					want["events d "+e.eventType] += 0
					want["busy.time d "+e.eventType] += 0
				case op < 12 && len(all) > 0:
					e := all[max(0, len(all)-1-rng.IntN(3))] // it may have ended already
					if len(running) > 0 && rng.IntN(2) == 0 {
						e = running[0]
					}
					e.work.End()
					if !e.ended {
						want["events d "+e.eventType]++
					}
					e.ended = true
				case op < 18:
					time.Sleep(time.Second)
					want["worker.time d"] += float64(max(workers, len(running)))
					for _, e := range running {
						e.age++
						want["busy.time d "+e.eventType]++
					}
				case op < 19:
					workers = rng.IntN(3)
					must(t, m.SetWorkers(workers))
				default:
					want["oldest_event.age d"], want["workers d"], want["workers.busy d"] = 0, float64(max(workers, len(running))), float64(len(running))
					if len(running) > 0 {
						want["oldest_event.age d"] = running[0].age
					}
					if diff := cmp.Diff(want, reader.Values().Under("headroom.dispatcher.")); diff != "" {
						t.Fatalf("seed %d (-want +got):\n%s", seed, diff)
					}
				}
				running = nil
				for _, e := range all {
					if !e.ended {
						running = append(running, e)
					}
				}
			}
		})
	}
}

// Goroutines begin and end events at the same fake instants, in whatever order they happen to run. The
// expected figures come from a plan of which seconds each is busy in.
func TestManyGoroutinesAgreeWithTheirPlan(t *testing.T) {
	const seconds = 60
	for seed := range uint64(40) {
		synctest.Test(t, func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 1))
			goroutines := []int{2, 5, 20, 300}[seed%4]
			workers := 1 + rng.IntN(goroutines)
			m, reader := newMonitor(t, dispatcher.WithSamplesPerMinute(0), dispatcher.WithWorkers(workers))
			var busyIn, endedBy [seconds]int
			var running sync.WaitGroup
			for range goroutines {
				var plan [][2]int
				for from := rng.IntN(3); from < seconds-5; {
					to := from + rng.IntN(5)
					plan = append(plan, [2]int{from, to})
					for s := from; s < to; s++ {
						busyIn[s]++
					}
					endedBy[to]++
					from = to + rng.IntN(3)
				}
				running.Go(func() {
					began := time.Now()
					for _, event := range plan {
						time.Sleep(time.Duration(event[0])*time.Second - time.Since(began))
						work := m.Begin("")
						time.Sleep(time.Duration(event[1]-event[0]) * time.Second)
						work.End()
					}
				})
			}
			m.EventType("")
			want := values{"busy.time d default": 0, "worker.time d": 0}
			for s := range seconds {
				synctest.Wait()
				if rng.IntN(20) == 0 {
					workers = rng.IntN(goroutines)
					must(t, m.SetWorkers(workers))
				}
				want["events d default"] += float64(endedBy[s])
				want["workers d"], want["workers.busy d"] = float64(max(workers, busyIn[s])), float64(busyIn[s])
				if rng.IntN(10) == 0 || s == seconds-1 {
					got := reader.Values().Under("headroom.dispatcher.")
					delete(got, "oldest_event.age d")
					if diff := cmp.Diff(want, got); diff != "" {
						t.Errorf("seed %d, second %d (-want +got):\n%s", seed, s, diff)
					}
				}
				time.Sleep(time.Second)
				want["busy.time d default"] += want["workers.busy d"]
				want["worker.time d"] += want["workers d"]
			}
			running.Wait()
		})
	}
}

func TestEndsThatRaceCountOnce(t *testing.T) {
	m, _ := newMonitor(t)
	const events = 5000
	var ending sync.WaitGroup
	for range events {
		work := m.Begin("")
		ending.Go(work.End)
		work.End()
	}
	ending.Wait()
	if s := m.Snapshot(); s.Events != events || s.InFlight != 0 || s.BusyTime > s.WorkerTime {
		t.Errorf("finished with %+v, want %d events", s, events)
	}
}
