// Command scheduler is a small batch scheduler instrumented with Headroom's SDK.
// The scheduling is real; the nodes and jobs are simulated.
//
// It exports OTLP to localhost until interrupted, and honours the standard
// OTEL_EXPORTER_OTLP_* and OTEL_METRIC_EXPORT_INTERVAL variables.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

func main() {
	seed := flag.Uint64("seed", 1, "seed of the simulated workload")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *seed)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, seed uint64) error {
	provider, err := newMeterProvider(ctx)
	if err != nil {
		return err
	}
	tracker, err := capacity.New(capacity.WithMeterProvider(provider),
		capacity.WithMinimumAllocation(capacity.Resources{capacity.CPU: 1, capacity.Memory: gib}))
	if err != nil {
		return err
	}
	defer tracker.Close()
	monitor, err := dispatcher.New("scheduler", dispatcher.WithMeterProvider(provider), dispatcher.WithDurationHistogram())
	if err != nil {
		return err
	}
	defer monitor.Close()

	cluster := newSimulation(seed)
	s, err := newScheduler(tracker, queues(), cluster.start)
	if err != nil {
		return err
	}
	go cluster.run(ctx)

	defer monitor.LockThread()()
	for e := range dispatcher.FromChannel(ctx, monitor, cluster.events, event.typeName) {
		monitor.RecordWait(e.typeName(), time.Since(e.sent))
		if err := s.handle(e); err != nil {
			log.Print(err)
		}
	}

	log.Printf("handled %d events; busy %v", monitor.Snapshot().Events, monitor.Snapshot().Utilization)
	// The last export comes before the deferred Closes, which end the series.
	// A collector that has gone first is no failure of the scheduler's.
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 3*time.Second)
	defer cancel()
	if err := provider.Shutdown(last); err != nil {
		log.Printf("last export: %v", err)
	}
	return nil
}
