package capacity_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/semconv"
)

func Example() {
	reader := sdkmetric.NewManualReader()
	provider := sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))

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

func ExampleTracker_ReplaceValid() {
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
	waiting := []capacity.Request{{ID: "c2", Queue: "root.scavenger", Resources: capacity.Resources{capacity.Memory: 8 << 30}}}
	err = tracker.ReplaceValid(capacity.State{Queues: queues, Nodes: nodes, Allocations: running, Requests: waiting})
	if err != nil {
		log.Print(err)
	}

	printUsedCapacity(reader)
	// Unordered output:
	// root 0.25
	// root.scavenger 2
}

func ExampleQueues() {
	data, err := os.ReadFile("testdata/queues.yaml")
	if err != nil {
		log.Fatal(err)
	}
	tracker, err := capacity.New()
	if err != nil {
		log.Fatal(err)
	}
	defer tracker.Close()

	var queues capacity.Queues
	if err = yaml.Unmarshal(data, &queues); err == nil {
		err = tracker.SetQueues(queues...)
	}
	fmt.Println(len(queues), "queues, with error", err)
	// Output: 3 queues, with error <nil>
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
