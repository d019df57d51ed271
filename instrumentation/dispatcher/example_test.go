package dispatcher_test

import (
	"context"
	"fmt"
	"log"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

type Event struct {
	kind   string
	queued time.Time
}

func (e Event) Kind() string { return e.kind }

func handle(e Event) { fmt.Println("handled", e.kind) }

func Example() {
	provider := sdkmetric.NewMeterProvider() // give it a reader
	event := Event{kind: "node_update"}

	m, err := dispatcher.New("scheduler", dispatcher.WithMeterProvider(provider))
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	work := m.Begin("node_update")
	handle(event)
	work.End()

	fmt.Println(m.Snapshot().Events, "event")
	// Output:
	// handled node_update
	// 1 event
}

func ExampleFromChannel() {
	m, err := dispatcher.New("scheduler", dispatcher.WithDurationHistogram())
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	defer m.LockThread()()

	ctx, events := context.Background(), make(chan Event, 2)
	events <- Event{"node_added", time.Now()}
	events <- Event{"app_added", time.Now()}
	close(events)

	for event := range dispatcher.FromChannel(ctx, m, events, Event.Kind) {
		m.RecordWait(event.Kind(), time.Since(event.queued))
		handle(event)
	}
	// Output:
	// handled node_added
	// handled app_added
}

func ExampleFromQueue() {
	m, err := dispatcher.New("controller")
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()
	queue := listQueue{waiting: &[]string{"default/web"}, done: new([]string)} // or a client-go work queue
	reconcile := func(key string) { fmt.Println("reconciled", key) }

	for key := range dispatcher.FromQueue(m, queue, nil) {
		reconcile(key)
	}
	// Output: reconciled default/web
}

func ExampleMonitor_Snapshot() {
	m, err := dispatcher.New("scheduler", dispatcher.WithSamplesPerMinute(0))
	if err != nil {
		log.Fatal(err)
	}
	defer m.Close()

	fmt.Println("busy:", m.Snapshot().Utilization)
	// Output: busy: N/A
}
