package controlplane

import (
	"time"
	"unique"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// unfinished spares us the pods that hold nothing. One that ends comes as deleted.
const unfinished = "status.phase!=Succeeded,status.phase!=Failed"

type podObject struct {
	kubeapi.Head
	podspec.Pod
}

// pod is what is kept of a Pod. There are many, so what most of them lack is behind one pointer.
type pod struct {
	namespace   name
	node        name // zero until it is bound
	cpu, memory float64
	*podDetails
}

type podDetails struct {
	// other is the rest of its request.
	other []amount

	// These are for a pod that is not bound.
	gated   bool
	selects []selector
	reason  string
	// eligible is when it was created, or when its last gate was seen to go.
	created, eligible time.Time
}

type amount struct {
	resource name
	value    float64
}

func (p pod) bound() bool { return p.node != name{} }

func newPod(o *podObject, before pod, rule podspec.Rule, poolKeys []string) (p pod, kept bool, err error) {
	if o.Finished() || o.Spec.NodeName == "" && !o.Metadata.Deleted.IsZero() {
		return p, false, nil
	}
	request, err := o.Request(rule)
	p = pod{namespace: unique.Make(o.Metadata.Namespace), cpu: request[podspec.CPU], memory: request[podspec.Memory]}
	var details podDetails
	for resource, value := range request {
		if resource != podspec.CPU && resource != podspec.Memory && value != 0 {
			details.other = append(details.other, amount{unique.Make(resource), value})
		}
	}
	if o.Spec.NodeName != "" {
		if p.node = unique.Make(o.Spec.NodeName); details.other != nil {
			p.podDetails = new(details)
		}
		return p, true, err
	}

	details.gated, details.selects = len(o.Spec.SchedulingGates) > 0, selectorsOf(&o.Spec, poolKeys)
	details.created, details.eligible = o.Metadata.Created, o.Metadata.Created
	// The pod itself does not say when it was ungated, and keeps that reason until the scheduler has tried it.
	if was := before.podDetails; was != nil && !before.bound() && was.created.Equal(details.created) {
		if details.eligible = was.eligible; was.gated {
			details.eligible = time.Now()
		}
	}
	if c := o.Status.Conditions.Of("PodScheduled"); c.Reason != "SchedulingGated" {
		details.reason = reasonOf(c)
	}
	p.podDetails = new(details)
	return p, true, err
}
