package recipes

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

// handle takes a second.
func handle(name string) error {
	if time.Sleep(time.Second); name == "bad" {
		return io.EOF
	}
	return nil
}

func expectAfter(t *testing.T, d time.Duration, reader readertest.Reader, want readertest.Values) {
	t.Helper()
	time.Sleep(d)
	synctest.Wait()
	if diff := cmp.Diff(want, reader.Values().Under("headroom.dispatcher.")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLoop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, reader := readertest.New(t)
		nodes, jobs := make(chan string, 8), make(chan string, 8)
		ctx, stop := context.WithCancel(t.Context())
		loop, err := NewLoop(nodes, jobs, dispatcher.WithMeterProvider(provider), dispatcher.WithSamplesPerMinute(0))
		if err != nil {
			t.Fatal(err)
		}
		defer loop.Close()
		go loop.Run(ctx, handle)
		jobs <- "bad"
		time.Sleep(3 * time.Second)
		nodes <- "n1"
		synctest.Wait()
		nodes <- "n2"
		jobs <- "j1"
		expectAfter(t, time.Second/2, reader, readertest.Values{
			"events scheduler job_submitted": 1, "busy.time scheduler job_submitted": 1, "failures *errors.errorString scheduler job_submitted": 1,
			"events scheduler node_update": 0, "busy.time scheduler node_update": 0.5, "oldest_event.age scheduler": 0.5,
			"worker.time scheduler": 3.5, "workers scheduler": 1, "workers.busy scheduler": 1, "queue.size scheduler": 2,
		})
		stop()
		time.Sleep(time.Minute)
		jobs <- "j2"
		if got, want := reader.Values()["headroom.dispatcher.queue.size scheduler"], len(nodes)+len(jobs); got != float64(want) {
			t.Errorf("the backlog is %v once the loop has ended, want %d", got, want)
		}
	})
}

func TestBinder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, reader := readertest.New(t)
		b, err := NewBinder(2, dispatcher.WithMeterProvider(provider), dispatcher.WithSamplesPerMinute(0))
		if err != nil {
			t.Fatal(err)
		}
		defer b.Close()
		ended := make(chan error)
		go func() {
			ended <- b.BindAll(t.Context(), []string{"a", "bad", "c", "d", "e"}, func(_ context.Context, pod string) error { return handle(pod) })
		}()
		expectAfter(t, 1500*time.Millisecond, reader, readertest.Values{
			"events binder bind": 2, "busy.time binder bind": 3, "failures *errors.errorString binder bind": 1, "oldest_event.age binder": 0.5,
			"worker.time binder": 3, "workers binder": 2, "workers.busy binder": 2, "queue.size binder": 1,
		})
		if err := <-ended; !errors.Is(err, io.EOF) {
			t.Errorf("got error %v", err)
		}
	})
}
