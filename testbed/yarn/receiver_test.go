//go:build yarn

package yarn

import (
	"flag"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/semver"

	"github.com/otel-headroom/headroom/internal/platform/yarn"
	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/semconv"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var record = flag.Bool("record", false, "save the replies for the receiver's unit tests")

const (
	dominantCalculator = "org.apache.hadoop.yarn.util.resource.DominantResourceCalculator"

	partitionKey  = string(semconv.PartitionKey)
	resourceKey   = string(semconv.ResourceTypeKey)
	dispatcherKey = string(semconv.DispatcherNameKey)
)

// since reports whether the release under test is at least the given one. 3.3 has absolute
// guarantees and the busy monitor. 3.4 adds weights, event queue sizes and most event types.
func since(release string) bool {
	return semver.Compare("v"+os.Getenv("HADOOP_VERSION"), "v"+release) >= 0
}

func needsAbsoluteGuarantees(t *testing.T) {
	if !since("3.3") {
		t.Skip("this release has no absolute guarantees")
	}
}

// watcher is the real binary, scraping a cluster.
type watcher struct {
	*harness.Collector
	t    *testing.T
	sink *harness.Sink
}

func (c *cluster) watch(settings string) watcher {
	collector, sink := harness.Scrape(c.t, "yarn", fmt.Sprintf("collection_interval: 500ms\ninitial_delay: 0s\ntimeout: 60s\nendpoints: [%s]\n%s",
		strings.Join(c.endpoints, ", "), settings), harness.Options{})
	return watcher{collector, c.t, sink}
}

// await returns the first batch from now on that has exactly the values of the tables, and passes also.
func (w watcher) await(also func(metricstest.Points) bool, tables ...string) (points metricstest.Points) {
	w.t.Helper()
	want := yarntest.Want(w.t, tables...)
	eventually(w.t, func() string {
		points = w.sink.Fresh(w.t)
		if diff := want.Diff(points); diff != "" {
			return fmt.Sprintf("%s (-want +got):\n%s", tables, diff)
		}
		if also != nil && !also(points) {
			return fmt.Sprintf("%s: the other metrics are wrong:\n%s", tables, points)
		}
		return ""
	})
	points.WantSound(w.t)
	return points
}

func save(t *testing.T, name string, client *http.Client, endpoint string) {
	if *record {
		yarntest.Fetch(t, client, endpoint, "user.name=headroom").
			Save(t, harness.Checkout("receiver/yarnreceiver/testdata", os.Getenv("HADOOP_VERSION"), name+".zip"))
	}
}

func TestGPUsAndLabelsAcrossAFailover(t *testing.T) {
	t.Parallel()
	c := startCluster(t, setup{
		site:     properties{"yarn.resource-types": "yarn.io/gpu,scratch", "yarn.resource-types.scratch.units": "Gi"},
		managers: []properties{{}, {"yarn.dispatcher.cpu-monitor.samples-per-min": "0"}},
		queues: properties{
			"resource-calculator": dominantCalculator,
			"root.queues":         "a,b", "root.a.queues": "a1,a2",
			"root.a.capacity": "75", "root.a.a1.capacity": "50", "root.a.a2.capacity": "50",
			"root.b.capacity": "25", "root.b.maximum-capacity": "50",

			"root.a.accessible-node-labels":                 "gpu",
			"root.accessible-node-labels.gpu.capacity":      "100",
			"root.a.accessible-node-labels.gpu.capacity":    "100",
			"root.a.a1.accessible-node-labels.gpu.capacity": "25",
			"root.a.a2.accessible-node-labels.gpu.capacity": "75",

			"root.b.accessible-node-labels":                  "default",
			"root.accessible-node-labels.default.capacity":   "100",
			"root.b.accessible-node-labels.default.capacity": "100",
		},
	})
	c.do("activate rm1")
	c.do("add-label gpu true")
	c.do("add-label default true")
	c.do("start-node plain memory-mb=16384,vcores=16")
	c.do("start-node cards memory-mb=8192,vcores=8,yarn.io/gpu=4")
	c.do("start-node small memory-mb=4096,vcores=4")
	c.do("start-node disks memory-mb=4096,vcores=4,scratch=8")
	c.do("simulate-node gone memory-mb=4096,vcores=4,yarn.io/gpu=1")
	for node, label := range map[string]string{"cards": "gpu", "small": "gpu", "gone": "gpu", "disks": "default"} {
		c.do("label-node", node, label)
	}
	c.do("remove-node gone")
	c.do("refresh-queues")
	c.do("submit train a1")
	c.do("submit report b")
	c.do("submit waiting a2")
	c.do("run train gpu memory-mb=5120,vcores=1,yarn.io/gpu=2")
	c.do("run report - memory-mb=2048,vcores=3")
	c.do("run report default memory-mb=1024,vcores=1,scratch=6")

	w := c.watch("")
	w.await(nil, "percentage")
	c.do("ask waiting gpu memory-mb=4096,vcores=1,yarn.io/gpu=1 2")
	before := w.await(func(p metricstest.Points) bool {
		return p.Select(semconv.ClusterUsedName, partitionKey, "gpu", resourceKey, "memory").Sum() > 0 &&
			p.Select(semconv.DispatcherCPUUtilizationName).Sum() > 0 == since("3.3")
	}, "percentage", "reserved")
	before.Want(t, 2, semconv.ClusterNodesName, partitionKey, "gpu", string(semconv.NodeStateKey), "running")
	before.Want(t, 1, semconv.ClusterNodesName, partitionKey, "gpu", string(semconv.NodeStateKey), "shutdown")
	before.WantNone(t, semconv.ClusterUsedName, resourceKey, "gpu")
	if since("3.3") {
		wantBusyMonitor(t, before)
		wantEvents(t, before, 5, 3)
	}
	save(t, "reserved", http.DefaultClient, c.endpoints[0])
	save(t, "standby", &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}, c.endpoints[1])

	c.do("stand-by rm1")
	gapStart := time.Now()
	w.WaitLog(t, "no active ResourceManager")
	w.sink.Await(t, "the source to fail", func(points metricstest.Points) bool {
		return len(points) == 1 && points.Has(semconv.SourceStatusName, string(semconv.SourceStateKey), "failing")
	})
	gapEnd := time.Now()
	c.do("activate rm2")
	w.sink.Await(t, "the second ResourceManager", func(points metricstest.Points) bool {
		for _, p := range points.Select(semconv.ClusterCapacityName) {
			if p.Time.After(gapStart) && p.Time.Before(gapEnd) && p.Value != before.One(t, p.Name, partitionKey, p.Attrs[partitionKey], resourceKey, p.Attrs[resourceKey]).Value {
				t.Errorf("%s = %v while both ResourceManagers stood by", p.Series(), p.Value)
			}
		}
		return points.Has(semconv.ClusterCapacityName) && points[0].Time.After(gapEnd)
	})
	c.managers[0].kill()

	// Containers outlive a failover. Requests and reservations do not.
	after := w.await(func(p metricstest.Points) bool {
		// The scheduler hears of a node on a thread of its own, which may be behind.
		added := p.Select(semconv.DispatcherEventsName, dispatcherKey, "scheduler", string(semconv.EventTypeKey), "NODE_ADDED")
		return !since("3.3") || nodesJoined(p).Sum() == 4 && (!since("3.4") || added.Sum() >= 4)
	}, "percentage")
	after.WantNone(t, semconv.DispatcherCPUUtilizationName)
	after.WantNone(t, semconv.DispatcherCPUUtilizationMaxName)
	if since("3.3") {
		wantEvents(t, after, 4, 0)
		if joined, rejoined := nodesJoined(before)[0], nodesJoined(after)[0]; !rejoined.Start.After(joined.Time) || rejoined.Series() != joined.Series() {
			t.Errorf("want the same series with a new start, got %+v and then %+v", joined, rejoined)
		}
	}
	save(t, "unmonitored", http.DefaultClient, c.endpoints[1])
	w.Stop(t)
}

