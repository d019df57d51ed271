package yarn

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/semconv"
)

// Settings say where a cluster's ResourceManagers are, and how to ask them.
type Settings struct {
	// Endpoints must not be empty. No other server is ever asked.
	Endpoints []Endpoint
	// User is the name given to Hadoop's simple authentication, if any.
	User string
	// Timeout bounds a whole Read.
	Timeout time.Duration
	// MaxReply bounds each reply, after decompression.
	MaxReply measure.Bytes
}

// Client reads one cluster. It is not safe for concurrent use.
type Client struct {
	http      http.Client
	endpoints []Endpoint
	user      string
	timeout   time.Duration
	maxReply  measure.Bytes

	last int // index of the endpoint that was last active
}

// NewClient returns a Client that sends its requests as base would.
func NewClient(base *http.Client, s Settings) *Client {
	c := &Client{http: *base, endpoints: s.Endpoints, user: s.User, timeout: s.Timeout, maxReply: s.MaxReply}
	c.http.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return c
}

// Read asks the active ResourceManager. It returns what it could learn, and an
// error for each request that failed. The Reading is nil if none is active.
func (c *Client) Read(ctx context.Context) (*Reading, []error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	active, err := c.findActive(ctx)
	if err != nil {
		return nil, []error{err}
	}

	r := &Reading{Picture: cluster.Picture{Since: active.since}}
	var (
		sched             schedulers
		schedErr          error
		pending           map[string]Resources
		restLoad, jmxLoad load
		events            map[event]cluster.Handled
	)
	tasks := []func() error{
		func() (err error) {
			nodes := rest("nodes", "nodes")
			nodes.parameter, nodes.value = "states", nodeStates
			r.Partitions, err = follow(ctx, c, active.Endpoint, nodes, (*decoder).partitions)
			return err
		},
		func() (err error) {
			sched, schedErr = follow(ctx, c, active.Endpoint, rest("scheduler", ""), (*decoder).schedulers)
			if own := sched.own; own.fair && hidesPending(own.root) {
				pending, err = askJMX(ctx, c, active, queueBeans+"*", func(d *decoder) map[string]Resources { return d.pendingByQueue(own.units) })
			}
			return err
		},
	}
	// A Router has no ResourceManager's beans, and its /metrics has zeros for the dispatchers.
	if !active.isRouter {
		tasks = append(tasks,
			func() (err error) {
				restLoad, err = follow(ctx, c, active.Endpoint, rest("metrics", "clusterMetrics"), (*decoder).restLoad)
				return err
			},
			func() (err error) {
				jmxLoad, err = askJMX(ctx, c, active, clusterBean, (*decoder).jmxLoad)
				return err
			},
			func() (err error) {
				events, err = askJMX(ctx, c, active, eventBeans+"*", (*decoder).events)
				return err
			},
		)
	}
	errs := together(tasks...)
	if r.Partitions != nil && len(r.Partitions) == 0 {
		r.Partitions[semconv.DefaultPartition] = emptyPartition()
	}
	refusedByRouter, oldRouter := routerRefusal(schedErr)
	if r.Routed = active.isRouter || refusedByRouter || sched.subclusters != nil; !r.Routed {
		r.setDispatchers(restLoad, jmxLoad, events)
	}
	switch {
	case oldRouter:
		r.NoQueues, schedErr = remedyOldRouter, nil
		if _, lacksInfo := routerRefusal(active.infoErr); lacksInfo {
			active.infoErr = nil
		}
	case sched.subclusters != nil:
		schedErr = r.setFederatedQueues(active.subclusters, sched.subclusters)
	default:
		r.setQueues(sched.own, pending)
	}
	return r, slices.DeleteFunc(append(errs, schedErr, active.infoErr), func(err error) bool { return err == nil })
}

// together runs tasks at the same time, so that one that hangs costs the others nothing.
func together(tasks ...func() error) []error {
	errs := make([]error, len(tasks))
	var wg sync.WaitGroup
	for i, task := range tasks {
		wg.Go(func() { errs[i] = task() })
	}
	wg.Wait()
	return errs
}

// setQueues adds the scheduler's reply to the partitions summed from the nodes.
func (r *Reading) setQueues(s scheduler, pending map[string]Resources) {
	switch {
	case s.root == nil:
		r.UnsupportedScheduler = s.kind
	case s.fair:
		r.Queues = fairQueues(s.root, pending)
	case r.Partitions == nil:
		// One node that sends no utilization makes /nodes fail for all.
		r.Queues = capacityQueues(s.root, nil)
		r.Partitions = rootPartitions(s.root)
	default:
		// A partition that has lost its last node has a capacity of zero.
		for name, root := range s.root.partitions {
			if r.Partitions[name] == nil {
				r.Partitions[name] = emptyPartition(slices.Collect(maps.Keys(root.limit))...)
			}
		}
		r.Queues = capacityQueues(s.root, r.Partitions)
	}
}
