package controlplane

import (
	"context"
	"net/url"
	"slices"
	"sync/atomic"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/health"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/semconv"
)

// Kueue is its name as a scheduler, and as a source of readings.
const Kueue = "kueue"

const (
	kueueGroup = "/apis/kueue.x-k8s.io"

	remedyKueueRights = "to see Kueue's queues and their demand, allow list and watch on its clusterqueues, localqueues and workloads"
)

// kueue follows Kueue's objects, whenever it is installed.
type kueue struct {
	clusterQueues *kubeapi.Mirror[clusterQueueObject, *clusterQueue]
	localQueues   *kubeapi.Mirror[localQueueObject, localQueue]
	workloads     *kubeapi.Mirror[workloadObject, *workload]

	// installed is what the API server last said.
	installed atomic.Bool
	history   cluster.History
}

// newKueue calls awaitServer before each list.
func newKueue(api *kubeapi.Client, awaitServer func(context.Context)) *kueue {
	k := &kueue{}
	// A list cannot tell: for a group that is absent, it is forbidden unless RBAC allows it.
	discover := func(ctx context.Context) (string, error) {
		awaitServer(ctx)
		type version struct {
			Version string `json:"version"`
		}
		group, err := kubeapi.GetJSON[struct {
			Versions  []version `json:"versions"`
			Preferred version   `json:"preferredVersion"`
		}](ctx, api, kueueGroup)
		if err == nil || (kubeapi.State{Err: err}).Absent() {
			k.installed.Store(err == nil)
		}
		for _, known := range []version{{"v1beta2"}, {"v1beta1"}} {
			if slices.Contains(group.Versions, known) {
				return kueueGroup + "/" + known.Version, err
			}
		}
		return kueueGroup + "/" + url.PathEscape(group.Preferred.Version), err
	}
	k.clusterQueues = kubeapi.NewMirror(api, kubeapi.Resource[clusterQueueObject, *clusterQueue]{Name: "clusterqueues", Prepare: discover, Keep: newClusterQueue})
	k.localQueues = kubeapi.NewMirror(api, kubeapi.Resource[localQueueObject, localQueue]{Name: "localqueues", Prepare: discover, Keep: newLocalQueue})
	k.workloads = kubeapi.NewMirror(api, kubeapi.Resource[workloadObject, *workload]{
		Name: "workloads", Prepare: discover, Keep: newWorkload, Remember: func(*workload) bool { return true },
	})
	return k
}

// demand is what waits for one ClusterQueue.
type demand struct {
	request cluster.Resources
	pods    float64
	waiters
}

// picture returns nil if Kueue is not installed. The nodes are needed for their units.
func (k *kueue) picture(u units, nodes kubeapi.State) *cluster.Picture {
	var queues []*clusterQueue
	leadsTo, demands := map[localName]string{}, map[string]*demand{}
	queuesState := k.clusterQueues.Each(func(q *clusterQueue) {
		queues, demands[q.name] = append(queues, q), &demand{request: cluster.Resources{}}
	})
	if !k.installed.Load() || queuesState.Absent() {
		k.history = nil
		return nil
	}
	localState := k.localQueues.Each(func(q localQueue) { leadsTo[q.localName] = q.clusterQueue })
	workloadsState := k.workloads.Each(func(w *workload) {
		if d := demands[leadsTo[w.queue]]; d != nil && !w.held {
			for resource, amount := range w.request {
				u.addTo(d.request, resource, amount)
			}
			d.pods += w.pods
			d.add(w.reason, w.eligible)
		}
	})
	p := &cluster.Picture{Source: statusOf(Kueue,
		part{queuesState, health.Unavailable, remedyKueueRights}, part{localState, health.Unavailable, remedyKueueRights}, part{workloadsState, health.Unavailable, remedyKueueRights},
	)}
	if isDown(nodes) || !isSettled(nodes) && p.Source.State == health.OK {
		p.Source = statusOf(Kueue, part{State: nodes})
	}
	if queuesState.Phase != kubeapi.Current || !isSettled(nodes) || !isSettled(localState) || !isSettled(workloadsState) {
		return p
	}
	demandKnown := localState.Phase == kubeapi.Current && workloadsState.Phase == kubeapi.Current
	for _, q := range queues {
		for partition, f := range q.flavors {
			p.Queues = append(p.Queues, f.reading(q.name, partition, u))
		}
		if demandKnown {
			p.Queues = append(p.Queues, demands[q.name].reading(q, u))
		} else if n, ok := q.pending.Get(); ok {
			p.Queues = append(p.Queues, cluster.Queue{Path: q.name, Partition: semconv.AnyPartition, Waiting: map[string]int64{"": n}})
		}
	}
	if demandKnown {
		p.Queues = k.history.WithEnded(p.Queues)
	}
	return p
}

// reading has an amount for each resource that the queue has a quota of.
func (d *demand) reading(q *clusterQueue, u units) cluster.Queue {
	for _, f := range q.flavors {
		for resource := range f.nominal {
			if u.addTo(d.request, resource, 0); resource == podSlots {
				d.request[podSlots] = d.pods
			}
		}
	}
	tidy(nil, d.request)
	return cluster.Queue{Path: q.name, Partition: semconv.AnyPartition, Pending: d.request, Waiting: d.byReason, NoneWaits: d.byReason == nil, Oldest: d.oldest}
}
