//go:build runtimes

package runtimes

import (
	"context"
	"net"
	"path"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	plugin "k8s.io/kubelet/pkg/apis/deviceplugin/v1beta1"

	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// devicePlugin offers the kubelet devices that do not exist, under ids of the form that NVIDIA's plugin uses.
type devicePlugin struct {
	plugin.UnimplementedDevicePluginServer
	devices []*plugin.Device
}

func offerDevices(t *testing.T, resource string, ids ...string) {
	p := &devicePlugin{}
	for _, id := range ids {
		p.devices = append(p.devices, &plugin.Device{ID: id, Health: plugin.Healthy})
	}
	socket := path.Base(resource) + ".sock"
	listener, err := net.Listen("unix", plugin.DevicePluginPath+socket)
	harness.Must(t, err)
	server := grpc.NewServer()
	plugin.RegisterDevicePluginServer(server, p)
	go server.Serve(listener) //nolint:errcheck // ends with Stop
	t.Cleanup(server.Stop)

	conn, err := grpc.NewClient("unix://"+plugin.KubeletSocket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	harness.Must(t, err)
	defer conn.Close()
	_, err = plugin.NewRegistrationClient(conn).Register(t.Context(),
		&plugin.RegisterRequest{Version: plugin.Version, Endpoint: socket, ResourceName: resource}, grpc.WaitForReady(true))
	harness.Must(t, err)
}

func (*devicePlugin) GetDevicePluginOptions(context.Context, *plugin.Empty) (*plugin.DevicePluginOptions, error) {
	return &plugin.DevicePluginOptions{}, nil
}

func (p *devicePlugin) ListAndWatch(_ *plugin.Empty, stream grpc.ServerStreamingServer[plugin.ListAndWatchResponse]) error {
	err := stream.Send(&plugin.ListAndWatchResponse{Devices: p.devices})
	<-stream.Context().Done()
	return err
}

func (*devicePlugin) Allocate(_ context.Context, req *plugin.AllocateRequest) (*plugin.AllocateResponse, error) {
	reply := &plugin.AllocateResponse{}
	for range req.ContainerRequests {
		reply.ContainerResponses = append(reply.ContainerResponses, &plugin.ContainerAllocateResponse{})
	}
	return reply, nil
}
