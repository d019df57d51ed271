package sdk

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"golang.org/x/sys/unix"
	"k8s.io/client-go/util/workqueue"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/semconv"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

func newMonitor(tb testing.TB, options ...dispatcher.Option) (*dispatcher.Monitor, readertest.Reader) {
	provider, reader := readertest.New(tb)
	m, err := dispatcher.New("d", append(options, dispatcher.WithMeterProvider(provider))...)
	harness.Must(tb, err)
	tb.Cleanup(func() { harness.Must(tb, m.Close()) })
	return m, reader
}

// byName cycles through event types of the kind that YARN's scheduler has.
func byName(m *dispatcher.Monitor) func(int) {
	types := [16]string{
		"node_added", "node_removed", "node_update", "node_resource_update", "node_labels_update", "node_attributes_update",
		"app_added", "app_removed", "app_attempt_added", "app_attempt_removed", "container_expired", "release_container",
		"kill_reserved_container", "mark_container_for_preemption", "mark_container_for_killable", "manage_queue",
	}
	return func(ops int) {
		for i := range ops {
			m.Begin(types[i%len(types)]).End()
		}
	}
}

func resolved(m *dispatcher.Monitor) func(int) {
	eventType := m.EventType("node_update")
	return func(ops int) {
		for range ops {
			eventType.Begin().End()
		}
	}
}

// beside returns a Monitor of so many workers, with other events in flight all the while.
func beside(b *testing.B, workers, others int) *dispatcher.Monitor {
	m, _ := newMonitor(b, dispatcher.WithWorkers(workers))
	for range others {
		m.Begin("stuck")
	}
	return m
}

// inTurn keeps so many events in flight. It ends one at random and begins another, as a pool of workers that wait for I/O does.
func inTurn(b *testing.B, workers int) func(int) {
	m, inFlight, order := beside(b, workers, 0), make([]dispatcher.Work, workers), rand.New(rand.NewPCG(1, 0)).Perm(workers)
	return func(ops int) {
		for ops > 0 {
			for _, i := range order[:min(ops, workers)] {
				inFlight[i].End()
				inFlight[i] = m.Begin("node_update")
			}
			ops -= workers
		}
	}
}

// bareRecord is one Record, with no clock, into a histogram like the Monitor's.
func bareRecord(b *testing.B) func(int) {
	provider, _ := readertest.New(b)
	histogram, err := provider.Meter("peer").Float64Histogram("duration",
		metric.WithExplicitBucketBoundaries(1e-5, 3e-5, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300))
	harness.Must(b, err)
	attrs := attribute.NewSet(semconv.DispatcherNameKey.String("d"), semconv.EventTypeKey.String("node_update"))
	ctx, record := context.Background(), []metric.RecordOption{metric.WithAttributeSet(attrs)}
	return func(ops int) {
		for range ops {
			histogram.Record(ctx, 3e-8, record...)
		}
	}
}

// The peers get the cheapest clock and attributes resolved beforehand.
func otelPair(b *testing.B) func(int) {
	provider, _ := readertest.New(b)
	histogram, err := provider.Meter("peer").Float64Histogram("duration")
	harness.Must(b, err)
	counter, err := provider.Meter("peer").Int64Counter("events")
	harness.Must(b, err)
	attrs := metric.WithAttributeSet(attribute.NewSet(attribute.String("name", "d"), attribute.String("type", "node_update")))
	ctx, epoch, record, add := context.Background(), time.Now(), []metric.RecordOption{attrs}, []metric.AddOption{attrs}
	return func(ops int) {
		for range ops {
			start := time.Since(epoch)
			histogram.Record(ctx, (time.Since(epoch) - start).Seconds(), record...)
			counter.Add(ctx, 1, add...)
		}
	}
}

func prometheusPair() func(int) {
	epoch, histogram, counter := time.Now(), promMetrics{}.NewLatencyMetric(""), promMetrics{}.NewAddsMetric("")
	return func(ops int) {
		for range ops {
			start := time.Since(epoch)
			histogram.Observe((time.Since(epoch) - start).Seconds())
			counter.Inc()
		}
	}
}

// cycleQueue passes items through a client-go queue, with its metrics or without.
func cycleQueue(b *testing.B, config workqueue.TypedQueueConfig[int]) func(int) {
	q := workqueue.NewTypedWithConfig(config)
	b.Cleanup(q.ShutDown)
	return func(ops int) {
		for i := range ops {
			q.Add(i)
			item, _ := q.Get()
			q.Done(item)
		}
	}
}

