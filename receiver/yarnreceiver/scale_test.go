//go:build linux

package yarnreceiver

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

type object = map[string]json.RawMessage

// under returns the JSON value at a path of keys.
func under[T any](t testing.TB, text []byte, path ...string) (value T) {
	for _, key := range path {
		text = under[object](t, text)[key]
	}
	require.NoError(t, json.Unmarshal(text, &value))
	return value
}

// template returns an object's text without some keys and without its closing brace.
func template(t testing.TB, o object, without ...string) string {
	o = maps.Clone(o)
	for _, key := range without {
		delete(o, key)
	}
	text, err := json.Marshal(o)
	require.NoError(t, err)
	return string(text[:len(text)-1])
}

// serveLarge serves a recorded cluster, with its four resource types, grown to the given
// size: one of its nodes, and of its parent and leaf queues, over and over. Each queue is
// in two partitions. Replies are written as they are read, and their bytes counted.
func serveLarge(t testing.TB, nodeCount, parents, leavesEach int, sent *atomic.Int64) string {
	replies := active(t)
	named := func(key, text string, list []object) object {
		return list[slices.IndexFunc(list, func(o object) bool { return strings.Contains(string(o[key]), text) })]
	}
	node := template(t, named("usedMemoryMB", "5120", under[[]object](t, []byte(replies["nodes"]), "nodes", "node")))
	root := under[object](t, []byte(replies["scheduler"]), "scheduler", "schedulerInfo")
	a := named("queueName", "a", under[[]object](t, root["queues"], "queue"))
	a1 := named("queueName", "a1", under[[]object](t, a["queues"], "queue"))
	top, parent, leaf := template(t, root, "queues"), template(t, a, "queues", "queueName"), template(t, a1, "queueName")

	list := func(w io.Writer, start string, count int, element func(i int), end string) {
		write := func(text string) { n, _ := io.WriteString(w, text); sent.Add(int64(n)) }
		write(start)
		for i := range count {
			write(strings.Repeat(",", min(i, 1)))
			element(i)
		}
		write(end)
	}
	server := yarntest.Serve(t, replies)
	server.Handle("nodes", func(w http.ResponseWriter, _ *http.Request) {
		list(w, `{"nodes":{"node":[`, nodeCount, func(int) { list(w, node, 0, nil, "}") }, `]}}`)
	})
	server.Handle("scheduler", func(w http.ResponseWriter, _ *http.Request) {
		list(w, `{"scheduler":{"schedulerInfo":`+top+`,"queues":{"queue":[`, parents, func(i int) {
			list(w, parent+fmt.Sprintf(`,"queueName":"team%d","queues":{"queue":[`, i), leavesEach, func(j int) {
				list(w, leaf, 0, nil, fmt.Sprintf(`,"queueName":"project%d"}`, j))
			}, `]}}`)
		}, `]}}}}`)
	})
	return server.URL
}

func wantLarge(t testing.TB, points metricstest.Points, nodeCount, queueCount int) {
	points.Want(t, float64(4*nodeCount), capacity, byPartition, "gpu", byType, "gpu")
	require.Len(t, points.Select(guaranteed, byPartition, "gpu", byType, "gpu"), queueCount+1)
}

func TestALargeCluster(t *testing.T) {
	wantLarge(t, newRig(t, "", serveLarge(t, 500, 10, 9, new(atomic.Int64))).scrape(), 500, 100)
}

// BenchmarkLargeCluster scrapes 10,000 nodes and 2,000 queues. Its CPU time and
// peak memory are the whole process's, and so include the server's.
func BenchmarkLargeCluster(b *testing.B) {
	var sent atomic.Int64
	r := newRig(b, "", serveLarge(b, 10_000, 100, 19, &sent))
	metricstest.Cost(b, r.scraper.scrape)
	b.ReportMetric(float64(sent.Load())/float64(b.N)/(1<<20), "reply-MiB/op")
	wantLarge(b, r.scrape(), 10_000, 2000)
}

// manyTypes is a cluster of one node and some queues, all with 60 resource types.
func manyTypes(queueCount int) yarntest.Replies {
	var types, queues []string
	for i := range 58 {
		types = append(types, fmt.Sprintf(`{"name":"r%d","value":1}`, i))
	}
	all := `{"memory":1024,"vCores":1,"resourceInformations":{"resourceInformation":[` + strings.Join(types, ",") + `]}}`
	queue := func(name, more string) string {
		return fmt.Sprintf(`{"type":"capacityScheduler","queueName":%q,"capacities":{"queueCapacitiesByPartition":[{"partitionName":"","effectiveMinResource":%[2]s,"effectiveMaxResource":%[2]s}]},`+
			`"resources":{"resourceUsagesByPartition":[{"partitionName":"","used":%[2]s,"reserved":%[2]s,"pending":%[2]s}]}%s}`, name, all, more)
	}
	for i := range queueCount {
		queues = append(queues, queue(fmt.Sprint("q", i), ""))
	}
	return cluster(queue("root", `,"queues":{"queue":[`+strings.Join(queues, ",")+`]}`), node("RUNNING", all, amount(0, 0), ""))
}

func TestQueuesGiveWayAtTheLimitOnSeries(t *testing.T) {
	points := newRig(t, "max_series: 1000", yarntest.Serve(t, manyTypes(10)).URL).fail("left out 9 of 11 entries")
	require.Len(t, points.Select(capacity), 60)
	require.Equal(t, []string{"root", "root.q0"}, points.Distinct(byQueue))
}

// BenchmarkManyTypes would make 3 million series, but for the limit. Its peak memory includes the reply, which the server holds.
func BenchmarkManyTypes(b *testing.B) {
	replies := manyTypes(10_000)
	r := newRig(b, "", yarntest.Serve(b, replies).URL)
	metricstest.Cost(b, func(ctx context.Context) (pmetric.Metrics, error) {
		metrics, err := r.scraper.scrape(ctx)
		require.ErrorContains(b, err, "max_series is reached")
		return metrics, nil
	})
	b.ReportMetric(float64(len(replies["scheduler"]))/(1<<20), "reply-MiB/op")
}
