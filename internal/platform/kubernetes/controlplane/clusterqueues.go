package controlplane

import (
	"cmp"
	"math"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

type clusterQueueObject struct {
	kubeapi.Head
	Spec struct {
		Cohort         string `json:"cohortName"`
		CohortV1beta1  string `json:"cohort"`
		ResourceGroups []struct {
			Flavors []flavorObject `json:"flavors"`
		} `json:"resourceGroups"`
	} `json:"spec"`
	Status struct {
		Reservation []flavorObject `json:"flavorsReservation"`
		Usage       []flavorObject `json:"flavorsUsage"`
		Pending     *int64         `json:"pendingWorkloads"`
	} `json:"status"`
}

// flavorObject is a flavor's entry in the spec or in the status.
type flavorObject struct {
	Name      string `json:"name"`
	Resources []struct {
		Name           string           `json:"name"`
		NominalQuota   podspec.Quantity `json:"nominalQuota"`
		BorrowingLimit podspec.Quantity `json:"borrowingLimit"`
		Total          podspec.Quantity `json:"total"`
	} `json:"resources"`
}

// clusterQueue is what is kept of one of Kueue's ClusterQueues. It is never changed.
type clusterQueue struct {
	name    string
	flavors map[string]*flavor
	pending measure.Opt[int64]
}

// flavor is a queue's position in one flavor, by Kubernetes' names of resources.
type flavor struct {
	// limit is NaN where the queue may borrow all that its cohort has.
	nominal, limit podspec.Amounts
	// held includes admitted. Both are empty until Kueue has written the status.
	held, admitted podspec.Amounts
}

func newClusterQueue(o *clusterQueueObject, _ *clusterQueue) (*clusterQueue, bool, error) {
	q := &clusterQueue{name: o.Metadata.Name, flavors: map[string]*flavor{}}
	if o.Status.Pending != nil {
		q.pending = measure.Some(*o.Status.Pending)
	}
	var flaw error
	value := func(quantity podspec.Quantity) float64 {
		if quantity == "" {
			return 0
		}
		v, err := quantity.Value()
		flaw = cmp.Or(flaw, err)
		return v
	}
	for _, group := range o.Spec.ResourceGroups {
		for _, entry := range group.Flavors {
			f := q.flavor(entry.Name)
			for _, r := range entry.Resources {
				f.nominal[r.Name] = value(r.NominalQuota)
				f.limit[r.Name] = f.nominal[r.Name]
				switch {
				case o.Spec.Cohort == "" && o.Spec.CohortV1beta1 == "":
				case r.BorrowingLimit == "":
					f.limit[r.Name] = math.NaN()
				default:
					f.limit[r.Name] += value(r.BorrowingLimit)
				}
			}
		}
	}
	for _, entry := range o.Status.Reservation {
		for _, r := range entry.Resources {
			f := q.flavor(entry.Name)
			f.held[r.Name] = value(r.Total)
			f.admitted[r.Name] = f.held[r.Name]
		}
	}
	for _, entry := range o.Status.Usage {
		for _, r := range entry.Resources {
			f := q.flavor(entry.Name)
			f.admitted[r.Name] = value(r.Total)
			f.held[r.Name] = max(f.held[r.Name], f.admitted[r.Name])
		}
	}
	return q, true, flaw
}

func (q *clusterQueue) flavor(called string) *flavor {
	if q.flavors[called] == nil {
		q.flavors[called] = &flavor{podspec.Amounts{}, podspec.Amounts{}, podspec.Amounts{}, podspec.Amounts{}}
	}
	return q.flavors[called]
}

func (f *flavor) reading(queue, partition string, u units) cluster.Queue {
	q := cluster.Queue{
		Path: queue, Partition: partition, UsedCapacity: f.usedCapacity(),
		Guaranteed: u.convert(f.nominal), Limit: u.convert(f.limit),
	}
	if len(f.held) > 0 {
		q.Allocated, q.Reserved = u.convert(f.admitted), cluster.Resources{}
	}
	for resource, held := range f.held {
		u.addTo(q.Reserved, resource, held-f.admitted[resource])
	}
	tidy(nil, q.Guaranteed, q.Limit, q.Allocated, q.Reserved)
	return q
}

// usedCapacity is the largest share of a nominal quota that is held. What is held of a quota of 0 has no share.
func (f *flavor) usedCapacity() measure.Opt[float64] {
	most := 0.0
	for resource, held := range f.held {
		if held != 0 {
			most = max(most, held/f.nominal[resource])
		}
	}
	if len(f.held) == 0 || math.IsInf(most, 0) {
		return measure.Opt[float64]{}
	}
	return measure.Some(most)
}
