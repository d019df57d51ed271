package capacity_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/semconv"
)

func Example() {
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader), sdkmetric.WithCardinalityLimit(100_000))

	tracker, err := capacity.New(capacity.WithMeterProvider(provider))
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	job := capacity.Resources{capacity.CPU: 4, capacity.GPU: 3}
	err = errors.Join(
		tracker.SetQueues(
			capacity.Queue{Path: "root.train", Guarantee: capacity.Percent(75)},
			capacity.Queue{Path: "root.serve", Guarantee: capacity.Percent(25), Limit: capacity.Percent(50)},
		),
		tracker.SetNode(capacity.Node{
			ID: "n1", Partition: "gpu",
			Capacity: capacity.Resources{capacity.CPU: 64, capacity.Memory: 512 << 30, capacity.GPU: 8},
		}),
		tracker.Request(capacity.Request{ID: "job-1", Queue: "root.serve", Partition: "gpu", Resources: job}),
		tracker.Allocate(capacity.Allocation{ID: "job-1", Queue: "root.serve", Node: "n1", Resources: job}),
	)
	if err != nil {
		log.Print(err)
	}

	printUsedCapacity(reader)
	// Unordered output:
	// root 0.375
	// root.train 0
	// root.serve 1.5
}

func ExampleTracker_Replace() {
	reader := sdkmetric.NewManualReader()
	tracker, err := capacity.New(
		capacity.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))),
		capacity.WithCalculator(capacity.MemoryOnly),
		capacity.WithMinimumAllocation(capacity.Resources{capacity.Memory: 1 << 30}),
	)
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	queues := []capacity.Queue{{Path: "root.scavenger"}} // guaranteed nothing
	nodes := []capacity.Node{{ID: "n1", Capacity: capacity.Resources{capacity.Memory: 8 << 30}}}
	running := []capacity.Allocation{
		{ID: "c1", Queue: "root.scavenger", Node: "n1", Resources: capacity.Resources{capacity.Memory: 2 << 30}},
	}
	err = tracker.Replace(capacity.State{Queues: queues, Nodes: nodes, Allocations: running})
	if err != nil {
		log.Print(err)
	}

	printUsedCapacity(reader)
	// Unordered output:
	// root 0.25
	// root.scavenger 2
}

func printUsedCapacity(reader sdkmetric.Reader) {
	var collected metricdata.ResourceMetrics
	if err := reader.Collect(context.Background(), &collected); err != nil {
		log.Print(err)
		return
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		if m.Name == semconv.QueueUsedCapacityName {
			for _, p := range m.Data.(metricdata.Gauge[float64]).DataPoints {
				queue, _ := p.Attributes.Value(semconv.QueueKey)
				fmt.Println(queue.AsString(), p.Value)
			}
		}
	}
}
