package controlplane

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"unique"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// The states of a node.
const (
	ready    = "ready"
	cordoned = "cordoned"
	notReady = "not_ready"
	silent   = "unknown"
)

// podSlots is the resource that limits the number of pods.
const podSlots = "pods"

// name is a string that many objects share.
type name = unique.Handle[string]

type nodeObject struct {
	Metadata struct {
		kubeapi.Metadata
		Labels map[string]string `json:"labels"`
	} `json:"metadata"`
	Spec struct {
		Unschedulable bool    `json:"unschedulable"`
		Taints        []taint `json:"taints"`
	} `json:"spec"`
	Status struct {
		Capacity    podspec.List       `json:"capacity"`
		Allocatable podspec.List       `json:"allocatable"`
		Conditions  podspec.Conditions `json:"conditions"`
	} `json:"status"`
}

type taint struct {
	Key string `json:"key"`
}

// drains is true of the taints that Karpenter and the cluster autoscaler set in place of a cordon.
func (t taint) drains() bool {
	return t.Key == "karpenter.sh/disrupted" || t.Key == "ToBeDeletedByClusterAutoscaler"
}

func (o nodeObject) Meta() kubeapi.Metadata { return o.Metadata.Metadata }

// node is what is kept of a Node. It is never changed.
type node struct {
	name        name
	pool, state string
	// selectedBy holds its pool labels.
	selectedBy []selector
	units      units
	// offers is its allocatable, by our resource types.
	offers map[string]float64
	slots  float64
}

func newNode(o *nodeObject, pools kubernetes.PoolLabels) (*node, error) {
	labels := o.Metadata.Labels
	allocatable, err := o.Status.Allocatable.Amounts()
	has, capacityErr := o.Status.Capacity.Amounts()
	n := &node{name: unique.Make(o.Metadata.Name), pool: pools.PoolOf(labels), state: o.state(), slots: math.Inf(1)}
	for _, key := range pools {
		if labels[key] != "" {
			n.selectedBy = append(n.selectedBy, selector{key, labels[key]})
		}
	}
	if slots, ok := allocatable[podSlots]; ok {
		n.slots = slots
	}
	for resource, amount := range allocatable {
		has[resource] = max(has[resource], amount)
	}
	// A kubelet lists each size of huge page, and the resource of a device plugin that has gone, with 0.
	maps.DeleteFunc(allocatable, func(resource string, _ float64) bool {
		return has[resource] == 0 || resource == podSlots || strings.HasPrefix(resource, "attachable-volumes-")
	})
	n.units = unitsOf(labels, has)
	n.offers = n.units.convert(allocatable)
	n.offers[cpu] += 0
	n.offers[memory] += 0
	return n, cmp.Or(err, capacityErr)
}

func (o *nodeObject) state() string {
	switch condition := o.Status.Conditions.Of("Ready"); {
	case condition.Status == "False":
		return notReady
	case !condition.Holds():
		return silent
	case o.Spec.Unschedulable || slices.ContainsFunc(o.Spec.Taints, taint.drains):
		return cordoned
	}
	return ready
}
