package slurmreceiver

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/cluster/report"
	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/receiver/slurmreceiver/internal/metadata"
)

// Config configures the slurm receiver.
type Config struct {
	ControllerConfig     scraperhelper.ControllerConfig `mapstructure:",squash"`
	MetricsBuilderConfig metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	// BinPath is the folder of scontrol, squeue and sdiag. By default they are looked for on the PATH.
	BinPath string `mapstructure:"bin_path"`
	// ConfPath is the path of slurm.conf. By default the commands find it themselves.
	ConfPath string `mapstructure:"conf_path"`
	// Cluster is the value of headroom.cluster.name. It defaults to Slurm's ClusterName.
	Cluster string `mapstructure:"cluster"`
	// PartitionOrder lists the partitions that are preferred as a node's home, the most preferred first.
	PartitionOrder []string `mapstructure:"partition_order"`
	// MaxSeries is the most series in one scrape. Queues give way first.
	MaxSeries int `mapstructure:"max_series"`

	_ struct{} // forbids unkeyed literals
}

// Unmarshal takes a number where a name goes, and names with spaces around them.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	err := errors.Join(setting.NumbersAsText(conf, "cluster", "partition_order"), conf.Unmarshal(c))
	setting.Trim(c.PartitionOrder)
	return err
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	errs := []error{
		setting.HasUnit("collection_interval", c.ControllerConfig.CollectionInterval), setting.HasUnit("timeout", c.ControllerConfig.Timeout),
		report.ValidateMaxSeries(c.MaxSeries),
	}
	if c.ControllerConfig.Timeout == 0 {
		errs = append(errs, errors.New("timeout: must be positive"))
	}
	if !utf8.ValidString(c.Cluster) {
		errs = append(errs, errors.New("cluster: must be UTF-8"))
	}
	for i, name := range c.PartitionOrder {
		switch {
		case name == "" || strings.ContainsAny(name, ", "):
			errs = append(errs, fmt.Errorf("partition_order[%d]: %q is not the name of one partition", i, name))
		case slices.Index(c.PartitionOrder, name) < i:
			errs = append(errs, fmt.Errorf("partition_order[%d]: %q is listed twice", i, name))
		}
	}
	return errors.Join(errs...)
}
