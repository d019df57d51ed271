// Package recipes measures the loops that FromChannel and FromQueue do not fit. Copy what you need.
package recipes

import (
	"context"

	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
)

// Loop selects from several channels. Its Monitor outlives Run, so that the backlog shows while nothing reads it.
type Loop struct {
	monitor     *dispatcher.Monitor
	nodes, jobs <-chan string
}

// NewLoop takes what waits in all the channels for the backlog.
func NewLoop(nodes, jobs <-chan string, options ...dispatcher.Option) (*Loop, error) {
	backlog := dispatcher.WithQueueSize(func() int { return len(nodes) + len(jobs) })
	m, err := dispatcher.New("scheduler", append(options, backlog)...)
	return &Loop{m, nodes, jobs}, err
}

// Close ends the Loop's series.
func (l *Loop) Close() error { return l.monitor.Close() }

// Run handles events until ctx is done or a channel is closed. Each case is a type of event.
func (l *Loop) Run(ctx context.Context, handle func(string) error) {
	for {
		select {
		case node, open := <-l.nodes:
			if !open {
				return
			}
			work := l.monitor.Begin("node_update") // within the case, so that waiting is not busy time
			work.EndWithError(handle(node))
		case job, open := <-l.jobs:
			if !open {
				return
			}
			work := l.monitor.Begin("job_submitted")
			work.EndWithError(handle(job))
		case <-ctx.Done():
			return
		}
	}
}
