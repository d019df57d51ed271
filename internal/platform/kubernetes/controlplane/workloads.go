package controlplane

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

type localQueueObject struct {
	kubeapi.Head
	Spec struct {
		ClusterQueue string `json:"clusterQueue"`
		StopPolicy   string `json:"stopPolicy"`
	} `json:"spec"`
}

type localName struct{ namespace, name string }

// localQueue leads a namespace's workloads to a ClusterQueue. Kueue does not queue those of one that is stopped.
type localQueue struct {
	localName
	clusterQueue string
}

func newLocalQueue(o *localQueueObject, _ localQueue) (localQueue, bool, error) {
	return localQueue{localName{o.Metadata.Namespace, o.Metadata.Name}, o.Spec.ClusterQueue}, cmp.Or(o.Spec.StopPolicy, "None") == "None", nil
}

type workloadObject struct {
	kubeapi.Head
	Spec struct {
		Queue   string   `json:"queueName"`
		Active  *bool    `json:"active"`
		PodSets []podSet `json:"podSets"`
	} `json:"spec"`
	Status struct {
		Conditions  podspec.Conditions `json:"conditions"`
		Admission   *struct{}          `json:"admission"`
		Reclaimable []struct {
			Name  string `json:"name"`
			Count int64  `json:"count"`
		} `json:"reclaimablePods"`
		Requests []struct {
			Name      string       `json:"name"`
			Resources podspec.List `json:"resources"`
		} `json:"resourceRequests"`
	} `json:"status"`
}

type podSet struct {
	Name     string `json:"name"`
	Count    *int64 `json:"count"`
	Template struct {
		Spec podspec.Spec `json:"spec"`
	} `json:"template"`
}

// workload is one of Kueue's Workloads that has no quota.
type workload struct {
	// held is one that is kept from the queue, and so is not demand.
	held    bool
	queue   localName
	request podspec.Amounts
	pods    float64
	reason  string
	// released is when it was seen to be held no more. eligible is zero while it backs off.
	created, released, eligible time.Time
}

// newWorkload follows IsAdmissible and QueuedWaitTime in Kueue's pkg/workload.
func newWorkload(o *workloadObject, before *workload) (_ *workload, kept bool, flaw error) {
	conditions := o.Status.Conditions
	reserved, requeued := conditions.Of("QuotaReserved"), conditions.Of("Requeued")
	if reserved.Holds() || o.Status.Admission != nil || conditions.Of("Finished").Holds() {
		return nil, false, nil
	}
	w := &workload{
		queue: localName{o.Metadata.Namespace, o.Spec.Queue}, request: podspec.Amounts{}, reason: reasonOf(reserved), created: o.Metadata.Created,
		held: o.Spec.Active != nil && !*o.Spec.Active || reserved.Reason == "OnHold" || reserved.Reason == "AdmissionGated" || conditions.Of("WaitingForReplacementPods").Holds(),
	}
	if before != nil && before.created.Equal(w.created) {
		if w.released = before.released; before.held {
			w.released = time.Now()
		}
	}
	if requeued.Status != "False" {
		w.eligible = slices.MaxFunc([]time.Time{w.created, w.released, requeued.Since}, time.Time.Compare)
	}
	for _, set := range o.Spec.PodSets {
		count := o.countOf(set)
		request, err := o.requestOf(set, count)
		for resource, amount := range request {
			w.request[resource] += amount
		}
		w.pods, flaw = w.pods+count, cmp.Or(flaw, err)
	}
	return w, true, flaw
}

// countOf leaves out the pods that have done their work.
func (o *workloadObject) countOf(set podSet) float64 {
	count := int64(1)
	if set.Count != nil {
		count = *set.Count
	}
	for _, done := range o.Status.Reclaimable {
		if done.Name == set.Name {
			count -= done.Count
		}
	}
	return float64(max(count, 0))
}

// requestOf prefers Kueue's own sum, which it writes only once it has tried the workload.
func (o *workloadObject) requestOf(set podSet, count float64) (podspec.Amounts, error) {
	for _, r := range o.Status.Requests {
		if r.Name == set.Name {
			return r.Resources.Amounts()
		}
	}
	template := podspec.Pod{Spec: set.Template.Spec}
	defaultRequests(&template.Spec.Resources)
	for _, containers := range [][]podspec.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			defaultRequests(&containers[i].Resources)
		}
	}
	request, err := template.Request(podspec.ByContainer)
	for resource := range request {
		request[resource] *= count
	}
	return request, err
}

// defaultRequests does for a template what the API server does for a pod: a limit with no request is one.
func defaultRequests(r *podspec.Resources) {
	if len(r.Limits) > 0 {
		maps.Copy(r.Limits, r.Requests)
		r.Requests = r.Limits
	}
}
