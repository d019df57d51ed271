package host_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/gpu/gputest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/internal/testkit/recording"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	clusterName = "headroom.cluster.name"
	// often has the host's receiver report at once, and again soon.
	often = "--set=receivers.headroom={collection_interval: 200ms, initial_delay: 0s}"
)

// wantOnAll checks an attribute of every point. "" stands for none.
func wantOnAll(t *testing.T, points metricstest.Points, key, want string) {
	t.Helper()
	if len(points) == 0 {
		t.Fatal("there are no points")
	}
	for _, p := range points {
		if got, has := p.Attrs[key]; got != want || has != (want != "") {
			t.Fatalf("%s: want %s=%q", p.Series(), key, want)
		}
	}
}

// sendingTwoContainers starts the built-in configuration, and returns its first batch.
func sendingTwoContainers(t *testing.T, env []string, args ...string) (*harness.Collector, metricstest.Points) {
	t.Helper()
	sink := harness.NewSink(t)
	c := harness.Start(t, harness.Options{
		Args: append([]string{often}, args...), Env: slices.Concat(twoContainers(t), []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL}, env),
	})
	c.WaitReady(t)
	return c, sink.Next(t)
}

func TestEverythingThatAHostSendsNamesItsCluster(t *testing.T) {
	t.Parallel()
	host, sink := recording.MadeUp(t, 4), harness.NewSink(t)
	gputest.NewSysfs(t, host.Root).AddAMD(0x19, gputest.MI210())
	group := "docker/" + recording.ID(1)
	host.SetGroup(group, 11, 0)
	host.SetFile(group, "cpu.max", "100000 100000\n")
	harness.Start(t, harness.Options{Args: []string{often}, Env: []string{
		"HEADROOM_ROOT_PATH=" + host.Root, "OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL, "HEADROOM_CLUSTER=prod-eu", "OTEL_RESOURCE_ATTRIBUTES=rack=r1",
	}})
	points := sink.Await(t, "a GPU, a container and an owner", func(p metricstest.Points) bool {
		return p.Has("hw.gpu.memory.limit") && p.Has("container.cpu.time") && p.Has("headroom.owner.allocated.time") && p.Has("headroom.node.capacity")
	})
	host.Remove("sys/fs/cgroup/" + group)
	points = append(points, sink.AwaitEnding(t, recording.ID(1))...)
	wantOnAll(t, points, clusterName, "prod-eu")
	wantOnAll(t, points, "rack", "r1")
}

func TestTheWaysToNameACluster(t *testing.T) {
	const variable, attribute = "HEADROOM_CLUSTER=", "OTEL_RESOURCE_ATTRIBUTES=headroom.cluster.name=c"
	for _, tc := range []struct {
		env           []string
		setting, want string
	}{
		{nil, "", ""},
		{[]string{variable + " "}, "", ""},
		{[]string{variable + "007"}, "", "007"},
		{[]string{variable + " [a]: ${env:HOME} #é\r"}, "", "[a]: ${env:HOME} #é"},
		{[]string{attribute}, "", "c"},
		{[]string{attribute, variable + "b"}, "", "b"},
		{[]string{attribute, variable + "b"}, "2024", "2024"},
	} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			var args []string
			if tc.setting != "" {
				args = []string{"--set=receivers.headroom.cluster=" + tc.setting}
			}
			_, points := sendingTwoContainers(t, tc.env, args...)
			wantOnAll(t, points, clusterName, tc.want)
		})
	}
}

func TestSchedulersTakeTheirNameAndAttributesFromTheEnvironment(t *testing.T) {
	for name, start := range map[string]func(testing.TB, ...string) *harness.Collector{
		"slurm": harness.StartSlurmCluster, "kubernetes": harness.StartKubernetesCluster,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			sink := harness.NewSink(t)
			start(t, "OTEL_EXPORTER_OTLP_ENDPOINT="+sink.URL, "HEADROOM_CLUSTER=1.10", "OTEL_RESOURCE_ATTRIBUTES=region=eu")
			points := sink.Await(t, "the capacity", func(p metricstest.Points) bool { return p.Has("headroom.cluster.capacity") })
			wantOnAll(t, points, clusterName, "1.10")
			wantOnAll(t, points, "region", "eu")
		})
	}
}

func TestResourceAttributes(t *testing.T) {
	t.Parallel()
	c, points := sendingTwoContainers(t, []string{
		"OTEL_RESOURCE_ATTRIBUTES= team = a%2Cb%20c+d ,host.name=n1,service.name=nodes,oops,rate=5%,,container.id=mine,k8s.namespace.name=mine,headroom.partition=p",
	})
	for key, want := range map[string]string{"team": "a,b c+d", "host.name": "n1", "service.name": "nodes", "oops": "", "rate": "", "k8s.namespace.name": ""} {
		wantOnAll(t, points, key, want)
	}
	points.Want(t, 22, "container.cpu.time", "container.id", recording.ID(2), "headroom.partition", "7")
	wantOnAll(t, points.Select("headroom.node.capacity"), "container.id", "")
	for _, want := range []string{"OTEL_RESOURCE_ATTRIBUTES", "oops", "rate=5%", "k8s.namespace.name"} {
		if !strings.Contains(c.Log(), want) {
			t.Errorf("the log does not name %s", want)
		}
	}
}

func TestResourceAttributesStandInOnlyForSettingsThatAreNotGiven(t *testing.T) {
	t.Parallel()
	_, points := sendingTwoContainers(t,
		[]string{"HEADROOM_PARTITION=", "OTEL_RESOURCE_ATTRIBUTES=host.name=n1,headroom.partition=p"}, "--set=receivers.headroom.host_name=n2")
	wantOnAll(t, points, "host.name", "n2")
	wantOnAll(t, points.Select("headroom.node.capacity"), "headroom.partition", "p")
}

func TestAGatewayAddsNothingToWhatPassesThrough(t *testing.T) {
	t.Parallel()
	sink := harness.NewSink(t)
	gateway := harness.Start(t, harness.Options{
		Args: []string{often},
		Env:  append(twoContainers(t), "OTEL_EXPORTER_OTLP_ENDPOINT="+sink.URL, "HEADROOM_CLUSTER=hub", "OTEL_RESOURCE_ATTRIBUTES=role=gateway"),
	})
	gateway.WaitReady(t)
	wantOnAll(t, sink.Next(t), "role", "gateway")
	harness.Start(t, harness.Options{
		Args: []string{often, "--set=receivers.headroom.host_name=node"}, Env: append(twoContainers(t), "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+gateway.HTTPAddr),
	})
	passed := sink.Await(t, "the node", func(p metricstest.Points) bool { return p.Has("", "host.name", "node") }).Select("", "host.name", "node")
	wantOnAll(t, passed, "role", "")
	wantOnAll(t, passed, clusterName, "")
}
