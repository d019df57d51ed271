package sdk

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"golang.org/x/sys/unix"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// cluster is a loaded Tracker with two partitions and three resource types.
type cluster struct {
	b           *testing.B
	tracker     *capacity.Tracker
	reader      readertest.Reader
	nodes       []capacity.Node
	allocations []capacity.Allocation
	rng         *rand.Rand
}

func newCluster(b *testing.B, nodes, queues, allocations int) *cluster {
	provider, reader := readertest.New(b)
	tracker, err := capacity.New(capacity.WithMeterProvider(provider))
	harness.Must(b, err)
	c := &cluster{b: b, tracker: tracker, reader: reader, rng: rand.New(rand.NewPCG(1, 0))}

	var tree []capacity.Queue
	for i := range queues {
		path := fmt.Sprint("root.q", i/10)
		if i%10 != 0 {
			path += fmt.Sprint(".leaf", i%10)
		}
		tree = append(tree, capacity.Queue{Path: path, Guarantee: capacity.Weight(1)})
	}
	node := capacity.Resources{capacity.CPU: 128, capacity.Memory: 1 << 40, capacity.GPU: 8}
	for i := range nodes {
		c.nodes = append(c.nodes, capacity.Node{ID: fmt.Sprint("node-", i), Partition: fmt.Sprint("p", i%2), Capacity: node, Used: node})
	}
	small := capacity.Resources{capacity.CPU: 0.5, capacity.Memory: 1 << 30, capacity.GPU: 0.05}
	for i := range allocations {
		c.allocations = append(c.allocations, capacity.Allocation{
			ID: fmt.Sprint("container-", i), Queue: tree[c.rng.IntN(queues)].Path, Node: c.nodes[c.rng.IntN(nodes)].ID, Resources: small,
		})
	}
	harness.Must(b, tracker.Replace(capacity.State{Queues: tree, Nodes: c.nodes, Allocations: c.allocations}))
	return c
}

// churn releases an allocation chosen at random, and makes it again.
func (c *cluster) churn(ops int) {
	for range ops {
		a := c.allocations[c.rng.IntN(len(c.allocations))]
		c.tracker.Release(a.ID)
		if err := c.tracker.Allocate(a); err != nil {
			c.b.Fatal(err)
		}
	}
}

func (c *cluster) heartbeat(ops int) {
	for range ops {
		if err := c.tracker.SetNode(c.nodes[c.rng.IntN(len(c.nodes))]); err != nil {
			c.b.Fatal(err)
		}
	}
}

func (c *cluster) collect(ops int) {
	for range ops {
		harness.Must(c.b, c.reader.Collect(c.b.Context(), new(metricdata.ResourceMetrics)))
	}
}

// BenchmarkCapacity shows that neither an update nor a collection costs in
// proportion to the allocations: either ratio would be 10 or more if it did.
func BenchmarkCapacity(b *testing.B) {
	full, tenth := newCluster(b, 10_000, 1000, 1_000_000), newCluster(b, 1000, 100, 100_000)
	b.Run("update", func(b *testing.B) {
		c := compare(b, unix.CLOCK_THREAD_CPUTIME_ID, 25, 2000, map[string]func(int){
			"churn": full.churn, "churn@tenth": tenth.churn, "heartbeat": full.heartbeat, "heartbeat@tenth": tenth.heartbeat,
		})
		c.reportRatio(b, "churn", "churn@tenth")
		c.reportRatio(b, "heartbeat", "heartbeat@tenth")
	})
	b.Run("collect", func(b *testing.B) {
		sparse := newCluster(b, 10_000, 1000, 10_000)
		c := compare(b, unix.CLOCK_THREAD_CPUTIME_ID, 5, 1, map[string]func(int){"million": full.collect, "10000": sparse.collect})
		c.reportRatio(b, "million", "10000")
	})
}
