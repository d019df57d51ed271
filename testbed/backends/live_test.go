//go:build backends

package backends

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	partition    = "headroom_partition"
	resourceType = "headroom_resource_type"
)

func TestOTLPThroughGateway(t *testing.T) {
	p := prometheus(harness.FreeAddr(t))
	p.start(t, "otlp.yaml", nil, "--web.enable-otlp-receiver")
	check(t, p, startSenders(t, startGateway(t, sendTo(string(p)+"/api/v1/otlp"))))
}

// TestScrapeOfGateway has cAdvisor's labels and names too, which must change none of Headroom's own answers.
func TestScrapeOfGateway(t *testing.T) {
	gateway := startGateway(t)
	hosts := startSenders(t, gateway)
	p := prometheus(harness.FreeAddr(t))
	p.start(t, "cadvisor-scrape.yaml", []string{gateway.PrometheusAddr})
	check(t, p, hosts)
}

func TestScrapeOfHosts(t *testing.T) {
	var hosts []*recording.Host
	var targets []string
	for i, n := range nodes() {
		host, collector := n.start(t)
		hosts, targets = append(hosts, host), append(targets, collector.PrometheusAddr)
		if i == 0 {
			startScheduler(t, "east", collector)
			startScheduler(t, "west", collector)
		}
	}
	p := prometheus(harness.FreeAddr(t))
	p.start(t, "scrape.yaml", append(targets, harness.StartSlurmCluster(t).PrometheusAddr, harness.StartKubernetesCluster(t).PrometheusAddr))
	check(t, p, hosts)
}

// TestAFullSlurmNode has the recorded node twice: in the partition of one of its jobs, and in one that no job names.
// A third copy drops headroom.node.partition. Each has 4 CPUs, and jobs that hold 2 in batch and 2 in debug.
func TestAFullSlurmNode(t *testing.T) {
	const drop = `--config=yaml:receivers: {headroom: {metrics: {
		headroom.node.capacity: &plain {attributes: [headroom.partition, headroom.resource.type]},
		headroom.node.allocatable: *plain, headroom.node.allocated: *plain, headroom.node.used: *plain, headroom.node.utilization: *plain,
		headroom.node.containers: {attributes: [headroom.partition, headroom.resource.type, headroom.allocation.state]}}}}`
	p := prometheus(harness.FreeAddr(t))
	p.start(t, "scrape.yaml", []string{
		harness.StartSlurmNode(t, "a", "batch").PrometheusAddr,
		harness.StartSlurmNode(t, "b", "default").PrometheusAddr,
		harness.StartSlurmNode(t, "c", "default", strings.ReplaceAll(drop, "\t", " ")).PrometheusAddr,
	})
	const cpu = `{headroom_resource_type="cpu"}`
	p.expect(t, "headroom_node_allocated"+cpu+" > 0", table{
		"a batch batch": 2, "a debug batch": 2, "b batch default": 2, "b debug default": 2, "c batch ": 2, "c debug ": 2,
	}, "host_name", partition, "headroom_node_partition")
	p.expect(t, "host:headroom_node_allocated:ratio"+cpu, table{"a batch": 1, "b default": 1, "c default": 1}, "host_name", partition)
	p.expect(t, "partition:headroom_node_allocated:ratio"+cpu, table{"batch": 1, "default": 1}, partition)
	p.expect(t, "partition:headroom_node_allocated:sum"+cpu, table{"batch": 6, "debug": 6, "default": 0}, partition)
	p.expect(t, `ALERTS{alertname="HeadroomPartitionNearlyFull", headroom_resource_type="cpu"}`, table{"batch": 1, "default": 1}, partition)
	// The share of memory in use is more than that of either partition's jobs alone.
	p.expect(t, `partition:headroom_node_used:ratio{headroom_resource_type="memory"}
		> bool scalar(max(headroom_node_utilization_ratio{headroom_resource_type="memory"}))`, table{"batch": 1, "default": 1}, partition)
}

// check is the same however the metrics arrive. It stops at the first part to fail, since each failure takes long.
func check(t *testing.T, p prometheus, hosts []*recording.Host) {
	_ = t.Run("sums", func(t *testing.T) { checkSums(t, p) }) &&
		t.Run("schedulers", func(t *testing.T) { checkSchedulers(t, p) }) &&
		t.Run("alerts", func(t *testing.T) { checkAlerts(t, p, hosts) }) &&
		t.Run("rules", func(t *testing.T) { checkRules(t, p) }) &&
		t.Run("dashboard", func(t *testing.T) { checkDashboard(t, p) })
}

