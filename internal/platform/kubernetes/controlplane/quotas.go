package controlplane

import (
	"cmp"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubeapi"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

type quotaObject struct {
	kubeapi.Head
	Spec struct {
		Hard          podspec.List `json:"hard"`
		Scopes        []string     `json:"scopes"`
		ScopeSelector struct {
			Expressions []struct{} `json:"matchExpressions"`
		} `json:"scopeSelector"`
	} `json:"spec"`
}

// quota is a ResourceQuota's limits on what all of a namespace's pods request.
type quota struct {
	namespace string
	limits    podspec.Amounts
}

func newQuota(o *quotaObject, _ quota) (quota, bool, error) {
	if len(o.Spec.Scopes)+len(o.Spec.ScopeSelector.Expressions) > 0 {
		return quota{}, false, nil // it binds only some pods
	}
	var flaw error
	q := quota{o.Metadata.Namespace, podspec.Amounts{}}
	for key, quantity := range o.Spec.Hard {
		resource, prefixed := strings.CutPrefix(key, "requests.")
		native := resource == podspec.CPU || resource == podspec.Memory || resource == "ephemeral-storage" || strings.HasPrefix(resource, "hugepages-")
		// This leaves out requests.storage, which is for volume claims.
		if native || prefixed && strings.Contains(resource, "/") {
			limit, err := quantity.Value()
			lower(q.limits, resource, limit)
			flaw = cmp.Or(flaw, err)
		}
	}
	return q, len(q.limits) > 0, flaw
}

func lower(limits podspec.Amounts, resource string, limit float64) {
	if before, ok := limits[resource]; ok {
		limit = min(limit, before)
	}
	limits[resource] = limit
}
