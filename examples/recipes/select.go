// Package recipes measures the loops that FromChannel and FromQueue do not fit. Copy what you need.
package recipes

import (
	"context"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

// Select is one loop over several channels. Each case is a type of event, and the backlog is what waits in all of them.
func Select(ctx context.Context, nodes, jobs <-chan string, handle func(string) error, options ...dispatcher.Option) error {
	backlog := dispatcher.WithQueueSize(func() int { return len(nodes) + len(jobs) })
	m, err := dispatcher.New("scheduler", append(options, backlog)...)
	if err != nil {
		return err
	}
	defer m.Close()
	for {
		select {
		case node := <-nodes:
			work := m.Begin("node_update") // within the case, so that waiting is not busy time
			work.EndWithError(handle(node))
		case job := <-jobs:
			work := m.Begin("job_submitted")
			work.EndWithError(handle(job))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