func wantBusyMonitor(t *testing.T, points metricstest.Points) {
	mean := points.One(t, semconv.DispatcherCPUUtilizationName, dispatcherKey, "scheduler").Value
	peak := points.One(t, semconv.DispatcherCPUUtilizationMaxName, dispatcherKey, "scheduler").Value
	// One of the minute's 60 samples is the peak, and none is higher. The two are read a moment apart.
	if mean > peak || mean < peak/120 {
		t.Errorf("scheduler busy: mean %v does not go with maximum %v", mean, peak)
	}
}

// nodesJoined is a count of events that every release with any has.
func nodesJoined(points metricstest.Points) metricstest.Points {
	return points.Select(semconv.DispatcherEventsName, string(semconv.EventTypeKey), "NodesListManager.NODE_USABLE")
}

// wantEvents checks the counts of nodes and applications added.
func wantEvents(t *testing.T, points metricstest.Points, nodes, applications float64) {
	const typeKey = string(semconv.EventTypeKey)
	if since("3.4") {
		points.Want(t, nodes, semconv.DispatcherEventsName, dispatcherKey, "scheduler", typeKey, "NODE_ADDED")
		points.Want(t, applications, semconv.DispatcherEventsName, dispatcherKey, "resourcemanager", typeKey, "RMApp.START")
		if took := points.Select(semconv.DispatcherBusyTimeName, dispatcherKey, "scheduler"); took.Sum() <= 0 || took.Sum() > took[0].Time.Sub(took[0].Start).Seconds() {
			t.Errorf("the scheduler's busy time is not within its time as the active one:\n%s", took)
		}
		points.One(t, semconv.DispatcherQueueSizeName, dispatcherKey, "scheduler")
		points.One(t, semconv.DispatcherQueueSizeName, dispatcherKey, "resourcemanager")
	} else {
		points.WantNone(t, semconv.DispatcherQueueSizeName)
	}
	nodesJoined(points).Want(t, nodes, "")
}

