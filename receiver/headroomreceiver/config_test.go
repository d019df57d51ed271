package headroomreceiver

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
)

func TestTheDocumentedSettingsLoad(t *testing.T) {
	cfg, err := loadConfig(`
collection_interval: 15s
root_path: /
partition: default
cpu: {percentage: 50, vcores: 8}
gpu: {library_path: libnvidia-ml.so.1}
`)
	if err != nil {
		t.Fatal(err)
	}
	if cfg.CollectionInterval != 15*time.Second || cfg.CPU.Percentage != 50 || *cfg.CPU.VCores != 8 || !cfg.Metrics.ContainerCPUTime.Enabled {
		t.Errorf("got %+v", cfg)
	}
}

func TestWrongSettingsAreRefusedByName(t *testing.T) {
	for settings, names := range map[string][]string{
		"reserved: {cpu: -1, memory: 8}":                     {"reserved.cpu", "reserved.memory"},
		"reserved: {cpu: 2Gi, memory: '1,5GiB', gpu: 1}":     {"reserved.cpu", "reserved.memory", "gpu"},
		"partition: 1.10":                                    {"partition is a name", "quotes"},
		"cpu: {percentage: 0}":                               {"cpu.percentage"},
		"cpu: {percentage: .nan}":                            {"cpu.percentage"},
		"cpu: {percentage: 50%}":                             {"cpu.percentage"},
		"cpu: {vcores: 0}":                                   {"cpu.vcores"},
		"cpu: {vcores: .inf}":                                {"cpu.vcores"},
		"root_path: ''":                                      {"root_path"},
		"root_path: config.go":                               {"root_path", "config.go is not"},
		"resources: {gpu: 1, '': 1}":                         {"resources.gpu", "empty name"},
		"metrics: {no.such: {}}":                             {"no.such"},
		"containers: {limit: 0}":                             {"containers.limit"},
		"owners: {limit: 0, zero_for: 65, expire_after: 0s}": {"owners.limit", "owners.zero_for is 65ns", "owners.expire_after"},
		"containers: {include: ['']}":                        {"containers.include[0]"},
		"containers: {exclude: [web]}":                       {"containers.exclude[0]", "starts with a slash"},
		`{collection_interval: 0s, root_path: /no/such, partition: " ", cpu: {percentage: 101, vcores: -1},
		  resources: {fpga: -2}, containers: {patterns: [/ok, "/a)(b"]}}`: {
			"collection_interval", "root_path", "partition", "cpu.percentage", "cpu.vcores", "resources.fpga", "containers.patterns[1]",
		},
		"{collection_interval: 10, timeout: 4, name_timeout: 5}":                    {"collection_interval is 10ns", "timeout is 4ns", "name_timeout is 5ns"},
		"{partiton: a, collection_interval: -1s, cpu: {vcore: 1, percentage: 200}}": {"partiton", "vcore", "cpu.percentage", "collection_interval"},
	} {
		_, err := loadConfig(strings.ReplaceAll(settings, "\t", " "))
		for _, name := range names {
			if err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s: want an error that names %s, got: %v", settings, name, err)
			}
		}
	}
}

func TestANumberWhereANameGoes(t *testing.T) {
	cfg, err := loadConfig(`{partition: 2024, host_name: 17, slurm: {scontrol: [ssh, 10], node_name: 3}, labels: {include: [app, 5], queue: 6, partition: 7}}`)
	if err != nil {
		t.Fatal(err)
	}
	got := slices.Concat([]string{cfg.Partition, cfg.HostName, cfg.Slurm.NodeName, cfg.Labels.Queue, cfg.Labels.Partition}, cfg.Labels.Include, cfg.Slurm.Scontrol)
	if want := strings.Fields("2024 17 3 6 7 app 5 ssh 10"); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAPatternMayBeginAtTheMountPoint(t *testing.T) {
	for _, start := range []string{"", "/sys/fs/cgroup", "^/sys/fs/cgroup/cpu,cpuacct", `\/sys\/fs\/cgroup\/memory`} {
		h := recording.MadeUp(t, 4)
		for _, group := range []string{"cpu-jobs/a", "cpu-jobs/b", "cpu-jobs/c"} {
			h.SetGroup(group, 1, 1)
		}
		settings := fmt.Sprintf(`containers: {patterns: ['%[1]s/cpu-jobs/(?P<id>.)'], include: ['%[1]s/cpu-jobs/[ab]'], exclude: ['(%[1]s/cpu-jobs/b)']}`, start)
		if got := newRig(t, h.Root, settings).scrape().Distinct(byID); !slices.Equal(got, []string{"a"}) {
			t.Errorf("%s: got %q, want a", settings, got)
		}
	}
}
