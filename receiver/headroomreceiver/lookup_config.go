package headroomreceiver

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/config/configtls"

	"github.com/otel-headroom/headroom/internal/platform/fetch"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
)

// KubernetesConfig says how to reach the node's kubelet, and how to learn its pool.
type KubernetesConfig struct {
	// Kubelet gives exact requests and pod labels.
	Kubelet EndpointConfig `mapstructure:"kubelet"`
	// PodResourcesSocket gives GPU grants.
	PodResourcesSocket string `mapstructure:"pod_resources_socket"`
	// NodeName is the host's Node, whose labels then give its partition, unless another setting does.
	NodeName string `mapstructure:"node_name"`
	// APIServer is where to read that Node. By default it is the cluster that the collector's pod is in.
	APIServer EndpointConfig `mapstructure:"api_server"`
	// PartitionLabels are the keys of the labels that name a node's pool. The first that a node has decides.
	PartitionLabels []string `mapstructure:"partition_labels"`

	_ struct{}
}

// DockerConfig says how to reach Docker.
type DockerConfig struct {
	// Socket is the path of the Engine API's socket.
	Socket string `mapstructure:"socket"`
	// DataRoot is the daemon's data-root, under the root path.
	DataRoot string `mapstructure:"data_root"`

	_ struct{}
}

// PodmanConfig says how to reach Podman.
type PodmanConfig struct {
	// Socket is the path of the API service's socket.
	Socket string `mapstructure:"socket"`

	_ struct{}
}

// SlurmConfig says how to reach Slurm's controller.
type SlurmConfig struct {
	// Scontrol is the program, and any leading arguments, that runs scontrol. No shell is involved.
	Scontrol []string `mapstructure:"scontrol"`
	// NodeName is the host's name in slurm.conf, if that is not its short host name.
	NodeName string `mapstructure:"node_name"`

	_ struct{}
}

// YARNConfig says how to reach the host's NodeManager.
type YARNConfig struct {
	NodeManager EndpointConfig `mapstructure:"node_manager"`

	_ struct{}
}

// EndpointConfig says how to reach an HTTP server on this host.
type EndpointConfig struct {
	// Endpoint is the server's URL.
	Endpoint string `mapstructure:"endpoint"`
	// TokenFile holds a bearer token, and is read for each request.
	TokenFile string                 `mapstructure:"token_file"`
	TLS       configtls.ClientConfig `mapstructure:"tls"`

	_ struct{}
}

// LabelsConfig says which labels of a container or pod are used. No other is kept.
type LabelsConfig struct {
	// Include lists the keys to export, each as container.label.KEY.
	Include []string `mapstructure:"include"`
	// Partition and Queue are the keys whose values give a container's partition and queue.
	Partition string `mapstructure:"partition"`
	Queue     string `mapstructure:"queue"`

	_ struct{}
}

// validateLookups reports every wrong setting. A source that is absent is none: it may start later.
func (c *Config) validateLookups() error {
	k8s := &c.Kubernetes
	errs := []error{
		k8s.Kubelet.check("kubernetes.kubelet"), k8s.APIServer.check("kubernetes.api_server"), c.YARN.NodeManager.check("yarn.node_manager"),
		kubernetes.PoolLabels(k8s.PartitionLabels).Validate("kubernetes.partition_labels"),
	}
	if k8s.NodeName == "" && k8s.APIServer.Endpoint != "" {
		errs = append(errs, errors.New("kubernetes.api_server has no effect without kubernetes.node_name"))
	}
	for _, setting := range [][2]string{
		{"kubernetes.pod_resources_socket", c.Kubernetes.PodResourcesSocket}, {"docker.socket", c.Docker.Socket},
		{"docker.data_root", c.Docker.DataRoot}, {"podman.socket", c.Podman.Socket}, {"partition_file", c.PartitionFile},
	} {
		if key, path := setting[0], setting[1]; (path != "" || key == "docker.data_root") && !filepath.IsAbs(path) {
			errs = append(errs, fmt.Errorf("%s must be an absolute path, not %q", key, path))
		}
	}
	if command := c.Slurm.Scontrol; len(command) > 0 && strings.TrimSpace(command[0]) == "" {
		errs = append(errs, errors.New("slurm.scontrol must start with a program"))
	} else if len(command) == 0 && c.Slurm.NodeName != "" {
		errs = append(errs, errors.New("slurm.node_name has no effect without slurm.scontrol"))
	}
	if c.NameTimeout < 0 || c.NameTimeout > time.Hour {
		errs = append(errs, fmt.Errorf("name_timeout must be from 0s to 1h, not %v", c.NameTimeout))
	}
	for i, key := range c.Labels.Include {
		if key == "" || strings.Contains(key, "*") || slices.Index(c.Labels.Include, key) < i {
			errs = append(errs, fmt.Errorf("labels.include[%d] must be one label's whole key, given once, not %q", i, key))
		}
	}
	return errors.Join(errs...)
}

func (c *EndpointConfig) check(key string) error {
	if c.Endpoint == "" && c.TokenFile == "" {
		return nil
	}
	u, err := url.Parse(c.Endpoint)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return fmt.Errorf("%s.endpoint must be an http or https URL with no user or query", key)
	case c.TokenFile != "" && u.Scheme != "https":
		return fmt.Errorf("%s.token_file needs an https endpoint, so that the token is not sent in the clear", key)
	}
	return nil
}

func (c *EndpointConfig) load(ctx context.Context, key string) (fetch.Endpoint, error) {
	if c.Endpoint == "" {
		return fetch.Endpoint{}, nil
	}
	tls, err := c.TLS.LoadTLSConfig(ctx)
	if err != nil {
		return fetch.Endpoint{}, fmt.Errorf("%s.tls: %w", key, err)
	}
	return fetch.Endpoint{URL: c.Endpoint, TokenFile: c.TokenFile, TLS: tls}, nil
}
