package kubetest

import (
	"bufio"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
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
		i, PoolLabel, i%poolCount, padding, has)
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

// Large has the server list 5,000 nodes in 20 pools, and 150,000 pods in 1,000 namespaces, without holding them.
// Each namespace has pods in poolsEach pools, which must divide 20.
func (s *Server) Large(poolsEach int) *Server {
	s.Fault("list nodes", listOf(nodeCount, largeNode))
	s.Fault("list pods", listOf(podCount, func(i int) string { return largePod(i, 1000, poolsEach) }))
	return s
}

// WantLarge checks that cluster's totals.
func WantLarge(t testing.TB, points metricstest.Points) {
	const byType = "headroom.resource.type"
	require.InDelta(t, 0.3*(podCount-nodeCount), points.Select("headroom.cluster.allocated", byType, "cpu").Sum(), 1e-6)
	require.InDelta(t, nodeCount, points.Select("headroom.queue.allocated", byType, "gpu").Sum(), 0)
	require.InDelta(t, nodeCount, points.Select("headroom.queue.waiting").Sum(), 0)
}
