//go:build kubernetes

package kubernetes

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

const (
	nodeCount, podCount, poolCount = 5000, 150_000, 20
	// Of every 30 pods one waits, and one holds a GPU.
	podsPerNode = podCount / nodeCount
)

// padding stands for the fields that are not read, such as managedFields. It brings an object to about 5 KiB.
var padding = `"managedFields":[{"fieldsV1":{` + strings.Repeat(`"f:spec":{"f:containers":{".":{},"f:image":{}}},`, 85) + `".":{}}}]`

func largeNode(i int) string {
	const has = `{"cpu":"63770m","memory":"257583748Ki","ephemeral-storage":"94580335255","nvidia.com/gpu":"8","hugepages-2Mi":"0","pods":"110"}`
	return fmt.Sprintf(`{"metadata":{"name":"gke-production-pool-%08d","labels":{%q:"pool-%d"},%s},"status":{"capacity":%s,"allocatable":%[5]s,"conditions":[{"type":"Ready","status":"True"}]}}`,
		i, kubetest.PoolLabel, i%poolCount, padding, has)
}

// largePod spreads each namespace over some of the pools.
func largePod(i, namespaces, poolsEach int) string {
	node, nth := i/podsPerNode, i%podsPerNode
	groups := poolCount / poolsEach
	namespace := (node/poolCount*podsPerNode+nth)%(namespaces/groups)*groups + node%groups
	bound, more := fmt.Sprintf("gke-production-pool-%08d", node), ""
	switch nth {
	case 0:
		bound = ""
	case 1:
		more = `,"nvidia.com/gpu":"1"`
	}
	main, side := fmt.Sprintf(`{"cpu":"250m","memory":"%dMi"%s}`, 100+i%4000, more), `{"cpu":"50m","memory":"64Mi"}`
	const container = `{"name":%q,"image":"registry.example.com/team/image:v1","resources":{"requests":%s,"limits":%[2]s}`
	spec := fmt.Sprintf(container+"},", "main", main) + fmt.Sprintf(container+"}", "side", side)
	status := fmt.Sprintf(container+`,"allocatedResources":%[2]s},`, "main", main) + fmt.Sprintf(container+`,"allocatedResources":%[2]s}`, "side", side)
	return fmt.Sprintf(`{"metadata":{"name":"service-7d9f8b6c5d-%08d","namespace":"team-%d","creationTimestamp":"2026-01-01T00:00:00Z",%s},`+
		`"spec":{"nodeName":%q,"containers":[%s]},"status":{"phase":"Running","containerStatuses":[%s]}}`, i, namespace, padding, bound, spec, status)
}

func listOf(count int, item func(int) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.URL.Query().Get("continue"))
		limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
		to, next, out := min(from+limit, count), "", bufio.NewWriterSize(w, 64<<10)
		if to < count {
			next = strconv.Itoa(to)
		}
		fmt.Fprintf(out, `{"metadata":{"resourceVersion":"9000","continue":%q},"items":[%s`, next, item(from))
		for i := from + 1; i < to; i++ {
			fmt.Fprint(out, ",", item(i))
		}
		fmt.Fprint(out, "]}")
		_ = out.Flush() // the client reports a reply that is cut short
	}
}

// BenchmarkLargeCluster measures the whole collector, its export over OTLP included. Its peak
// of memory covers a second list, during which it holds both the old objects and the new.
func BenchmarkLargeCluster(b *testing.B) {
	harness.Patience = 10 * time.Minute
	for _, shape := range []struct{ namespaces, poolsEach int }{{1000, 2}, {1000, 10}} {
		b.Run(fmt.Sprintf("namespaces=%d/pools-each=%d", shape.namespaces, shape.poolsEach), func(b *testing.B) {
			server := kubetest.New(b)
			server.Fault("list nodes", listOf(nodeCount, largeNode))
			server.Fault("list pods", listOf(podCount, func(i int) string { return largePod(i, shape.namespaces, shape.poolsEach) }))
			collector, sink := harness.Scrape(b, "kubernetes", "collection_interval: 2s\nkubeconfig: "+kubetest.Listen(b, server).Kubeconfig, harness.Options{})
			listed := func(p metricstest.Points) bool { return p.Has(allocated) }
			points := sink.Await(b, "the first list", listed)
			listing := harness.CPUTime(b, collector.PID())
			require.InDelta(b, 0.3*(podCount-nodeCount), points.Select(allocated, byType, "cpu").Sum(), 1e-6)
			require.InDelta(b, nodeCount, points.Select("headroom.queue.allocated", byType, "gpu").Sum(), 0)
			require.InDelta(b, nodeCount, points.Select("headroom.queue.waiting").Sum(), 0)

			const scrapes = 15
			sink.Fresh(b)
			before := harness.CPUTime(b, collector.PID())
			for range scrapes {
				require.True(b, listed(sink.Next(b)))
			}
			each := (harness.CPUTime(b, collector.PID()) - before) / scrapes

			server.Fault("watch pods", kubetest.Refuse(http.StatusGone))
			server.Cut(true)
			harness.Eventually(b, "the second list", func() bool { return server.Requests("list pods") > podCount/500 })
			server.Fault("watch pods", nil)
			sink.Fresh(b)
			sink.Await(b, "the second list", listed)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(len(points)), "series")
			b.ReportMetric(listing.Seconds(), "list-cpu-s")
			b.ReportMetric(float64(each.Microseconds())/1000, "scrape-cpu-ms")
			b.ReportMetric(harness.ProcValue(b, fmt.Sprintf("/proc/%d/status", collector.PID()), "VmHWM")/1024, "peak-RSS-MiB")
		})
	}
}
