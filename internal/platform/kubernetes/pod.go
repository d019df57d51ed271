package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// pod is the part of a Kubernetes Pod that tells its names and what it holds.
type pod struct {
	Metadata struct {
		Name, Namespace, UID string
		Labels               map[string]string
		Annotations          struct {
			Source  string `json:"kubernetes.io/config.source"`
			Mirror  string `json:"kubernetes.io/config.mirror"`
			HAMi    string `json:"hami.io/vgpu-devices-allocated"`
			Volcano string `json:"volcano.sh/vgpu-ids-new"`
		}
	}
	podspec.Pod
}

// uid is the one in the pod's cgroup, which for a mirror pod is its static pod's.
func (p *pod) uid() string { return cmp.Or(p.Metadata.Annotations.Mirror, p.Metadata.UID) }

func (p *pod) isStatic() bool {
	return p.Metadata.Annotations.Source != "" && p.Metadata.Annotations.Source != "api"
}

func (p *pod) statuses() []podspec.ContainerStatus {
	return slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses, p.Status.EphemeralContainerStatuses)
}

func (p *pod) containerIDs() (ids []string) {
	for _, status := range p.statuses() {
		if _, id, ok := strings.Cut(status.ContainerID, "://"); ok {
			ids = append(ids, id)
		}
	}
	return ids
}

// trustTheKubelet has what the kubelet set aside count for a container that has yet to start, and so has nothing in force.
func (p *pod) trustTheKubelet() {
	for _, statuses := range [][]podspec.ContainerStatus{p.Status.ContainerStatuses, p.Status.InitContainerStatuses} {
		for i := range statuses {
			if s := &statuses[i]; s.Resources == nil && s.AllocatedResources != nil {
				s.Resources = &podspec.InForce{}
			}
		}
	}
}

// request returns what the scheduler holds for the whole pod.
func (p *pod) request() (platform.Limits, error) {
	l, err := limitsOf(p.Request(podspec.ByContainer))
	if err != nil {
		return platform.Limits{}, err
	}
	l.Fill(platform.Nothing())
	return l, nil
}
