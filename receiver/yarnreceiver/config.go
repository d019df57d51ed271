package yarnreceiver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/config/confighttp"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/receiver/yarnreceiver/internal/metadata"
)

const largestReplyMiB = 4096

// Config configures the yarn receiver. The one key `timeout` sets the Timeout
// of both ControllerConfig and ClientConfig.
type Config struct {
	ControllerConfig     scraperhelper.ControllerConfig `mapstructure:",squash"`
	ClientConfig         confighttp.ClientConfig        `mapstructure:",squash"`
	MetricsBuilderConfig metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	// Endpoints are the base URLs of all of one cluster's ResourceManagers.
	Endpoints []string `mapstructure:"endpoints"`
	// Cluster is the value of headroom.cluster.name. It defaults to the
	// endpoints' addresses, sorted and joined by commas.
	Cluster string `mapstructure:"cluster"`
	// User is the name given to Hadoop's simple authentication.
	User string `mapstructure:"user"`
	// Kerberos turns on SPNEGO.
	Kerberos configoptional.Optional[KerberosConfig] `mapstructure:"kerberos"`
	// MaxReplyMiB is the size past which a reply is refused.
	MaxReplyMiB int `mapstructure:"max_reply_mib"`
	// MaxSeries is the most series in one scrape. Queues give way first.
	MaxSeries int `mapstructure:"max_series"`

	_ struct{} // forbids unkeyed literals
}

// KerberosConfig says whom to log in as, from a keytab.
type KerberosConfig struct {
	// Principal is in the default realm unless it names one.
	Principal string `mapstructure:"principal"`
	// Keytab is the path of a file that holds the principal's keys.
	Keytab string `mapstructure:"keytab"`
	// ConfigFile is the path of krb5.conf.
	ConfigFile string `mapstructure:"config_file"`
	// ServicePrincipal is the ResourceManagers' principal, without a realm.
	// _HOST stands for the endpoint's host name.
	ServicePrincipal string `mapstructure:"service_principal"`

	_ struct{} // forbids unkeyed literals
}

// Unmarshal takes a number where a name goes.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	return errors.Join(setting.NumbersAsText(conf, "cluster", "user"), conf.Unmarshal(c))
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	_, err := c.endpoints()
	errs := []error{
		err, setting.HasUnit("collection_interval", c.ControllerConfig.CollectionInterval), setting.HasUnit("timeout", c.ControllerConfig.Timeout),
		report.ValidateMaxSeries(c.MaxSeries),
	}
	refuse := func(wrong bool, message string) {
		if wrong {
			errs = append(errs, errors.New(message))
		}
	}
	refuse(c.ClientConfig.Endpoint != "", "endpoint: use endpoints, which is a list")
	refuse(c.ControllerConfig.Timeout == 0, "timeout: must be positive")
	refuse(!utf8.ValidString(c.Cluster), "cluster: must be UTF-8")
	refuse(c.MaxReplyMiB < 1 || c.MaxReplyMiB > largestReplyMiB, fmt.Sprintf("max_reply_mib: must be from 1 to %d", largestReplyMiB))
	if k := c.Kerberos.Get(); k != nil {
		refuse(c.User != "", "user: cannot be set together with kerberos")
		refuse(c.ClientConfig.Auth.HasValue(), "auth: cannot be set together with kerberos")
		refuse(k.Principal == "", "kerberos::principal: is required")
		refuse(k.Keytab == "", "kerberos::keytab: is required")
		refuse(k.ConfigFile == "", "kerberos::config_file: must not be empty")
		refuse(k.ServicePrincipal == "" || strings.Contains(k.ServicePrincipal, "@"),
			"kerberos::service_principal: want a name without a realm, such as HTTP/_HOST")
	}
	return errors.Join(errs...)
}

func (c *Config) endpoints() ([]yarn.Endpoint, error) {
	if len(c.Endpoints) == 0 {
		return nil, errors.New("endpoints: list every ResourceManager of the cluster, such as [http://rm1:8088]")
	}
	var endpoints []yarn.Endpoint
	var errs []error
	for i, text := range c.Endpoints {
		e, err := yarn.ParseEndpoint(text)
		if err == nil && slices.Contains(endpoints, e) {
			err = fmt.Errorf("%s is listed twice", e)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("endpoints[%d]: %w", i, err))
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, errors.Join(errs...)
}

// defaultCluster does not use YARN's own cluster id, which changes at every failover.
func defaultCluster(endpoints []yarn.Endpoint) string {
	var addresses []string
	for _, e := range endpoints {
		addresses = append(addresses, e.Address())
	}
	slices.Sort(addresses)
	return strings.Join(addresses, ",")
}
