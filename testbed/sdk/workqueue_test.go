package sdk

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/util/workqueue"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

func TestClientGoWorkQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, reader := newMonitor(t, dispatcher.WithWorkers(2))
		queue := workqueue.NewTypedRateLimitingQueue(workqueue.DefaultTypedControllerRateLimiter[string]())
		for _, key := range []string{"stuck", "a", "b", "c", "d"} {
			queue.Add(key)
		}
		unstick := make(chan struct{})
		var workers sync.WaitGroup
		for range 2 {
			workers.Go(func() {
				for key := range dispatcher.FromQueue(m, queue, nil) {
					if key == "stuck" {
						<-unstick
					} else {
						time.Sleep(time.Second)
					}
				}
			})
		}
		check := func(after time.Duration, want readertest.Values) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			if diff := cmp.Diff(want, reader.Values().Under("headroom.dispatcher.")); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		}

		check(1500*time.Millisecond, readertest.Values{
			"events d default": 1, "busy.time d default": 3, "worker.time d": 3, "queue.size d": 2,
			"oldest_event.age d": 1.5, "utilization d": 1, "utilization.max d": 1, "workers d": 2, "workers.busy d": 2,
		})
		// client-go holds back a key that is being handled until its Done.
		queue.Add("b")
		check(8500*time.Millisecond, readertest.Values{
			"events d default": 5, "busy.time d default": 15, "worker.time d": 20, "queue.size d": 0,
			"oldest_event.age d": 10, "utilization d": 0.75, "utilization.max d": 1, "workers d": 2, "workers.busy d": 1,
		})

		close(unstick)
		queue.ShutDownWithDrain() // returns only once every item is Done
		queue.ShutDown()
		workers.Wait()
	})
}