// settles waits until problem returns none, and otherwise fails with its last.
func settles(t *testing.T, problem func() string) {
	t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(250 * time.Millisecond) {
		last := problem()
		if last == "" {
			return
		}
		if time.Now().After(deadline) {
			t.Fatal(last)
		}
	}
}

func (p prometheus) expect(t *testing.T, expr string, want table, labels ...string) {
	t.Helper()
	settles(t, func() string {
		if got := p.table(t, expr, labels...); !maps.Equal(got, want) {
			return fmt.Sprintf("%s\n got %v\nwant %v", expr, got, want)
		}
		return ""
	})
}

// checkSums has the figures of nodes(), added up here. The hosts' CPU counters stand still.
func checkSums(t *testing.T, p prometheus) {
	capacity := table{"default cpu": 12, "default memory": 32 * gib, "default gpu": 0, "ml cpu": 16, "ml memory": 16 * gib, "ml gpu": 4}
	for _, tc := range []struct {
		rule string
		want table
	}{
		{"capacity:sum", capacity},
		{"allocatable:sum", capacity},
		{"allocated:sum", table{"default cpu": 6, "default memory": 16 * gib, "ml cpu": 12, "ml memory": 15 * gib, "ml gpu": 2}},
		{"used:sum", table{"default cpu": 0, "default memory": 8 * gib, "default gpu": 0, "ml cpu": 0, "ml memory": 5 * gib, "ml gpu": 0.75}},
		{"system_used:sum", table{"default cpu": 0, "default memory": 4 * gib, "default gpu": 0, "ml cpu": 0, "ml memory": 1 * gib, "ml gpu": 0}},
		{"allocated:ratio", table{"default cpu": 0.5, "default memory": 0.5, "ml cpu": 0.75, "ml memory": 0.9375, "ml gpu": 0.5}},
		{"used:ratio", table{"default cpu": 0, "default memory": 0.25, "ml cpu": 0, "ml memory": 0.3125, "ml gpu": 0.1875}},
	} {
		p.expect(t, "partition:headroom_node_"+tc.rule+`{headroom_resource_type!="vcore"}`, tc.want, partition, resourceType)
	}
	p.expect(t, "partition:headroom_nodes:count", table{"default": 2, "ml": 1}, partition)
	p.expect(t, `partition:headroom_node_containers:sum{headroom_resource_type="cpu"}`,
		table{"default known": 3, "default unknown": 1, "ml known": 2, "ml unknown": 0}, partition, "headroom_allocation_state")
	p.expect(t, `last_over_time(container_memory_working_set_bytes{container_name!=""}[90s])`,
		table{"a web": 1 * gib, "a db": 3 * gib, "b web": 2 * gib, "b unlimited": 2 * gib, "c train": 4 * gib, "c notebook": 1 * gib}, "host_name", "container_name")
}

// checkSchedulers wants the schedulers kept apart. Each of the examples simulates two nodes with four GPUs.
func checkSchedulers(t *testing.T, p prometheus) {
	p.expect(t, `headroom_cluster_capacity{headroom_resource_type="gpu", job=~"east|west"} > 0`, table{"east gpu": 8, "west gpu": 8}, "job", partition)
	// Of the recorded Slurm cluster's 66 CPUs, c1's 8 are drained and off1's 4 are down.
	const slurm = `{headroom_scheduler_name="slurm", headroom_resource_type="cpu"}`
	p.expect(t, "sum(headroom_cluster_capacity"+slurm+" + headroom_cluster_unavailable)", table{"": 66})
	p.expect(t, "scheduler:headroom_cluster_unavailable:ratio"+slurm+" > 0", table{"debug": 1, "cpu": 0.4}, partition)
	p.expect(t, `dispatcher:headroom_dispatcher_busy:ratio{headroom_scheduler_name="slurm"}`, table{"main": 0, "backfill": 0}, "headroom_dispatcher_name")
	p.expect(t, `sum by (headroom_scheduler_name) (headroom_queue_allocated{headroom_queue="vision", headroom_resource_type="cpu"})`,
		table{"kubernetes": 12, "kueue": 6}, "headroom_scheduler_name")
	p.expect(t, `dispatcher:headroom_dispatcher_busy:ratio{headroom_scheduler_name="kubernetes"}`, table{"scheduler": 0}, "headroom_dispatcher_name")
	// The manual's queries, in order.
	for i, want := range []table{{"": 14}, {"ml": 2}, {"vision": 0.5}, {"vision": 2, "web": 0}} {
		p.expect(t, harness.Blocks(t, "docs/migration.md", "promql")[1+i], want, []string{"", partition, "headroom_queue", "headroom_queue"}[i])
	}
	p.expect(t, `dispatcher:headroom_dispatcher_busy:ratio{job=~"east|west"} <= bool 1`, table{"east scheduler": 1, "west scheduler": 1}, "job", "headroom_dispatcher_name")
	p.expect(t, `scheduler:headroom_cluster_allocated:ratio{headroom_resource_type="cpu", headroom_partition="default"} > bool 0`,
		table{"east": 1, "west": 1}, "job")
}

