package dispatcher_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

func filled(events ...string) chan string {
	ch := make(chan string, len(events))
	for _, e := range events {
		ch <- e
	}
	return ch
}

func TestWorkersShareAChannel(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithWorkers(2))
		ctx, cancel := context.WithCancel(t.Context())
		events := filled("a", "a", "b", "b", "c", "c", "c")
		for range 2 {
			go func() {
				for range dispatcher.FromChannel(ctx, m, events, strings.ToUpper) {
					time.Sleep(time.Second)
				}
			}()
		}
		pass(1500 * time.Millisecond)
		expect(t, reader, "busy.time d ", values{"A": 2, "B": 1})
		expect(t, reader, "queue.size ", values{"d": 3})

		cancel()
		pass(time.Minute)
		expect(t, reader, "events d ", values{"A": 2, "B": 2})
		expect(t, reader, "queue.size ", values{"d": 3})
	})
}

func TestTheBacklogOutlivesItsLoops(t *testing.T) {
	m, reader := newMonitor(t)
	takeOne := func(ch chan string) {
		for range dispatcher.FromChannel(t.Context(), m, ch, nil) {
			break
		}
	}
	first := filled("a", "b", "c")
	takeOne(first)
	expect(t, reader, "queue.size ", values{"d": 2})
	expect(t, reader, "workers", values{" d": 0, ".busy d": 0})

	takeOne(first)
	takeOne(first)
	expect(t, reader, "queue.size ", values{"d": 0})
	first <- "later"
	expect(t, reader, "queue.size ", values{"d": 1})

	for range 100 { // each takes the place of the one before
		takeOne(filled("a", "b", "c", "d"))
	}
	expect(t, reader, "queue.size ", values{"d": 3})
}

func TestADeadLoopsBacklogCountsBesideOtherChannels(t *testing.T) {
	m, reader := newMonitor(t)
	batch := func() chan string {
		ch := filled("a", "b")
		close(ch)
		return ch
	}
	for range dispatcher.FromChannel(t.Context(), m, batch(), nil) {
		for range dispatcher.FromChannel(t.Context(), m, filled("a", "b", "c", "d"), nil) {
			expect(t, reader, "workers", values{" d": 2, ".busy d": 2})
			break
		}
	}
	for range 3 {
		for range dispatcher.FromChannel(t.Context(), m, batch(), nil) {
			continue
		}
		expect(t, reader, "queue.size ", values{"d": 3})
	}
}

func TestARestartLeavesNoBacklogBehind(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t)
		start := func(channels ...chan string) context.CancelFunc {
			ctx, stop := context.WithCancel(t.Context())
			for _, ch := range channels {
				go func() {
					for range dispatcher.FromChannel(ctx, m, ch, nil) {
						time.Sleep(time.Second)
					}
				}()
			}
			synctest.Wait()
			return stop
		}
		start(filled("a", "b"), filled("a", "b", "c"))()
		pass(time.Minute)
		expect(t, reader, "queue.size ", values{"d": 3})

		start(filled("a", "b", "c", "d", "e"))()
		expect(t, reader, "queue.size ", values{"d": 4})
		stop := start(filled()) // while the last one's handler still runs
		pass(time.Minute)
		expect(t, reader, "queue.size ", values{"d": 0})
		stop()
		pass(time.Minute)
		expect(t, reader, "queue.size ", values{"d": 0})
	})
}

func TestChannelLoopEndsOnCloseEvenWithoutAMonitor(t *testing.T) {
	events := filled("a", "b")
	close(events)
	if got := slices.Collect(dispatcher.FromChannel(t.Context(), nil, events, nil)); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %q", got)
	}
}

// listQueue cannot be compared. The testbed uses client-go's real queue.
type listQueue struct {
	waiting, done *[]string
	_             []int
}

func (q listQueue) Len() int         { return len(*q.waiting) }
func (q listQueue) Done(item string) { *q.done = append(*q.done, item) }

func (q listQueue) Get() (item string, shutdown bool) {
	if q.Len() == 0 {
		return "", true
	}
	item, *q.waiting = (*q.waiting)[0], (*q.waiting)[1:]
	return item, false
}

func TestWorkEndsHoweverTheLoopBodyDoes(t *testing.T) {
	m, reader := newMonitor(t)
	items := []string{"continue", "break", "panic", "last"}
	q := listQueue{waiting: &[]string{}, done: &[]string{}}
	*q.waiting = items
	var panicked any
	for range 3 {
		func() {
			defer func() {
				if p := recover(); p != nil {
					panicked = p
				}
			}()
			for item := range dispatcher.FromQueue(m, q, nil) {
				if item == "break" {
					break
				}
				if item == "panic" {
					panic(item)
				}
			}
		}()
	}
	expect(t, reader, "events d ", values{"default": 4})
	expect(t, reader, "failures ", values{"panic d default": 1})
	if !slices.Equal(*q.done, items) || m.Snapshot().InFlight != 0 || panicked != "panic" {
		t.Errorf("done %q, %d in flight, recovered %v", *q.done, m.Snapshot().InFlight, panicked)
	}
}

func TestQueueSizeFunction(t *testing.T) {
	var size func() int
	m, reader := newMonitor(t, dispatcher.WithQueueSize(func() int { return size() }))
	for range dispatcher.FromChannel(t.Context(), m, filled("a", "b"), nil) {
		size = func() int { m.Begin("reentrant").End(); return 7 }
		expect(t, reader, "queue.size ", values{"d": 7})
		break
	}
	for _, size = range []func() int{func() int { return -1 }, func() int { panic("broken queue") }} {
		expect(t, reader, "queue.size ", values{})
		expect(t, reader, "events d ", values{"default": 1, "reentrant": 1})
	}
}

func TestLoopsAreTheWorkersUnlessTheCallerSays(t *testing.T) {
	for want, option := range map[float64]dispatcher.Option{0.25: nil, 0.125: dispatcher.WithWorkers(16)} {
		synctest.Test(t, func(t *testing.T) {
			m, reader := newMonitor(t, option)
			events := make(chan string)
			for range 8 {
				go func() {
					for range dispatcher.FromChannel(t.Context(), m, events, nil) {
						time.Sleep(time.Second)
					}
				}()
			}
			for range 5 { // two of the eight are busy at any time
				events <- ""
				events <- ""
				pass(time.Second)
			}
			expect(t, reader, "utilization ", values{"d": want})
			close(events)
			synctest.Wait()
			if got := m.Snapshot().Workers; option == nil && got != 1 {
				t.Errorf("%d workers after the loops ended, want 1", got)
			}
		})
	}
}

func TestAQueueLockedByAStuckHandlerCostsOnlyItsSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		unlocked := make(chan struct{})
		m, reader := newMonitor(t, dispatcher.WithQueueSize(func() int { calls.Add(1); <-unlocked; return 4 }))
		m.Begin("a")
		pass(time.Minute)

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		must(t, reader.Collect(ctx, new(metricdata.ResourceMetrics)))
		expect(t, reader, "queue.size ", values{})
		for range 3 { // these no longer wait
			expect(t, reader, "oldest_event.age ", values{"d": 61})
		}
		if calls.Load() != 1 {
			t.Errorf("%d calls are waiting, want 1", calls.Load())
		}
		close(unlocked)
		synctest.Wait()
		expect(t, reader, "queue.size ", values{"d": 4})
	})
}
