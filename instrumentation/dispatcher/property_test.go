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
					want["oldest_event.age d"] = 0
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