// checkAlerts wants the alerts that the hosts give cause for under way, and no others. promtool tests their timing.
func checkAlerts(t *testing.T, p prometheus, hosts []*recording.Host) {
	p.expect(t, `headroom_node_oom_kills_total`, table{"a": 0, "b": 0, "c": 0}, "host_name")
	hosts[1].Write("proc/vmstat.new", "oom_kill 2\n")
	hosts[1].Rename("proc/vmstat.new", "proc/vmstat")
	// The schedulers' load is random, and a loaded machine can make a source late.
	p.expect(t, `ALERTS{headroom_scheduler_name="slurm", alertname!~"HeadroomPartitionNearlyFull|HeadroomSourceFailing"}`, table{
		"HeadroomCapacityUnavailable debug": 1, "HeadroomCapacityUnavailable cpu": 1, "HeadroomCapacityUnavailable gpu": 1,
	}, "alertname", partition)
	p.expect(t, `ALERTS{headroom_scheduler_name=~"kubernetes|kueue", alertname!="HeadroomSourceFailing"}`, table{"HeadroomCapacityUnavailable ml": 1}, "alertname", partition)
	const alerts = `group without (alertstate) (last_over_time(ALERTS{job!~"east|west", headroom_scheduler_name="", alertname!="HeadroomSourceFailing"}[5s]))`
	p.expect(t, alerts, table{
		"HeadroomOOMKills b default  ":                  1,
		"HeadroomGPUFailed c ml  ":                      1,
		"HeadroomGPUAllocatedButIdle c ml gpu notebook": 1,
		"HeadroomPartitionNearlyFull  ml memory ":       1,
	}, "alertname", "host_name", partition, resourceType, "container_name")
}

var metricName = regexp.MustCompile(`\b((?:\w+:)?(?:headroom|hw|container)_[\w:]+)`)

// checkRules wants every rule healthy, and every name in one to be that of a real metric or label.
func checkRules(t *testing.T, p prometheus) {
	p.expect(t, `owner:headroom_owner_idle:ratio1w{headroom_resource_type="cpu"}`, table{"default": 1, "ml": 1}, partition)
	rules := p.rules(t, "rules.yaml", "alerts.yaml")
	if len(rules) == 0 {
		t.Fatal("no rules were loaded")
	}
	// These hosts have no user, and measure all use. TestOwnersAreRankedAcrossARestart has the rest.
	// They drop nothing either, so TestACollectorsOwnTroublesAlert has the collector's own series.
	known := slices.Concat(call[[]string](t, p, "label/__name__/values", nil), call[[]string](t, p, "labels", nil),
		[]string{"headroom_job_account", "headroom_owner_unmeasured_time_seconds_total"})
	for _, r := range rules {
		if r.Health != "ok" {
			t.Errorf("%s is %s: %s", r.Name, r.Health, r.LastError)
		}
		for _, name := range metricName.FindAllString(r.Query+" "+r.Name, -1) {
			if !slices.Contains(known, name) && !strings.Contains(r.Query, "headroom_collector_") {
				t.Errorf("%s has %s, which Prometheus does not", r.Name, name)
			}
		}
	}
}
