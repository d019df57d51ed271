package headroomreceiver

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/scraper/scraperhelper"

	"github.com/otel-headroom/headroom/internal/common/setting"
	"github.com/otel-headroom/headroom/receiver/headroomreceiver/internal/metadata"
	"github.com/otel-headroom/headroom/semconv"
)

// Config is the receiver's configuration.
type Config struct {
	scraperhelper.ControllerConfig `mapstructure:",squash"`
	metadata.MetricsBuilderConfig  `mapstructure:",squash"`

	// RootPath is where the host's root directory is mounted.
	RootPath string `mapstructure:"root_path"`
	// HostName replaces the detected host.name.
	HostName string `mapstructure:"host_name"`
	// Cluster is the value of headroom.cluster.name. If it is empty, there is no such attribute.
	Cluster string `mapstructure:"cluster"`
	// Partition is the partition that this host belongs to.
	Partition string `mapstructure:"partition"`
	// Resources gives the host's count of each custom resource type.
	Resources map[string]float64 `mapstructure:"resources"`

	Reserved   ReservedConfig   `mapstructure:"reserved"`
	CPU        CPUConfig        `mapstructure:"cpu"`
	Containers ContainersConfig `mapstructure:"containers"`
	Owners     OwnersConfig     `mapstructure:"owners"`
	GPU        GPUConfig        `mapstructure:"gpu"`

	// The rest selects the sources of containers' names and grants. Files under
	// the root path are always tried; a socket, server or command only if it is set
	// here. Paths are the collector's own, not under the root path, unless said otherwise.

	Kubernetes KubernetesConfig `mapstructure:"kubernetes"`
	Docker     DockerConfig     `mapstructure:"docker"`
	Podman     PodmanConfig     `mapstructure:"podman"`
	Slurm      SlurmConfig      `mapstructure:"slurm"`
	YARN       YARNConfig       `mapstructure:"yarn"`
	Labels     LabelsConfig     `mapstructure:"labels"`
	// PartitionFile holds the host's partition on one line. Once read, it replaces Config.Partition.
	PartitionFile string `mapstructure:"partition_file"`
	// NameTimeout is the longest that a new container's series wait for its names.
	NameTimeout time.Duration `mapstructure:"name_timeout"`

	_ struct{} // forces keyed literals, so that fields can be added
}

// CPUConfig says how the scheduler offers the host's CPUs.
type CPUConfig struct {
	// Percentage is the part of the CPUs that is offered to containers: above 0, up to 100.
	Percentage float64 `mapstructure:"percentage"`
	// VCores is the number of virtual cores in that part. If nil, there is one for each CPU.
	VCores *float64 `mapstructure:"vcores"`

	_ struct{}
}

// ContainersConfig says which cgroups are containers, and which of them are reported.
// Each regular expression must match the whole of a cgroup's path.
type ContainersConfig struct {
	// Systemd makes a container of each service that holds no other container.
	Systemd bool `mapstructure:"systemd"`
	// Patterns match further containers. A submatch named "id" gives the id.
	Patterns []string `mapstructure:"patterns"`
	// Include, unless empty, selects the containers to report, and Exclude then removes some.
	// Every container counts in the node's sums, reported or not.
	Include []string `mapstructure:"include"`
	Exclude []string `mapstructure:"exclude"`
	// Limit is the most containers to report.
	Limit int `mapstructure:"limit"`
	// SumsOnly leaves out every container's own series. The node's sums, the owners' counters and the endings stay.
	SumsOnly bool `mapstructure:"sums_only"`
	// BareImageName leaves the tag and the digest out of container.image.name, as the semantic conventions do.
	BareImageName bool `mapstructure:"bare_image_name"`

	_ struct{}
}

// Unmarshal takes a number where a name goes. It reports wrong values along with unknown keys, which the collector would do in two runs.
func (c *Config) Unmarshal(conf *confmap.Conf) error {
	setting.BlankAsUnset(conf, "kubernetes::partition_labels")
	namesErr := setting.NumbersAsText(conf, "partition", "cluster", "host_name", "slurm::node_name", "labels::partition", "labels::queue", "labels::include", "slurm::scontrol",
		"kubernetes::node_name", "kubernetes::partition_labels")
	if err := errors.Join(setting.AmountsAsText(conf, "reserved::cpu", "reserved::memory"), conf.Unmarshal(c)); err != nil {
		return errors.Join(namesErr, err, confmap.Validate(c))
	}
	setting.Trim(c.Kubernetes.PartitionLabels)
	return nil
}

