package kubernetes

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/otel-headroom/headroom/semconv"
)

// PoolLabels are the keys of the labels that name a node's pool. The first that a node has decides.
type PoolLabels []string

// UsualPoolLabels returns those of GKE, EKS, AKS and Karpenter.
func UsualPoolLabels() PoolLabels {
	return PoolLabels{
		"cloud.google.com/gke-nodepool", "eks.amazonaws.com/nodegroup", "kubernetes.azure.com/agentpool", "karpenter.sh/nodepool",
		"alpha.eksctl.io/nodegroup-name", "agentpool",
	}
}

// PoolOf returns the partition of a node that has these labels.
func (p PoolLabels) PoolOf(labels map[string]string) string {
	for _, key := range p {
		if labels[key] != "" {
			return labels[key]
		}
	}
	return semconv.DefaultPartition
}

var labelKey = regexp.MustCompile(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?$`)

// Validate reports each entry that no node could have, under the name of its setting.
func (p PoolLabels) Validate(setting string) error {
	var errs []error
	for i, key := range p {
		switch {
		case !labelKey.MatchString(key):
			errs = append(errs, fmt.Errorf("%s[%d]: %q is not the key of one label, such as example.com/pool", setting, i, key))
		case slices.Index(p, key) < i:
			errs = append(errs, fmt.Errorf("%s[%d]: %q is listed twice", setting, i, key))
		}
	}
	return errors.Join(errs...)
}
