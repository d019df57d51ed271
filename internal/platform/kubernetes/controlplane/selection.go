package controlplane

import (
	"slices"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// nodeNameField is what a DaemonSet's pod selects by.
const nodeNameField = "metadata.name"

// selector picks the nodes that have a pool label, or a name.
type selector struct{ key, value string }

// selectorsOf returns selectors of which a pod's node must match one. It returns none if the pod is not tied down that way.
func selectorsOf(spec *podspec.Spec, poolKeys []string) []selector {
	for _, key := range poolKeys {
		if value := spec.NodeSelector[key]; value != "" {
			return []selector{{key, value}}
		}
	}
	var all []selector
	for _, term := range spec.Affinity.Node.Required.Terms {
		if len(term.Labels)+len(term.Fields) == 0 {
			continue // it matches no node
		}
		s, ok := pinned(term.Fields, []string{nodeNameField})
		if !ok {
			s, ok = pinned(term.Labels, poolKeys)
		}
		if !ok {
			return nil
		}
		all = append(all, s)
	}
	return all
}

// pinned returns the first of the keys that the requirements allow only one value for.
func pinned(requirements []podspec.Requirement, keys []string) (selector, bool) {
	for _, key := range keys {
		for _, r := range requirements {
			if r.Key == key && r.Operator == "In" && len(r.Values) > 0 && r.Values[0] != "" && slices.Min(r.Values) == slices.Max(r.Values) {
				return selector{key, r.Values[0]}, true
			}
		}
	}
	return selector{}, false
}
