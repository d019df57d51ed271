// Package yarn reads a Hadoop YARN ResourceManager's REST and JMX interfaces into a picture of its cluster.
package yarn

import "github.com/otel-headroom/headroom/internal/cluster"

// Reading is what the active ResourceManager said at one time. What it did not say, or could not be
// asked, is left out. Since is when it last became active, and its event counts start again then.
type Reading struct {
	cluster.Picture
	// UnsupportedScheduler is the type of a scheduler whose queues cannot be read.
	UnsupportedScheduler string
	// Routed says that a Router answered, which tells nothing of the ResourceManagers' dispatchers.
	Routed bool
	// NoQueues is the remedy, if a Router's queues cannot be had.
	NoQueues string
}

// The ResourceManager's two event loops.
const (
	SchedulerDispatcher = "scheduler"
	MainDispatcher      = "resourcemanager"
)
