package lookup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/otel-headroom/headroom/internal/common/measure"
)

// nodeManager asks a YARN NodeManager's web service.
type nodeManager struct{ api api }

// The NodeManager's numbers are sometimes quoted, which json.Number accepts.
type yarnContainer struct {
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

func (n nodeManager) ask(ctx context.Context, subjects []subject) error {
	reply, err := getJSON[map[string]struct{ Container oneOrMany[yarnContainer] }](ctx, n.api, "/ws/v1/node/containers")
	if err != nil {
		return err
	}
	list, ok := reply["containers"]
	if !ok {
		return fmt.Errorf("get %s/ws/v1/node/containers: the reply lists no containers", n.api.label)
	}
	gpus, err := n.gpus(ctx)
	for _, c := range list.Container {
		i := indexOfID(subjects, c.ID)
		if i < 0 {
			continue
		}
		f := &facts{Names: Names{User: c.User}}
		if mb, err := c.TotalMemoryNeededMB.Int64(); err == nil && mb > 0 && mb < 1<<40 {
			f.granted.Memory = measure.Some(measure.Bytes(mb) << 20)
		}
		if vcores, err := c.TotalVCoresNeeded.Int64(); err == nil && vcores > 0 {
			f.vcores = measure.Some(float64(vcores))
		}
		if gpus != nil {
			f.gpus = measure.Some(gpus[c.ID])
		}
		if err != nil {
			f.progress = partial
		}
		subjects[i].answer = f
	}
	return err
}

// gpus returns each container's GPUs, or nil if the NodeManager's GPU plugin is off.
func (n nodeManager) gpus(ctx context.Context) (map[string][]gpuRef, error) {
	report, err := getJSON[yarnGPUs](ctx, n.api, "/ws/v1/node/resources/yarn.io%2Fgpu")
	if errors.Is(err, errNotFound) {
		return nil, nil
	}
	if report.NMGPUResourceInfo != nil {
		report = *report.NMGPUResourceInfo
	}
	if err != nil || report.TotalGPUDevices == nil {
		return nil, err
	}
	gpus := map[string][]gpuRef{}
	for _, d := range report.AssignedGPUDevices {
		minor, ok := numberAfter(d.MinorNumber.String(), "")
		if !ok {
			return nil, fmt.Errorf("get the GPUs of %s: %.20q is not a minor number", n.api.label, d.MinorNumber)
		}
		gpus[d.ContainerID] = append(gpus[d.ContainerID], gpuRef{by: byMinor, number: minor})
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