func TestNoGPUTypeBehindKerberos(t *testing.T) {
	needsAbsoluteGuarantees(t)
	t.Parallel()
	k := startKDC(t)
	k.add("HTTP/localhost")
	k.add("headroom")
	stale, keytab := k.export("headroom", "stale.keytab"), k.export("headroom", "headroom.keytab")
	tree := properties{
		"root.queues": "a,b", "root.a.queues": "a1,a2",
		"root.accessible-node-labels.spare.capacity": "100",
		"root.a.accessible-node-labels":              "spare", "root.b.accessible-node-labels": "spare",
	}
	c := startCluster(t, setup{
		krb5: k.conf,
		core: properties{
			"hadoop.http.filter.initializers":               "org.apache.hadoop.security.AuthenticationFilterInitializer",
			"hadoop.http.authentication.type":               "kerberos",
			"hadoop.http.authentication.kerberos.principal": "HTTP/localhost@" + realm,
			"hadoop.http.authentication.kerberos.keytab":    k.export("HTTP/localhost", "http.keytab"),
			"hadoop.security.auth_to_local":                 "DEFAULT",
		},
		queues: tree.with(properties{
			"root.a.capacity": "[memory=12288,vcores=6]", "root.a.maximum-capacity": "[memory=24576,vcores=12]",
			"root.a.a1.capacity": "[memory=4096,vcores=2]",
			"root.a.a2.capacity": "[memory=8192,vcores=4]", "root.a.a2.maximum-capacity": "[memory=10240,vcores=5]",
			"root.b.capacity": "[memory=10240,vcores=5]",

			"root.a.accessible-node-labels.spare.capacity":    "[memory=3072,vcores=3]",
			"root.a.a1.accessible-node-labels.spare.capacity": "[memory=2048,vcores=2]",
			"root.a.a2.accessible-node-labels.spare.capacity": "[memory=1024,vcores=1]",
			"root.b.accessible-node-labels.spare.capacity":    "[memory=1024,vcores=1]",
		}),
	})
	c.do("add-label spare true")
	c.do("simulate-node one memory-mb=16384,vcores=8")
	c.do("simulate-node two memory-mb=16384,vcores=8")
	c.do("submit first a1")
	c.do("submit second b")
	c.do("ask first - memory-mb=6144,vcores=1 1")
	c.do("place first one")
	c.do("ask second - memory-mb=3072,vcores=1 1")
	c.do("place second two")

	login := func(keytab string) string {
		return fmt.Sprintf("kerberos: {principal: headroom, keytab: %s, config_file: %s}", keytab, k.conf)
	}
	for settings, complaint := range map[string]string{"": "the server wants Kerberos", login(stale): "kerberos: log in as headroom"} {
		refused := c.watch(settings)
		refused.WaitLog(t, complaint)
		refused.Stop(t)
	}

	w := c.watch(login(keytab))
	points := w.await(func(p metricstest.Points) bool { return p.Has(semconv.DispatcherCPUUtilizationMaxName) }, "absolute")
	// Each simulated node says that its containers use 1536 MiB and 0.75 vcores.
	points.Want(t, 3<<30, semconv.ClusterUsedName, partitionKey, "default", resourceKey, "memory")
	points.Want(t, 1.5, semconv.ClusterUsedName, partitionKey, "default", resourceKey, "vcore")
	points.WantNone(t, "", resourceKey, "gpu")
	spnego, err := yarn.NewSPNEGO(http.DefaultTransport, yarn.Kerberos{Principal: "headroom", Keytab: keytab, Config: k.conf, Service: "HTTP/_HOST"})
	harness.Must(t, err)
	save(t, "absolute", &http.Client{Transport: spnego}, c.endpoints[0])

	if since("3.4") {
		c.writeQueues(tree.with(properties{
			"root.a.capacity": "3w", "root.a.a1.capacity": "1w", "root.a.a2.capacity": "2w", "root.b.capacity": "1w",

			"root.a.accessible-node-labels.spare.capacity":    "1w",
			"root.a.a1.accessible-node-labels.spare.capacity": "1w",
			"root.a.a2.accessible-node-labels.spare.capacity": "1w",
			"root.b.accessible-node-labels.spare.capacity":    "1w",
		}))
		c.do("refresh-queues")
		w.await(nil, "absolute", "weight")
		save(t, "weight", &http.Client{Transport: spnego}, c.endpoints[0])
	}
	w.Stop(t)
	if strings.Contains(w.Log(), "Error scraping") {
		t.Error("a scrape failed")
	}
	harness.Must(t, spnego.Close(t.Context()))
}

