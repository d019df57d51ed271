package kubernetesreceiver

import (
	"errors"
	"net/url"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/receiver/kubernetesreceiver/internal/metadata"
)

// Config configures the kubernetes receiver.
type Config struct {
	ControllerConfig     scraperhelper.ControllerConfig `mapstructure:",squash"`
	MetricsBuilderConfig metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	// Kubeconfig is the path of a kubeconfig, or several as in KUBECONFIG. By default
	// it is looked for as kubectl does, and without one the pod's own cluster is read.
	Kubeconfig string `mapstructure:"kubeconfig"`
	// Context replaces the kubeconfig's current context.
	Context string `mapstructure:"context"`
	// Cluster is the value of headroom.cluster.name. It defaults to the kubeconfig's name for the cluster.
	Cluster string `mapstructure:"cluster"`
	// PartitionLabels are the keys of the labels that name a node's pool. The first that a node has decides.
	PartitionLabels []string        `mapstructure:"partition_labels"`
	Scheduler       SchedulerConfig `mapstructure:"scheduler"`
	// MaxSeries is the most series in one scrape, for the namespaces and for Kueue each. Queues give way first.
	MaxSeries int `mapstructure:"max_series"`

	_ struct{} // forbids unkeyed literals
}

// SchedulerConfig says how to reach kube-scheduler's metrics. What it leaves out is as for the API server.
type SchedulerConfig struct {
	// Endpoint is the scheduler's URL. Its path defaults to /metrics. Over http, no credentials are sent.
	Endpoint string `mapstructure:"endpoint"`
	// TokenFile holds a bearer token.
	TokenFile string             `mapstructure:"token_file"`
	TLS       SchedulerTLSConfig `mapstructure:"tls"`

	_ struct{}
}

// SchedulerTLSConfig says how to check the scheduler's certificate.
type SchedulerTLSConfig struct {
	CAFile             string `mapstructure:"ca_file"`
	ServerName         string `mapstructure:"server_name_override"`
	InsecureSkipVerify bool   `mapstructure:"insecure_skip_verify"`

	_ struct{}
}

// Unmarshal takes a number where a name goes, and names with spaces around them.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	setting.BlankAsUnset(conf, "partition_labels")
	err := errors.Join(setting.NumbersAsText(conf, "cluster", "context", "partition_labels"), conf.Unmarshal(c))
	setting.Trim(c.PartitionLabels)
	c.Scheduler.Endpoint = strings.TrimSpace(c.Scheduler.Endpoint)
	return err
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	errs := []error{
		setting.HasUnit("collection_interval", c.ControllerConfig.CollectionInterval), setting.HasUnit("timeout", c.ControllerConfig.Timeout),
		report.ValidateMaxSeries(c.MaxSeries), kubernetes.PoolLabels(c.PartitionLabels).Validate("partition_labels"),
	}
	if c.ControllerConfig.Timeout == 0 {
		errs = append(errs, errors.New("timeout: must be positive"))
	}
	if !utf8.ValidString(c.Cluster) {
		errs = append(errs, errors.New("cluster: must be UTF-8"))
	}
	if c.Scheduler.Endpoint != "" {
		_, err := c.Scheduler.url()
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

func (c *SchedulerConfig) url() (*url.URL, error) {
	u, err := url.Parse(c.Endpoint)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return nil, errors.New("scheduler.endpoint: must be an http or https URL with no user or query, such as https://localhost:10259")
	case u.Scheme == "http" && c.TokenFile != "":
		return nil, errors.New("scheduler.token_file: needs an https endpoint, so that the token is not sent in the clear")
	case strings.Trim(u.Path, "/") == "":
		u.Path = "/metrics"
	}
	return u, nil
}