// BenchmarkEvent measures one event on one goroutine. Each +N has so many other
// events in flight, and in +surplus they take up all the workers.
//
// The SDK aims at 1.3 times the clocks for a resolved type, 1.5 times for any
// case by name, a histogram that adds 1 record, and no allocation.
func BenchmarkEvent(b *testing.B) {
	m, _ := newMonitor(b)
	timed, _ := newMonitor(b, dispatcher.WithDurationHistogram())
	epoch, failing, failure := time.Now(), m.EventType("bind"), fmt.Errorf("bind: %w", context.DeadlineExceeded)
	ours := map[string]func(int){
		"resolved": resolved(m), "resolved+histogram": resolved(timed),
		"name": byName(m), "name+1": byName(beside(b, 2, 1)), "name+1000": byName(beside(b, 1001, 1000)), "name+surplus": byName(beside(b, 1, 1)),
		"name+63-in-turn": inTurn(b, 64), "name+999-in-turn": inTurn(b, 1000),
		"failure": func(ops int) {
			for range ops {
				failing.Begin().EndWithError(failure)
			}
		},
	}
	cases := map[string]func(int){
		"clocks": func(ops int) {
			for range ops {
				_, _ = time.Since(epoch), time.Since(epoch)
			}
		},
		"record":            bareRecord(b),
		"otel":              otelPair(b),
		"client_golang":     prometheusPair(),
		"workqueue":         cycleQueue(b, workqueue.TypedQueueConfig[int]{}),
		"workqueue+metrics": cycleQueue(b, workqueue.TypedQueueConfig[int]{Name: "peer", MetricsProvider: promMetrics{}}),
	}
	maps.Copy(cases, ours)
	c := compare(b, unix.CLOCK_THREAD_CPUTIME_ID, 300, 5000, cases)
	c.subtract("client-go", "workqueue+metrics", "workqueue")
	c.subtract("histogram", "resolved+histogram", "resolved")
	c.reportRatio(b, "histogram", "record")
	for _, name := range []string{"otel", "client_golang", "client-go"} {
		c.reportRatio(b, name, "clocks")
	}
	var allocs float64
	for name, run := range ours {
		c.reportRatio(b, name, "clocks")
		allocs += testing.AllocsPerRun(10, func() { run(1000) })
	}
	b.ReportMetric(allocs, "allocs")
}

// BenchmarkWorkers has workers do nothing but measure events, which is the worst
// case for anything that they share. The SDK aims to cost less than client_golang
// with a resolved type. In unsized, the Monitor has not been told how many they are.
func BenchmarkWorkers(b *testing.B) {
	cases, pools := map[string]func(int){}, []int{1, 2, 8, 64}
	for _, workers := range pools {
		m, _ := newMonitor(b, dispatcher.WithWorkers(workers))
		unsized, _ := newMonitor(b)
		for name, work := range map[string]func(int){
			"resolved": resolved(m), "name": byName(m), "unsized": resolved(unsized), "otel": otelPair(b), "client_golang": prometheusPair(),
		} {
			cases[fmt.Sprint(name, "@", workers)] = func(ops int) {
				var pool sync.WaitGroup
				for range workers {
					pool.Go(func() { work(ops / workers) })
				}
				pool.Wait()
			}
		}
	}
	c := compare(b, unix.CLOCK_PROCESS_CPUTIME_ID, 15, 256_000, cases)
	for _, workers := range pools {
		c.reportRatio(b, fmt.Sprint("resolved@", workers), fmt.Sprint("client_golang@", workers))
	}
}

// promMetrics backs a client-go queue with plain client_golang metrics.
type promMetrics struct{}

func (promMetrics) NewDepthMetric(string) workqueue.GaugeMetric {
	return prometheus.NewGauge(prometheus.GaugeOpts{Name: "depth"})
}

func (promMetrics) NewAddsMetric(string) workqueue.CounterMetric {
	return prometheus.NewCounter(prometheus.CounterOpts{Name: "total"})
}

func (promMetrics) NewLatencyMetric(string) workqueue.HistogramMetric {
	return prometheus.NewHistogram(prometheus.HistogramOpts{Name: "seconds"})
}

func (promMetrics) NewUnfinishedWorkSecondsMetric(string) workqueue.SettableGaugeMetric {
	return prometheus.NewGauge(prometheus.GaugeOpts{Name: "seconds"})
}

func (p promMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return p.NewLatencyMetric(name)
}

func (p promMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return p.NewUnfinishedWorkSecondsMetric(name)
}

func (p promMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return p.NewAddsMetric(name)
}
