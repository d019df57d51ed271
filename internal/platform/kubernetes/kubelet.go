package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// kubelet asks the node's own kubelet for its pods. No API server is involved.
type kubelet struct {
	api  fetch.API
	host platform.Host
}

func (k kubelet) list(ctx context.Context, subjects []platform.Subject) (unasked []platform.Subject, err error) {
	list, err := fetch.GetJSON[struct {
		Kind  string
		Items []pod
	}](ctx, k.api, "/pods")
	if err != nil {
		return nil, err
	}
	if list.Kind != "PodList" {
		return nil, fmt.Errorf("get %s/pods: the reply is not a PodList", k.api)
	}
	// The kubelet lists a pod before it makes its cgroup. But for a while after it starts, it lists only static pods.
	synced := slices.ContainsFunc(list.Items, func(p pod) bool { return !p.isStatic() })
	byPod := map[string][]*platform.Subject{}
	for i, s := range subjects {
		byPod[s.PodUID] = append(byPod[s.PodUID], &subjects[i])
		subjects[i].Answer = &platform.Facts{Standing: platform.Unconfirmed, Progress: platform.Imminent}
		if s.IsHolder && synced && !inAContainer(s.Path) {
			subjects[i].Answer = &platform.Facts{Standing: platform.Released}
		}
	}
	done := map[string]bool{}
	for i := range list.Items {
		p := &list.Items[i]
		if p.uid() == "" || done[p.uid()] {
			continue
		}
		done[p.uid()] = true
		whole, podErr := k.describe(p, byPod[p.uid()])
		if podErr != nil {
			err = fmt.Errorf("pod %s/%s: %w", p.Metadata.Namespace, p.Metadata.Name, podErr)
		}
		if !p.Finished() && len(byPod[p.uid()]) == 0 {
			id := podIdentity(platform.CleanText(p.uid()), platform.CleanText(p.Status.QOSClass))
			unasked = append(unasked, platform.Subject{Identity: id, Answer: whole, Containers: p.containerIDs()})
		}
	}
	return unasked, err
}

// describe answers the subjects that are a pod or its containers, and returns the pod's own answer.
func (k kubelet) describe(p *pod, subjects []*platform.Subject) (*platform.Facts, error) {
	names := k.host.Labels.Pick(p.Metadata.Labels)
	names.Pod, names.Namespace, names.PodLabels = p.Metadata.Name, p.Metadata.Namespace, names.Labels
	p.trustTheKubelet()
	request, err := p.request()
	whole := &platform.Facts{Names: names, Granted: request, Standing: platform.Held}
	if p.Finished() {
		whole.Standing = platform.Released
	}
	shared, sharedErr := p.sharedGPUs()
	if sharedErr != nil { // the pod's owner can write it, so it is no fault of the source
		k.host.Explain("A pod's annotation of shared GPUs cannot be read, so its devices' ids are used", fmt.Errorf("pod %s/%s: %w", names.Namespace, names.Pod, sharedErr), "leave the annotation to HAMi or Volcano")
	} else if shared != nil {
		whole.ContainerGPUs, whole.GPUsAlleged = measure.Some(shared), !p.asksForDevices()
	}

	statuses, specs := p.statuses(), slices.Concat(p.Spec.Containers, p.Spec.InitContainers, p.Spec.EphemeralContainers)
	var nameless []*platform.Subject
	for _, s := range subjects {
		if s.IsHolder {
			s.Answer = whole
			continue
		}
		// The status lags by seconds, so a name from the files is used as well.
		name := s.Known.Container
		s.Answer = &platform.Facts{Names: names, Standing: platform.Unconfirmed}
		for _, status := range statuses {
			if strings.HasSuffix(status.ContainerID, "://"+s.ID) {
				if name = status.Name; status.State.Waiting == nil && status.State.Terminated == nil {
					s.Answer.Standing = platform.Held
				}
			}
		}
		if i := slices.IndexFunc(specs, func(c podspec.Container) bool { return c.Name == name }); i >= 0 {
			describeContainer(p, specs[i], s.Answer)
			if gpus := shared[name]; gpus != nil {
				s.Answer.GPUs, s.Answer.GPUsAlleged = measure.Some(gpus), whole.GPUsAlleged
			}
		} else {
			nameless = append(nameless, s)
		}
	}

	// Unless the pod's containers are only partly started, a nameless one is its sandbox, or one that the status has yet to show.
	started := len(slices.DeleteFunc(statuses, func(status podspec.ContainerStatus) bool { return status.ContainerID == "" }))
	sought := !slices.ContainsFunc(nameless, func(s *platform.Subject) bool { return s.Known.Sandbox && !s.Vacant }) && (started == 0 || started == len(specs))
	for _, s := range nameless {
		if !s.Known.Sandbox {
			s.Answer.Sandbox, s.Answer.Progress = sought && s == theSandbox(nameless), platform.Imminent
		}
	}
	return whole, err
}

// describeContainer leaves unknown a grant that it cannot parse. The pod's request then has the same error.
func describeContainer(p *pod, spec podspec.Container, f *platform.Facts) {
	f.Container, f.Image = spec.Name, spec.Image
	own, ownErr := limitsOf(p.RequestOf(&spec))
	pooled, pooledErr := limitsOf(p.Spec.Resources.Requests.Amounts())
	if ownErr != nil || pooledErr != nil {
		return
	}
	// A container that requests nothing has part of the pod's own request, if there is one.
	if !pooled.CPU.Known() {
		own.CPU = measure.Some(own.CPU.Or(0))
	}
	if !pooled.Memory.Known() {
		own.Memory = measure.Some(own.Memory.Or(0))
	}
	f.Granted, f.Pooled = own, pooled
}
