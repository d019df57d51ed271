//go:build kubernetes

// Package kubernetes tests the receiver against a real etcd, API server and scheduler. The tests play the kubelets.
package kubernetes

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
	"github.com/otel-headroom/headroom/testbed/internal/kube"
)

var (
	seed   = flag.Uint64("seed", 1, "the seed of the random work")
	record = flag.Bool("record", false, "save what the real programs wrote as test data")
)

const (
	byType      = "headroom.resource.type"
	byPartition = "headroom.partition"
	byQueue     = "headroom.queue"

	capacity    = "headroom.cluster.capacity"
	allocated   = "headroom.cluster.allocated"
	largestFree = "headroom.cluster.largest_free"
	busyTime    = "headroom.dispatcher.busy.time"

	hostname = "kubernetes.io/hostname"
)

// cluster has the manifests applied. No controller makes their pods.
type cluster struct {
	*kube.Cluster
	t             *testing.T
	schedulerAddr string
}

func startCluster(t *testing.T, namespaces ...string) *cluster {
	c := &cluster{kube.Start(t), t, harness.FreeAddr(t)}
	c.Kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", "deploy/kubernetes/base")
	var objects []string
	for _, name := range append(namespaces, "probes") {
		objects = append(objects, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}",
			"{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: "+name+"}}")
	}
	c.Create(objects...)
	c.renewToken()
	return c
}

func (c *cluster) renewToken() { c.Write("token", c.Kubectl("create", "token", "headroom-cluster")) }

func (c *cluster) startScheduler() (kill func()) {
	return c.StartScheduler(c.schedulerAddr, "--leader-elect=false")
}

// collect runs the receiver with no more rights than the manifests give it.
func (c *cluster) collect(settings string) *harness.Sink {
	kubeconfig := c.KubeconfigFor("collector", "{tokenFile: token}")
	_, sink := harness.Scrape(c.t, "kubernetes", "collection_interval: 300ms\ninitial_delay: 0s\nkubeconfig: "+kubeconfig+"\n"+settings, harness.Options{})
	return sink
}

func (c *cluster) withScheduler() string {
	return "scheduler: {endpoint: https://" + c.schedulerAddr + "}"
}

func (c *cluster) fromScheduler(path string) string {
	return c.Kubectl("--server=https://"+c.schedulerAddr, "get", "--raw="+path)
}

func (c *cluster) patchStatus(kind, key, status string) {
	namespace, name, ok := strings.Cut(key, "/")
	if !ok {
		namespace, name = "", key
	}
	c.Kubectl("patch", kind, name, "--namespace="+namespace, "--subresource=status", "--type=merge", "-p", "status: {"+status+"}")
}

func (c *cluster) deletePod(key string) {
	namespace, name, _ := strings.Cut(key, "/")
	c.Kubectl("delete", "pod", name, "-n", namespace, "--force", "--grace-period=0")
}

// schedules reports whether the scheduler finds a node for a pod, which it then deletes.
func (c *cluster) schedules(requests, nodeSelector string) (bound bool) {
	c.t.Helper()
	c.Create(kubetest.Pod("probes/probe", "", requests, "nodeSelector: {"+nodeSelector+"}"))
	harness.Eventually(c.t, "the scheduler to try the probe", func() bool {
		status := c.Kubectl("get", "pod", "probe", "-n", "probes", "-o", `jsonpath={.status.conditions[?(@.type=="PodScheduled")].status}`)
		bound = status == "True"
		return status != ""
	})
	c.deletePod("probes/probe")
	return bound
}

// wantLargestFree has the scheduler take a pod of exactly the CPUs that a partition reports, and refuse one of a millicore more.
func (c *cluster) wantLargestFree(points metricstest.Points, partition, nodeSelector string) {
	c.t.Helper()
	free := points.One(c.t, largestFree, byPartition, partition, byType, "cpu").Value
	if c.schedules(fmt.Sprintf("cpu: '%.3f'", free+0.001), nodeSelector) {
		c.t.Errorf("%s has at most %v CPUs free, and took a larger pod", partition, free)
	}
	if free > 0 && !c.schedules(fmt.Sprintf("cpu: '%v'", free), nodeSelector) {
		c.t.Errorf("%s has %v CPUs free, and refused a pod of that size", partition, free)
	}
}

// awaitSource returns the first new batch in which a source is in a state, with a remedy that has some text.
func awaitSource(t *testing.T, sink *harness.Sink, source, state, remedy string) metricstest.Points {
	t.Helper()
	sink.Fresh(t)
	return sink.Await(t, fmt.Sprint(source, " to be ", state, ": ", remedy), func(p metricstest.Points) bool {
		found := p.Select("headroom.source.status", "headroom.source.name", source, "headroom.source.state", state)
		return len(found) == 1 && strings.Contains(found[0].Attrs["headroom.source.remedy"], remedy)
	})
}

func awaitCPUs(t *testing.T, sink *harness.Sink, metric string, want float64) metricstest.Points {
	t.Helper()
	return sink.Await(t, fmt.Sprint(metric, " of ", want, " CPUs"), func(p metricstest.Points) bool {
		return p.Has(metric) && p.Select(metric, byType, "cpu").Sum() == want
	})
}
