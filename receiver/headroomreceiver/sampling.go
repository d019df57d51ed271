package headroomreceiver

import (
	"context"
	"errors"
	"strings"

	"github.com/otel-headroom/headroom/internal/common/measure"
	"github.com/otel-headroom/headroom/internal/linux/cgroup"
	"github.com/otel-headroom/headroom/internal/node"
	"github.com/otel-headroom/headroom/internal/node/account"
	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/all"
	"github.com/otel-headroom/headroom/internal/platform/docker"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/internal/platform/slurm"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
)

// sampling translates the settings for the host's model.
func (s *hostScraper) sampling(ctx context.Context) (node.Config, error) {
	c, root, endings := s.cfg, s.root, s.outbox != nil
	limit, owners := c.Containers.Limit, c.ownerRules()
	if c.Containers.SumsOnly || s.endingsOnly {
		limit = 0
	}
	if s.endingsOnly {
		owners = account.OwnerRules{}
	}
	matchers, matchersErr := c.Containers.compile()
	kubelet, kubeletErr := c.Kubernetes.Kubelet.load(ctx, "kubernetes.kubelet")
	apiServer, apiServerErr := c.Kubernetes.APIServer.load(ctx, "kubernetes.api_server")
	nodeManager, nodeManagerErr := c.YARN.NodeManager.load(ctx, "yarn.node_manager")
	reserved, reservedErr := c.Reserved.parse()
	gpus, gpusErr := c.gpuOptions(root, endings)
	share := account.CPUShare{Percentage: c.CPU.Percentage}
	if v := c.CPU.VCores; v != nil {
		share.VCores = measure.Some(*v)
	}
	return node.Config{
		Root:          root,
		Partition:     c.Partition,
		PartitionFile: c.PartitionFile,
		Node:          kubernetes.Node{Name: strings.ToLower(strings.TrimSpace(c.Kubernetes.NodeName)), APIServer: apiServer, PoolLabels: c.Kubernetes.PartitionLabels},
		CPU:           share,
		Reserved:      reserved,
		Platforms: all.Config{
			Docker:       docker.Config{DataRoot: c.Docker.DataRoot, Socket: c.Docker.Socket},
			PodmanSocket: c.Podman.Socket,
			Kubernetes:   kubernetes.Config{Kubelet: kubelet, PodResourcesSocket: c.Kubernetes.PodResourcesSocket},
			Slurm:        slurm.Config{Scontrol: c.Slurm.Scontrol, Node: c.Slurm.NodeName},
			NodeManager:  nodeManager,
			Patterns:     matchers.patterns,
			Systemd:      c.Containers.Systemd,
		},
		Labels:      platform.LabelRules{Include: c.Labels.Include, Partition: c.Labels.Partition, Queue: c.Labels.Queue},
		NameTimeout: c.NameTimeout,
		Include:     matchers.include,
		Exclude:     matchers.exclude,
		Limit:       limit,
		Want:        wantOf(&c.Metrics),
		Endings:     endings,
		Owners:      owners,
		OwnersBy:    c.ownerNames(),
		GPU:         gpus,
	}, errors.Join(matchersErr, reservedErr, kubeletErr, apiServerErr, nodeManagerErr, gpusErr)
}

// wantOf reads nothing for a metric that is off.
func wantOf(m *metadata.MetricsConfig) node.Want {
	return node.Want{
		Want: cgroup.Want{
			Throttling:     m.HeadroomContainerCPUThrottledTime.Enabled,
			Periods:        m.HeadroomContainerCPUPeriods.Enabled || m.HeadroomContainerCPUThrottledPeriods.Enabled,
			Modes:          m.HeadroomContainerCPUModeTime.Enabled,
			OOMKills:       m.HeadroomContainerOomKills.Enabled,
			Pressure:       m.HeadroomContainerPressureTime.Enabled,
			Limits:         m.HeadroomContainerLimit.Enabled,
			Cache:          m.HeadroomContainerMemoryCache.Enabled,
			Swap:           m.HeadroomContainerMemorySwap.Enabled,
			MemoryPeak:     m.HeadroomContainerMemoryPeak.Enabled,
			DiskBytes:      m.ContainerDiskIo.Enabled,
			DiskOperations: m.HeadroomContainerDiskOperations.Enabled,
		},
		Processes: m.HeadroomContainerProcesses.Enabled,
		Network: m.ContainerNetworkIo.Enabled || m.HeadroomContainerNetworkErrors.Enabled ||
			m.HeadroomContainerNetworkPacketCount.Enabled || m.HeadroomContainerNetworkPacketDropped.Enabled,
	}
}
