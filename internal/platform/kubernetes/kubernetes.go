// Package kubernetes knows a node's pods: their cgroups, the kubelet's files and its APIs.
package kubernetes

import (
	"time"

	"github.com/otel-headroom/headroom/internal/platform"
	"github.com/otel-headroom/headroom/internal/platform/fetch"
)

// Runtime marks the containers of a pod, whichever runtime started them.
const Runtime platform.Runtime = "kubernetes"

// Config says how to reach the node's kubelet. A source is off while its setting is empty.
type Config struct {
	Kubelet            fetch.Endpoint
	PodResourcesSocket string
}

// New returns the platform.
func New(host platform.Host, cfg Config) platform.Platform {
	p := platform.Platform{
		Runtime: Runtime, Match: match, Claim: claimOf,
		Holders:  &platform.Holders{Match: matchPod, Annex: isKataOverhead, Grant: podGrant, ShareNetwork: true},
		Reserves: &platform.Reserves{Read: newReserves(host, cfg.Kubelet).read, Interval: 5 * time.Minute, Retry: time.Minute, IsPool: isPool, FromPool: poolReservation},
		// A sandbox is often inferred from its having no name, so a name overrules that.
		IsSandbox: func(_ *platform.Identity, n *platform.Names) bool { return n.Sandbox && n.Container == "" },
		Sources:   []platform.Source{{Name: "kubernetes_files", Remedy: platform.RepairFile, Holders: true, Together: true, Ask: kubernetesFiles{host.Files}.ask}},
	}
	if cfg.Kubelet.URL == "" {
		p.NamelessRemedy = "set kubernetes.kubelet, or let the collector see the host's /var/log/containers"
	} else {
		// Requests can be resized, and labels edited, while a pod runs.
		p.Sources = append(p.Sources, platform.Source{
			Name: "kubelet", Remote: true, Joins: true, Holders: true, Refresh: 30 * time.Second, List: kubelet{fetch.NewAPI(cfg.Kubelet), host}.list,
			Remedy: "check kubernetes.kubelet's endpoint and tls, and that its token may get nodes/pods or nodes/proxy",
		})
	}
	if cfg.PodResourcesSocket != "" {
		p.Sources = append(p.Sources, platform.Source{
			Name: "pod_resources", Remote: true, Joins: true, Holders: true, GrantsOnly: true, Ask: podResources(cfg.PodResourcesSocket).ask,
			Remedy: "check kubernetes.pod_resources_socket, which only root may open",
		})
	}
	return p
}
