package dispatcher

import (
	"math/rand/v2"
	"runtime/debug"
	"testing"
)

// deeper calls f with some frames more on the stack.
//
//go:noinline
func deeper(frames int, f func()) {
	if frames == 0 {
		f()
	} else {
		deeper(frames-1, f)
	}
}

// A lane that Begin fails to find shows as a held event, since the lanes are then recalled.
func TestAFullPoolsEventsStayInLanes(t *testing.T) {
	const workers = 1000
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a collection may move the stack
	for frames := range 200 {                        // wherever on the stack Begin and End run
		m, err := New("d", WithWorkers(workers), WithSamplesPerMinute(0))
		if err != nil {
			t.Fatal(err)
		}
		inFlight, rng := make([]Work, workers), rand.New(rand.NewPCG(1, 0))
		deeper(frames+500, func() {}) // so that the stack need not move later
		deeper(frames, func() {
			for i := range inFlight {
				inFlight[i] = m.Begin("a")
			}
			for range 100 {
				i := rng.IntN(workers)
				inFlight[i].End()
				inFlight[i] = m.Begin("a")
			}
		})
		if held := len(m.pool.held); held > 0 {
			t.Errorf("%d frames down, %d events are held", frames, held)
		}
		if err := m.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
