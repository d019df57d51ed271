package nodemanager

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// nodeManager asks a YARN NodeManager's web service.
type nodeManager struct{ api fetch.API }

// The NodeManager's numbers are sometimes quoted, which json.Number accepts.
type yarnContainer struct {
	State, ExecutionType                   string
	ID, User                               string
	TotalMemoryNeededMB, TotalVCoresNeeded json.Number
}

type yarnGPUs struct {
	AssignedGPUDevices oneOrMany[struct {
		ContainerID string
		MinorNumber json.Number
	}]
	TotalGPUDevices json.RawMessage
	// NMGPUResourceInfo wraps the other fields in Hadoop 3.5.
	NMGPUResourceInfo *yarnGPUs
}

func (n nodeManager) list(ctx context.Context, subjects []platform.Subject) (unasked []platform.Subject, err error) {
	reply, err := fetch.GetJSON[map[string]struct{ Container oneOrMany[yarnContainer] }](ctx, n.api, "/ws/v1/node/containers")
	if err != nil {
		return nil, err
	}
	list, ok := reply["containers"]
	if !ok {
		return nil, fmt.Errorf("get %s/ws/v1/node/containers: the reply lists no containers", n.api)
	}
	gpus, err := n.gpus(ctx)
	for i := range subjects {
		// It may be another NodeManager's.
		subjects[i].Answer = &platform.Facts{Standing: platform.Unconfirmed, Progress: platform.Partial}
	}
	for _, c := range list.Container {
		f := c.facts()
		if gpus != nil {
			f.GPUs = measure.Some(gpus[c.ID])
		}
		if err != nil {
			f.Progress = platform.Partial
		}
		if i := platform.IndexOfID(subjects, c.ID); i >= 0 {
			subjects[i].Answer = f
		} else if c.awaitsLaunch() && containerID.MatchString(c.ID) {
			id := platform.Identity{Runtime: runtime, ID: c.ID}
			f.JobID, unasked = pathNames(&id).JobID, append(unasked, platform.Subject{Identity: id, Answer: f})
		}
	}
	return unasked, err
}

// awaitsLaunch recognises a grant that can have no cgroup yet. One that runs and has none of its own
// is in some other container, as when the NodeManager is, and that container's grant includes it.
func (c yarnContainer) awaitsLaunch() bool {
	return slices.Contains([]string{"NEW", "LOCALIZING", "SCHEDULED"}, c.State) && c.ExecutionType != "OPPORTUNISTIC"
}

func (c yarnContainer) facts() *platform.Facts {
	f := &platform.Facts{Names: platform.Names{User: c.User}}
	if mb, err := c.TotalMemoryNeededMB.Int64(); err == nil && mb > 0 && mb < 1<<40 {
		f.Granted.Memory = measure.Some(measure.Bytes(mb) << 20)
	}
	if vcores, err := c.TotalVCoresNeeded.Int64(); err == nil && vcores > 0 {
		f.VCores = measure.Some(float64(vcores))
	}
	// In every other state, from NEW to the clean-up, the ResourceManager has not heard that it is over.
	if c.State == "DONE" {
		f.Standing = platform.Released
	} else if c.State != "" {
		f.Standing = platform.Held
	}
	return f
}

// gpus returns each container's GPUs, or nil if the NodeManager's GPU plugin is off.
func (n nodeManager) gpus(ctx context.Context) (map[string][]platform.GPURef, error) {
	report, err := fetch.GetJSON[yarnGPUs](ctx, n.api, "/ws/v1/node/resources/yarn.io%2Fgpu")
	if errors.Is(err, fetch.ErrNotFound) {
		return nil, nil
	}
	if report.NMGPUResourceInfo != nil {
		report = *report.NMGPUResourceInfo
	}
	if err != nil || report.TotalGPUDevices == nil {
		return nil, err
	}
	gpus := map[string][]platform.GPURef{}
	for _, d := range report.AssignedGPUDevices {
		minor, ok := platform.NumberAfter(d.MinorNumber.String(), "")
		if !ok {
			return nil, fmt.Errorf("get the GPUs of %s: %.20q is not a minor number", n.api, d.MinorNumber)
		}
		gpus[d.ContainerID] = append(gpus[d.ContainerID], platform.GPURef{By: platform.ByMinor, Number: minor})
	}
	return gpus, nil
}

// oneOrMany is a list that Hadoop writes as a bare object when it has one element.
type oneOrMany[T any] []T

func (l *oneOrMany[T]) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("{")) {
		*l = append(*l, *new(T))
		return json.Unmarshal(data, &(*l)[len(*l)-1])
	}
	return json.Unmarshal(data, (*[]T)(l))
}