// Validate reports every wrong setting.
func (c *Config) Validate() error {
	errs := []error{
		setting.HasUnit("collection_interval", c.CollectionInterval), setting.HasUnit("timeout", c.Timeout), setting.HasUnit("name_timeout", c.NameTimeout),
	}
	if info, err := os.Stat(c.RootPath); err != nil {
		errs = append(errs, fmt.Errorf("root_path must be a directory: %w", err))
	} else if !info.IsDir() {
		errs = append(errs, fmt.Errorf("root_path must be a directory, and %s is not", c.RootPath))
	}
	if strings.TrimSpace(c.Partition) == "" {
		errs = append(errs, errors.New("partition must not be empty"))
	}
	if !utf8.ValidString(c.Cluster) {
		errs = append(errs, errors.New("cluster must be UTF-8"))
	}
	if p := c.CPU.Percentage; !isCount(p) || p == 0 || p > 100 {
		errs = append(errs, fmt.Errorf("cpu.percentage must be above 0 and at most 100, not %v", p))
	}
	if v := c.CPU.VCores; v != nil && (!isCount(*v) || *v == 0) {
		errs = append(errs, fmt.Errorf("cpu.vcores must be a number above 0, not %v", *v))
	}
	for _, name := range slices.Sorted(maps.Keys(c.Resources)) {
		errs = append(errs, validateResource(name, c.Resources[name]))
	}
	if c.Containers.Limit < 1 {
		errs = append(errs, fmt.Errorf("containers.limit must be at least 1, not %d", c.Containers.Limit))
	}
	_, err := c.Containers.compile()
	_, reservedErr := c.Reserved.parse()
	return errors.Join(append(errs, err, reservedErr, c.Owners.check(), c.validateLookups())...)
}

func isCount(v float64) bool { return v >= 0 && !math.IsInf(v, 1) }

func validateResource(name string, count float64) error {
	switch name {
	case "":
		return errors.New("resources must not have an empty name")
	case semconv.ResourceTypeCPU, semconv.ResourceTypeMemory, semconv.ResourceTypeGPU, semconv.ResourceTypeVCore:
		return fmt.Errorf("resources.%s is built in and cannot be set here", name)
	}
	if !isCount(count) {
		return fmt.Errorf("resources.%s must be a number from 0 up, not %v", name, count)
	}
	return nil
}

// pathMatchers are the compiled expressions of a ContainersConfig.
type pathMatchers struct{ patterns, include, exclude []*regexp.Regexp }

func (c *ContainersConfig) compile() (pathMatchers, error) {
	var errs []error
	compile := func(key string, exprs []string) (compiled []*regexp.Regexp) {
		for i, expr := range exprs {
			re, err := matchWhole(expr)
			if err != nil {
				errs = append(errs, fmt.Errorf("containers.%s[%d]: %w", key, i, err))
			}
			compiled = append(compiled, re)
		}
		return compiled
	}
	m := pathMatchers{compile("patterns", c.Patterns), compile("include", c.Include), compile("exclude", c.Exclude)}
	return m, errors.Join(errs...)
}

// mountPoint finds, in an expression, where cgroups are usually mounted: a cgroup's path starts below that.
// The submatch may be a v1 hierarchy, or a v2 group of the same name.
var mountPoint = regexp.MustCompile(`\\?/sys\\?/fs\\?/cgroup(?:(\\?/(?:cpu,cpuacct|cpuacct,cpu|cpuacct|cpuset|cpu|memory|pids|systemd|unified))(\\?/))?`)

func matchWhole(expr string) (*regexp.Regexp, error) {
	// Compiling it bare first refuses "a)(b", and keeps our brackets out of the message.
	bare, err := regexp.Compile(expr)
	if err != nil {
		return nil, err
	}
	if prefix, _ := bare.LiteralPrefix(); expr == "" || prefix != "" && prefix[0] != '/' {
		return nil, fmt.Errorf("%q can never match: it must cover a whole cgroup path, which starts with a slash", expr)
	}
	return regexp.Compile("^(?:" + mountPoint.ReplaceAllString(expr, "(?:$1)?$2") + ")$")
}
