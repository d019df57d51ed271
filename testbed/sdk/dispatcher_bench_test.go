package sdk

import (
	"context"
	"fmt"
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

// BenchmarkEvent measures one event on one goroutine. The SDK's promises are
// begin/clocks at most 2, resolved/clocks 1.6, begin/otel 1/3, and no allocation.
// In begin+other, another event is in flight all the while.
func BenchmarkEvent(b *testing.B) {
	m, _ := newMonitor(b)
	timed, _ := newMonitor(b, dispatcher.WithDurationHistogram())
	pool, _ := newMonitor(b, dispatcher.WithWorkers(2))
	defer pool.Begin("stuck").End()
	resolved, epoch := m.EventType("node_update"), time.Now()
	begin := byName(m)
	c := compare(b, unix.CLOCK_THREAD_CPUTIME_ID, 100, 5000, map[string]func(int){
		"clocks": func(ops int) {
			for range ops {
				_, _ = time.Since(epoch), time.Since(epoch)
			}
		},
		"begin": begin,
		"resolved": func(ops int) {
			for range ops {
				resolved.Begin().End()
			}
		},
		"begin+other":       byName(pool),
		"begin+histogram":   byName(timed),
		"otel":              otelPair(b),
		"client_golang":     prometheusPair(),
		"workqueue":         cycleQueue(b, workqueue.TypedQueueConfig[int]{}),
		"workqueue+metrics": cycleQueue(b, workqueue.TypedQueueConfig[int]{Name: "peer", MetricsProvider: promMetrics{}}),
	})
	for i, with := range c["workqueue+metrics"] {
		c["client-go"] = append(c["client-go"], with-c["workqueue"][i])
	}
	for _, name := range []string{"begin", "resolved", "begin+other", "begin+histogram", "otel", "client_golang", "client-go"} {
		c.reportRatio(b, name, "clocks")
	}
	c.reportRatio(b, "begin", "otel")
	b.ReportMetric(testing.AllocsPerRun(1000, func() { begin(1) }), "allocs:begin")
}

// BenchmarkWorkers has workers do nothing but measure events, which is the
// worst case for the Monitor's lock.
func BenchmarkWorkers(b *testing.B) {
	cases := map[string]func(int){}
	for _, workers := range []int{1, 2, 64} {
		m, _ := newMonitor(b, dispatcher.WithWorkers(workers))
		for name, work := range map[string]func(int){"begin": byName(m), "otel": otelPair(b), "client_golang": prometheusPair()} {
			cases[fmt.Sprint(name, "@", workers)] = func(ops int) {
				var pool sync.WaitGroup
				for range workers {
					pool.Go(func() { work(ops / workers) })
				}
				pool.Wait()
			}
		}
	}
	c := compare(b, unix.CLOCK_PROCESS_CPUTIME_ID, 7, 128_000, cases)
	for _, workers := range []string{"@2", "@64"} {
		c.reportRatio(b, "begin"+workers, "begin@1")
		c.reportRatio(b, "begin"+workers, "otel"+workers)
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
