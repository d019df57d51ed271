package dispatcher_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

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
		expect(t, reader, "queue.size ", values{})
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
