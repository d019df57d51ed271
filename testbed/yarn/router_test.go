//go:build yarn && router

package yarn

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/semconv"
)

// federation is a ZooKeeper, in which subclusters register, and a Router in front of them.
type federation struct {
	*cluster
	site, core  properties
	subclusters int
}

func startFederation(t *testing.T) *federation {
	port, web := freePort(t), "localhost:"+freePort(t)
	f := &federation{
		cluster: &cluster{t: t, dir: t.TempDir(), endpoints: []string{"http://" + web}},
		core:    properties{"hadoop.zk.address": "localhost:" + port, "hadoop.zk.timeout-ms": "40000"},
		site: properties{
			"yarn.federation.enabled":           "true",
			"yarn.federation.failover.enabled":  "false",
			"yarn.federation.cache-ttl.secs":    "0",
			"yarn.federation.state-store.class": "org.apache.hadoop.yarn.server.federation.store.impl.ZookeeperFederationStateStore",

			"yarn.federation.state-store.heartbeat.initial-delay": "1s",
			"yarn.federation.state-store.heartbeat-interval-secs": "2",
			"yarn.resource-types": "yarn.io/gpu",
		},
	}
	f.writeCommonFiles(f.core)
	keeper := f.java("zookeeper", nil, "org.apache.zookeeper.server.ZooKeeperServerMain")
	keeper.Args = append(keeper.Args, f.write("zoo.cfg", fmt.Sprintf("dataDir=%s\nclientPortAddress=localhost\nclientPort=%s\nadmin.enableServer=false\n", keeper.Dir, port)))
	start(t, keeper)
	f.managers = append(f.managers, start(t, f.java("router", f.site.with(properties{
		"yarn.router.bind-host": "localhost", "yarn.router.webapp.address": web,
		"yarn.router.clientrm.address": "localhost:" + freePort(t), "yarn.router.rmadmin.address": "localhost:" + freePort(t),
		"yarn.router.webapp.interceptor-class.pipeline": "org.apache.hadoop.yarn.server.router.webapp.FederationInterceptorREST",
	}), "org.apache.hadoop.yarn.server.router.Router")))
	return f
}

// join starts a subcluster. Its nodes get ids of their own, since a Router takes two with one id for the same.
func (f *federation) join(name string, s setup) *cluster {
	f.subclusters++
	s.core, s.site = f.core, f.site.with(properties{"yarn.resourcemanager.cluster-id": name, "driver.first-node-port": fmt.Sprint(100 * f.subclusters)})
	return startCluster(f.t, s)
}

func TestThroughARouter(t *testing.T) {
	t.Parallel()
	f := startFederation(t)
	east := f.join("east", setup{queues: properties{
		"resource-calculator": dominantCalculator,
		"root.queues":         "a,b", "root.a.capacity": "75", "root.b.capacity": "25", "root.b.maximum-capacity": "50",
		"root.a.accessible-node-labels":            "gpu",
		"root.accessible-node-labels.gpu.capacity": "100", "root.a.accessible-node-labels.gpu.capacity": "100",
	}})
	east.do("add-label gpu true")
	east.do("simulate-node plain memory-mb=16384,vcores=16")
	east.do("simulate-node cards memory-mb=8192,vcores=8,yarn.io/gpu=4")
	east.do("label-node cards gpu")
	east.do("refresh-queues")
	east.do("submit train a")
	east.do("ask train gpu memory-mb=5120,vcores=1,yarn.io/gpu=2 1")
	east.do("place train cards")
	east.do("submit report b")
	east.do("ask report - memory-mb=2048,vcores=3 1")
	east.do("place report plain")

	west := f.join("west", setup{queues: properties{
		"resource-calculator": dominantCalculator,
		"root.queues":         "b,c", "root.b.capacity": "50", "root.c.capacity": "50",
	}})
	west.do("simulate-node plain memory-mb=6144,vcores=8")
	west.do("submit report b")
	west.do("ask report - memory-mb=3072,vcores=1 3")
	west.do("place report plain")

	north := f.join("north", setup{fair: `<allocations><queue name="b"/><queue name="default"/></allocations>`})
	north.do("simulate-node plain memory-mb=10240,vcores=8")

	w := f.watch("")
	points := w.await(nil, "router")
	points.Want(t, 1, semconv.SourceStatusName, string(semconv.SourceStateKey), "ok")
	points.WantNone(t, semconv.DispatcherCPUUtilizationName)
	points.WantNone(t, semconv.DispatcherQueueSizeName)
	save(t, "router", http.DefaultClient, f.endpoints[0])

	// The Router then refuses every reply but /metrics, until it gives the subcluster up.
	north.managers[0].kill()
	w.sink.Await(t, "the source to fail", func(points metricstest.Points) bool {
		return len(points) == 1 && points.Has(semconv.SourceStatusName, string(semconv.SourceStateKey), "failing")
	})
	w.WaitLog(t, "SubCluster north failed")
	save(t, "router-subcluster-down", http.DefaultClient, f.endpoints[0])
	w.Stop(t)
}
