// Package controlplane reads Kubernetes' API server and scheduler into pictures of the cluster: one of
// its node pools and namespaces, and one of Kueue's queues.
package controlplane

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

const (
	remedyNodeRights  = "allow the collector to list and watch nodes"
	remedyPodRights   = "allow the collector to list and watch pods in all namespaces"
	remedyQuotaRights = "to see the namespaces' limits, allow list and watch on resourcequotas in all namespaces"
)

// Settings say how to reach a cluster, and how to divide its nodes.
type Settings struct {
	API *kubeapi.Client
	// Scheduler gets kube-scheduler's metrics at its own URL. It may be nil.
	Scheduler  *kubeapi.Client
	PoolLabels kubernetes.PoolLabels
	// Patience is how long a Read waits for a list to end, and for the scheduler.
	Patience time.Duration
}

// mirror is a kubeapi.Mirror of any resource.
type mirror interface {
	Run(context.Context)
	State() kubeapi.State
}

// Cluster follows one cluster. Only one Read may run at a time.
type Cluster struct {
	settings  Settings
	nodes     *kubeapi.Mirror[nodeObject, *node]
	pods      *kubeapi.Mirror[podObject, pod]
	quotas    *kubeapi.Mirror[quotaObject, quota]
	kueue     *kueue
	scheduler scheduler
	mirrors   []mirror
	history   cluster.History
}

// New returns a Cluster. It asks for nothing until it is run.
func New(s Settings) *Cluster {
	const core = "/api/v1"
	rule := podspec.ByContainer
	c := &Cluster{settings: s, scheduler: scheduler{client: s.Scheduler, timeout: s.Patience}}
	c.kueue = newKueue(s.API, c.awaitServer)
	c.nodes = kubeapi.NewMirror(s.API, kubeapi.Resource[nodeObject, *node]{
		Name: "nodes", Prepare: func(context.Context) (string, error) { return core, nil },
		Keep: func(o *nodeObject, _ *node) (*node, bool, error) {
			n, err := newNode(o, s.PoolLabels)
			return n, true, err
		},
	})
	c.pods = kubeapi.NewMirror(s.API, kubeapi.Resource[podObject, pod]{
		Name: "pods", FieldSelector: unfinished, Remember: func(p pod) bool { return !p.bound() },
		Prepare: func(ctx context.Context) (string, error) {
			c.awaitServer(ctx)
			rule = ruleOf(ctx, s.API, rule)
			return core, nil
		},
		Keep: func(o *podObject, before pod) (pod, bool, error) { return newPod(o, before, rule, s.PoolLabels) },
	})
	c.quotas = kubeapi.NewMirror(s.API, kubeapi.Resource[quotaObject, quota]{
		Name: "resourcequotas", Keep: newQuota,
		Prepare: func(ctx context.Context) (string, error) {
			c.awaitServer(ctx)
			return core, nil
		},
	})
	c.mirrors = []mirror{c.nodes, c.pods, c.quotas, c.kueue.clusterQueues, c.kueue.localQueues, c.kueue.workloads}
	return c
}

// ruleOf returns how the cluster's release counts a resize, or else the rule so far.
func ruleOf(ctx context.Context, api *kubeapi.Client, before podspec.Rule) podspec.Rule {
	release, _ := kubeapi.GetJSON[struct {
		Minor string `json:"minor"`
	}](ctx, api, "/version") // the list that follows reports a server that fails
	switch minor, err := strconv.Atoi(strings.TrimSuffix(release.Minor, "+")); {
	case err != nil:
		return before
	case minor >= 37:
		return podspec.ByTotal
	}
	return podspec.ByContainer
}

// Run follows the cluster until ctx ends.
func (c *Cluster) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, m := range c.mirrors {
		running.Go(func() { m.Run(ctx) })
	}
	running.Wait()
	c.settings.API.Close()
	if c.settings.Scheduler != nil {
		c.settings.Scheduler.Close()
	}
}

// Read returns what is known now. Each picture's sources say what is not. Kueue's is nil if it is not installed.
func (c *Cluster) Read(ctx context.Context) (pools, kueue *cluster.Picture) {
	var listing sync.WaitGroup
	listing.Go(func() { c.awaitLists(ctx) })
	loop, loopStatus := c.scheduler.read(ctx)
	listing.Wait()

	t := newTally()
	nodes := c.nodes.Each(t.addNode)
	if nodes.Phase != kubeapi.Current {
		t.withoutNodes()
	}
	pods, quotas := c.pods.Each(t.addPod), c.quotas.Each(t.addQuota)
	pools = &cluster.Picture{
		Source: statusOf(kubernetes.APISource,
			part{nodes, health.Failing, remedyNodeRights}, part{pods, health.Failing, remedyPodRights}, part{quotas, health.Unavailable, remedyQuotaRights}),
		OtherSources: []health.Status{loopStatus},
	}
	if isDown(nodes) { // the other resources only wait for it
		pools.Source = statusOf(kubernetes.APISource, part{State: nodes})
	}
	if loop != nil {
		pools.Dispatchers = map[string]*cluster.Dispatcher{"scheduler": loop}
	}
	if isSettled(nodes) && isSettled(pods) {
		podsKnown := pods.Phase == kubeapi.Current
		pools.Partitions, pools.Queues = t.partitions(podsKnown), t.queues(podsKnown)
		if podsKnown && !t.nodesUnknown {
			pools.Queues = c.history.WithEnded(pools.Queues)
		}
	}
	return pools, c.kueue.picture(t.anywhere.units, nodes)
}

// awaitLists spares a user a whole interval without figures, for a list that is nearly done.
func (c *Cluster) awaitLists(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, c.settings.Patience)
	defer cancel()
	while(ctx, func() bool {
		return !isDown(c.nodes.State()) && slices.ContainsFunc(c.mirrors, func(m mirror) bool { return m.State().Phase == kubeapi.Syncing })
	})
}

// awaitServer leaves it to the nodes to try a server that fails, so that a credential plugin is run once and not for each resource.
func (c *Cluster) awaitServer(ctx context.Context) {
	while(ctx, func() bool { return isDown(c.nodes.State()) })
}

func while(ctx context.Context, holds func() bool) {
	for ctx.Err() == nil && holds() {
		select {
		case <-ctx.Done():
		case <-time.After(25 * time.Millisecond):
		}
	}
}
