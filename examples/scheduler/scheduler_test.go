package main

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
)

// The scheduler keeps its own accounts, so the SDK's metrics are a second opinion on it.
func TestSchedulerKeepsToCapacityAndLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		provider, reader := readertest.New(t)
		tracker, err := capacity.New(capacity.WithMeterProvider(provider))
		if err != nil {
			t.Fatal(err)
		}
		cluster := newSimulation(1)
		s, err := newScheduler(tracker, queues(), cluster.start)
		if err != nil {
			t.Fatal(err)
		}

		peaks := readertest.Values{}
		for age := time.Duration(0); age < 2*time.Minute; age += heartbeat {
			time.Sleep(heartbeat)
			for _, e := range cluster.step(age) {
				if err := s.handle(e); err != nil {
					t.Fatal(err)
				}
			}
			if age%(2*time.Second) != 0 {
				continue
			}
			now := reader.Values().Under("headroom.")
			for key, v := range now {
				peaks[key] = max(peaks[key], v)
			}
			for key, allocated := range now.Under("cluster.allocated ") {
				partition, resource, _ := strings.Cut(key, " ")
				var running float64
				for _, task := range cluster.tasks {
					if task.job.Partition == partition {
						running += task.job.Resources[resource]
					}
				}
				if allocated != running || allocated > now["cluster.capacity "+key] {
					t.Fatalf("at %v, %s: %v allocated, %v running, capacity %v", age, key, allocated, running, now["cluster.capacity "+key])
				}
			}
			need, reserving := readertest.Values{}, map[string]int{}
			for _, j := range s.jobs {
				for resource, amount := range j.Resources {
					if !j.running {
						need[j.Partition+" root "+resource] += amount
					}
				}
				if j.reserves() {
					reserving[j.Partition]++
				}
			}
			for key, reserved := range now.Under("queue.reserved ") {
				if strings.Contains(key, " root ") && reserved+now["queue.pending "+key] != need[key] {
					t.Fatalf("at %v, %s: %v reserved and %v pending, for jobs that need %v", age, key, reserved, now["queue.pending "+key], need[key])
				}
			}
			for _, partition := range []string{"default", "gpu"} {
				if held := now["queue.absolute_used_capacity "+partition+" root"]; held > 1 || reserving[partition] > 1 {
					t.Fatalf("at %v, %v of %s is held, and %d jobs reserve", age, held, partition, reserving[partition])
				}
			}
			// The gpu partition never shrinks, which could leave a queue over its limit.
			for key, limit := range now.Under("queue.limit gpu root.") {
				if held := now["queue.allocated gpu root."+key] + now["queue.reserved gpu root."+key]; held > limit {
					t.Fatalf("at %v, %s holds %v, over its limit of %v", age, key, held, limit)
				}
			}
		}
		for _, key := range []string{"queue.allocated gpu root.research gpu", "queue.reserved default root cpu", "queue.pending default root cpu", "cluster.used gpu gpu"} {
			if peaks[key] == 0 {
				t.Errorf("%s was never above 0", key)
			}
		}
		if got := reader.Values()["headroom.cluster.capacity default cpu"]; got != 48 {
			t.Errorf("%v CPUs with the spot node away, want 48", got)
		}
	})
}

func TestUnknownProtocolIsRefused(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_METRICS_PROTOCOL", "udp")
	if _, err := newExporter(t.Context()); err == nil || !strings.Contains(err.Error(), `"udp"`) {
		t.Errorf("got error %v, want it to name the protocol", err)
	}
}