func TestFairSchedulerBehindSimpleAuth(t *testing.T) {
	t.Parallel()
	limit, tables := "memory-mb=4096,vcores=4,yarn.io/gpu=2", []string{"fair"}
	if !since("3") {
		limit, tables = "4096 mb, 4 vcores", append(tables, "fair-hadoop2")
	}
	c := startCluster(t, setup{
		site: properties{"yarn.resource-types": "yarn.io/gpu", "yarn.scheduler.fair.update-interval-ms": "100"},
		core: properties{
			"hadoop.http.filter.initializers":                     "org.apache.hadoop.security.AuthenticationFilterInitializer",
			"hadoop.http.authentication.type":                     "simple",
			"hadoop.http.authentication.simple.anonymous.allowed": "false",
		},
		fair: `<allocations>
			<defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
			<queue name="a"><weight>2</weight><queue name="a1"/><queue name="a2"/></queue>
			<queue name="b">
				<minResources>1024 mb, 1 vcores</minResources>
				<maxResources>` + limit + `</maxResources>
			</queue>
			<queue name="default"/>
		</allocations>`,
	})
	c.do("simulate-node one memory-mb=16384,vcores=16,yarn.io/gpu=8")
	c.do("submit train root.a.a1")
	c.do("submit greedy root.b")
	c.do("submit waiting root.a.a2")
	c.do("ask train - memory-mb=10240,vcores=1,yarn.io/gpu=6 1")
	c.do("place train one")
	c.do("ask greedy - memory-mb=3072,vcores=1 5")
	c.do("place greedy one")
	c.do("ask waiting - memory-mb=4096,vcores=1 1")

	anonymous := c.watch("")
	anonymous.WaitLog(t, "401 Unauthorized")
	anonymous.Stop(t)

	w := c.watch("user: headroom")
	w.sink.Await(t, "a reservation", func(p metricstest.Points) bool {
		c.do("heartbeat one")
		return p.Select(semconv.QueueReservedName).Sum() > 0
	})
	w.await(nil, tables...)
	save(t, "fair", http.DefaultClient, c.endpoints[0])
	w.Stop(t)
}
