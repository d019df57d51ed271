package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// kubelet asks the node's own kubelet for its pods. No API server is involved.
type kubelet struct {
	api    fetch.API
	labels platform.LabelRules
}

type pod struct {
	Metadata struct {
		Name, Namespace, UID string
		Labels               map[string]string
	}
	Spec struct {
		Resources                                       podResourceSpec
		Containers, InitContainers, EphemeralContainers []containerSpec
	}
	Status struct {
		ContainerStatuses, InitContainerStatuses, EphemeralContainerStatuses []containerStatus
	}
}

type containerSpec struct {
	Name, Image string
	Resources   podResourceSpec
}

type containerStatus struct {
	Name        string
	ContainerID string // RUNTIME://ID
	// AllocatedResources differ from the requests while a resize waits for room.
	AllocatedResources quantities
}

type podResourceSpec struct{ Requests quantities }

func (k kubelet) ask(ctx context.Context, subjects []platform.Subject) error {
	list, err := fetch.GetJSON[struct {
		Kind  string
		Items []pod
	}](ctx, k.api, "/pods")
	if err != nil {
		return err
	}
	if list.Kind != "PodList" {
		return fmt.Errorf("get %s/pods: the reply is not a PodList", k.api)
	}
	pods := map[string]*pod{}
	for i, p := range list.Items {
		pods[p.Metadata.UID] = &list.Items[i]
	}
	for i, s := range subjects {
		subjects[i].Answer = &platform.Facts{Progress: platform.Imminent}
		if p := pods[s.PodUID]; p != nil {
			var podErr error
			if subjects[i].Answer, podErr = k.describe(p, s); podErr != nil {
				err = fmt.Errorf("pod %s/%s: %w", p.Metadata.Namespace, p.Metadata.Name, podErr)
			}
		}
	}
	return err
}

func (k kubelet) describe(p *pod, s platform.Subject) (*platform.Facts, error) {
	f := &platform.Facts{Names: k.labels.Pick(p.Metadata.Labels)}
	f.Pod, f.Namespace = p.Metadata.Name, p.Metadata.Namespace

	// The status lags by seconds, so a name from the files is used as well.
	statuses := slices.Concat(p.Status.ContainerStatuses, p.Status.InitContainerStatuses, p.Status.EphemeralContainerStatuses)
	status := containerStatus{Name: s.Known.Container}
	for _, st := range statuses {
		if st.Name == s.Known.Container || strings.HasSuffix(st.ContainerID, "://"+s.ID) {
			status = st
		}
	}
	specs := slices.Concat(p.Spec.Containers, p.Spec.InitContainers, p.Spec.EphemeralContainers)
	i := slices.IndexFunc(specs, func(c containerSpec) bool { return c.Name == status.Name })
	if i < 0 {
		if !s.Known.Sandbox {
			// If all the pod's containers have started, or none has, this is
			// its sandbox, or a container that the status has yet to show.
			started := len(slices.DeleteFunc(statuses, func(st containerStatus) bool { return st.ContainerID == "" }))
			f.Sandbox, f.Progress = started == 0 || started == len(specs), platform.Imminent
		}
		return f, nil
	}
	f.Container, f.Image = specs[i].Name, specs[i].Image

	own, err := cmp.Or(status.AllocatedResources, specs[i].Resources.Requests).parse()
	if err != nil {
		return f, err
	}
	shared, err := p.Spec.Resources.Requests.parse()
	if err != nil {
		return f, err
	}
	// A container that requests nothing has part of the pod's own request, if there is one.
	if !shared.CPU.Known() {
		own.CPU = measure.Some(own.CPU.Or(0))
	}
	if !shared.Memory.Known() {
		own.Memory = measure.Some(own.Memory.Or(0))
	}
	f.Granted, f.Pooled = own, shared
	return f, nil
}
