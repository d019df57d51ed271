package lookup

import (
	"context"
	"slices"
	"time"

	"github.com/otel-headroom/headroom/internal/node/workload"
)

// source is one place to learn about containers.
type source struct {
	name   string // adjacent sources with one name are reported as one
	remedy string
	covers func(workload.Identity) bool
	// ask sets the answer of each subject that it knows. Answers count even if it fails.
	ask func(ctx context.Context, subjects []subject) error

	remote     bool          // needs a connection or a subprocess, so the configuration asked for it
	joins      bool          // finds containers by the names that other sources give
	grantsOnly bool          // gives no names, so no container is held for it
	batch      int           // the most subjects in one call; 0 for no limit
	refresh    time.Duration // how often complete answers are renewed; 0 for never
}

// subject is a container that a source is asked about.
type subject struct {
	workload.Identity
	known  Names // what the other sources say, if this one joins
	answer *facts
}

// sources returns the configured sources in order of precedence.
func sources(cfg Config) []source {
	host := hostFiles(cfg.Root)
	docker, podman, kubernetes := runtimes(workload.Docker, workload.ECS), runtimes(workload.Podman), runtimes(workload.Kubernetes)
	const repair = "repair or remove the file that the log names"

	all := []source{
		{name: "docker_files", remedy: repair, covers: docker, batch: 256,
			ask: dockerFiles{host, cfg.DockerDataRoot, cfg.Labels}.ask},
		{name: "podman_files", remedy: repair, covers: podman, ask: podmanFiles{host}.ask},
		{name: "kubernetes_files", remedy: repair, covers: kubernetes, ask: kubernetesFiles{host}.ask},
	}
	optIn := func(on bool, s source) {
		if on {
			s.remote = true
			all = append(all, s)
		}
	}
	optInEngine := func(socket string, s source) {
		e := newEngine(socket, cfg.Labels)
		s.batch, s.ask = engineBatch, e.askNames
		optIn(socket != "", s)
		s.grantsOnly, s.ask = true, e.askGrants
		optIn(socket != "", s)
	}
	optInEngine(cfg.DockerSocket, source{
		name: "docker", covers: docker,
		remedy: "check that Docker listens on docker.socket, and that the collector is in the socket's group",
	})
	optInEngine(cfg.PodmanSocket, source{
		name: "podman", covers: podman,
		remedy: "start Podman's API service, and check that the collector may open podman.socket",
	})
	// Requests can be resized, and labels edited, while a pod runs.
	optIn(cfg.Kubelet.URL != "", source{
		name: "kubelet", covers: kubernetes, joins: true, refresh: time.Minute, ask: kubelet{newAPI(cfg.Kubelet), cfg.Labels}.ask,
		remedy: "check kubernetes.kubelet's endpoint and tls, and that its token may get nodes/pods or nodes/proxy",
	})
	optIn(cfg.PodResourcesSocket != "", source{
		name: "pod_resources", covers: kubernetes, joins: true, grantsOnly: true, ask: podResources(cfg.PodResourcesSocket).ask,
		remedy: "check kubernetes.pod_resources_socket, which only root may open",
	})
	optIn(len(cfg.Scontrol) > 0, source{
		name: "slurm", covers: runtimes(workload.Slurm), batch: 16, ask: slurm{cfg.Scontrol, cfg.SlurmNode, cfg.HostName}.ask,
		remedy: "check that slurm.scontrol can show jobs as the collector's user",
	})
	optIn(cfg.NodeManager.URL != "", source{
		name: "node_manager", covers: runtimes(workload.YARN), refresh: time.Minute, ask: nodeManager{newAPI(cfg.NodeManager)}.ask,
		remedy: "check that yarn.node_manager's endpoint is the NodeManager's web address",
	})
	return append(all, source{
		name: "passwd", remedy: repair, ask: passwd{host}.ask,
		covers: func(id workload.Identity) bool { return id.OwnerUID.Known() },
	})
}

func runtimes(covered ...workload.Runtime) func(workload.Identity) bool {
	return func(id workload.Identity) bool { return slices.Contains(covered, id.Runtime) }
}
