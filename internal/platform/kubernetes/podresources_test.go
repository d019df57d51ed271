package kubernetes

import (
	"context"
	"fmt"
	"os"
	"slices"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
	pt "github.com/otel-headroom/headroom/internal/testkit/platformtest"
)

// field encodes a string or message field.
func field[T string | []byte](number protowire.Number, parts ...T) []byte {
	var value []byte
	for _, part := range parts {
		value = append(value, part...)
	}
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

func encodePod(name string, container ...[]byte) []byte {
	return field(1, field(1, name), field(2, "ml"), field(3, field(1, "main"), slices.Concat(container...)))
}

func encodeDevices(resource string, ids ...string) []byte {
	parts := [][]byte{field(1, resource)}
	for _, id := range ids {
		parts = append(parts, field(2, id))
	}
	return field(2, parts...)
}

func servePodResources(t *testing.T, list func(context.Context) ([]byte, error)) podResources {
	server := grpc.NewServer()
	server.RegisterService(&grpc.ServiceDesc{ServiceName: "v1.PodResourcesLister", Methods: []grpc.MethodDesc{{
		MethodName: "List",
		Handler: func(_ any, ctx context.Context, _ func(any) error, _ grpc.UnaryServerInterceptor) (any, error) {
			encoded, err := list(ctx)
			reply := &emptypb.Empty{}
			reply.ProtoReflect().SetUnknown(encoded)
			return reply, err
		},
	}}}, nil)
	listener := pt.ListenUnix(t)
	go server.Serve(listener) //nolint:errcheck // ends with Stop
	t.Cleanup(server.Stop)
	return podResources(listener.Addr().String())
}

func mainOf(pods ...string) []platform.Subject {
	subjects := pt.About(pods...)
	for i, pod := range pods {
		subjects[i].Known = platform.Names{Namespace: "ml", Pod: pod, Container: "main"}
	}
	return subjects
}

func TestPodResourcesInAReplyAbove4MiB(t *testing.T) {
	var reply []byte
	for i := 0; len(reply) < 5<<20; i++ {
		reply = append(reply, encodePod(fmt.Sprint("filler", i), encodeDevices("example.com/x", fmt.Sprintf("%04096d", i)))...)
	}
	cpuIDs := protowire.AppendVarint(protowire.AppendTag(nil, 3, protowire.VarintType), 7)
	reply = slices.Concat(reply,
		encodePod("whole", cpuIDs, encodeDevices("nvidia.com/gpu", "GPU-a"), encodeDevices("nvidia.com/gpu", "GPU-a", "GPU-b")),
		encodePod("sliced", encodeDevices("nvidia.com/gpu.shared", "GPU-c::0", "GPU-c::3")),
		encodePod("mig", encodeDevices("nvidia.com/mig-1g.10gb", "MIG-a::1")),
		encodePod("renamed", encodeDevices("example.com/a100", "GPU-d")),
		encodePod("gke", encodeDevices("nvidia.com/gpu", "nvidia1/vgpu0", "nvidia0/gi3/vgpu1")),
		encodePod("dra", field(5, field(2, "claim"), field(4, field(2, "gpu.nvidia.com"), field(3, "node1"), field(4, "gpu-0")), field(4, field(2, "example.com"))),
			field(5, field(4, field(2, "gpu.nvidia.com"), field(3, "node1"), field(4, "gpu-1-mig-1g10gb-19-0")))),
		encodePod("network", encodeDevices("nvidia.com/hostdev", "0000:3b:00.1")),
	)
	socket := servePodResources(t, func(context.Context) ([]byte, error) { return reply, nil })
	id := func(id string) platform.GPURef { return platform.GPURef{ID: id} }
	pt.Check(t, "answers", pt.Answers(t, socket.ask, mainOf("whole", "sliced", "mig", "renamed", "gke", "dra", "network", "absent")), []*platform.Facts{
		{GPUs: pt.Holding(id("GPU-a"), id("GPU-b"))},
		{GPUs: pt.Holding(id("GPU-c"), id("GPU-c"))},
		{GPUs: pt.Holding(platform.GPURef{By: platform.MIGByID, ID: "MIG-a"})},
		{GPUs: pt.Holding(id("GPU-d"))},
		{GPUs: pt.Holding(platform.GPURef{By: platform.ByMinor, Number: 1}, platform.GPURef{By: platform.MIGByGPUInstance, Instance: 3})},
		{GPUs: pt.Holding(id("node1/gpu-0"), platform.GPURef{By: platform.MIGByProfile, ID: "node1/gpu-1-mig-1g10gb-19-0", Profile: "1g.10gb"})},
		{GPUs: pt.Holding()},
		nil,
	})
}

func TestPodResourcesThatMisbehaves(t *testing.T) {
	for want, list := range map[string]func(ctx context.Context, giveUp func()) ([]byte, error){
		"no such file":     nil,
		"PermissionDenied": func(context.Context, func()) ([]byte, error) { return nil, status.Error(codes.PermissionDenied, "no") },
		"Canceled": func(ctx context.Context, giveUp func()) ([]byte, error) {
			giveUp()
			<-ctx.Done()
			return nil, ctx.Err()
		},
		"unexpected EOF":  func(context.Context, func()) ([]byte, error) { return encodePod("p", []byte{0x12, 0x7f}), nil },
		"larger than max": func(context.Context, func()) ([]byte, error) { return field(1, make([]byte, fetch.MaxReply)), nil },
	} {
		t.Run(want, func(t *testing.T) {
			ctx, giveUp := context.WithCancel(t.Context())
			defer giveUp()
			socket := servePodResources(t, func(ctx context.Context) ([]byte, error) { return list(ctx, giveUp) })
			if list == nil {
				pt.Must(t, os.Remove(string(socket)))
			}
			subjects := mainOf("p")
			pt.WantError(t, socket.ask(ctx, subjects), want)
			pt.Check(t, "answer", subjects[0].Answer, nil)
		})
	}
}

func FuzzParsePodResources(f *testing.F) {
	f.Add(encodePod("p", encodeDevices("nvidia.com/gpu", "GPU-a::1")))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if gpus, _ := parsePodResources(reply); len(gpus) > len(reply) {
			t.Errorf("%d containers from %d bytes", len(gpus), len(reply))
		}
	})
}
