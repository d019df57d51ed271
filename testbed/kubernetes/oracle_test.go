//go:build kubernetes

package kubernetes

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

// figure names a value. of is a resource type or a node's state.
type figure struct{ Metric, Partition, Queue, Of string }

// table leaves out what is 0.
type table map[figure]float64

func (t table) add(f figure, v float64) {
	if v != 0 {
		t[f] += v
	}
}

func tableOf(points metricstest.Points) table {
	t := table{}
	for _, p := range points {
		if name := strings.TrimPrefix(p.Name, "headroom."); p.Attrs[byPartition] != "" && name != "queue.waiting.age" {
			t.add(figure{name, p.Attrs[byPartition], p.Attrs[byQueue], p.Attrs[byType] + p.Attrs["headroom.node.state"]}, p.Value)
		}
	}
	return t
}

// described is a node as `kubectl describe` shows it.
type described struct {
	state                  string
	allocatable, requested map[string]float64
	pods                   float64
}

func (c *cluster) describeNodes() map[string]described {
	nodes := map[string]described{}
	for _, text := range regexp.MustCompile(`(?m)^Name:`).Split(c.Kubectl("describe", "nodes"), -1)[1:] {
		find := func(expr string) string { return regexp.MustCompile(expr).FindStringSubmatch(text)[1] }
		amounts := func(lines string) map[string]float64 {
			read := map[string]float64{}
			for line := range strings.Lines(lines) {
				f := strings.Fields(line)
				q := resource.MustParse(f[1])
				read[strings.TrimSuffix(f[0], ":")] = float64(q.MilliValue()) / 1000
			}
			return read
		}
		n := described{
			state:       map[string]string{"True": "ready", "False": "not_ready", "Unknown": "unknown"}[find(`\n  Ready +(\w+)`)],
			allocatable: amounts(find(`\nAllocatable:\n((?:  .*\n)+)`)), requested: amounts(find(`\nAllocated resources:\n.*\n.*\n.*\n((?:  .*\n)+)`)),
		}
		if n.state == "ready" && find(`\nUnschedulable: +(\w+)`) == "true" {
			n.state = "cordoned"
		}
		n.pods, _ = strconv.ParseFloat(find(`Non-terminated Pods: +\((\d+) in total`), 64)
		nodes[strings.Fields(text)[0]] = n
	}
	return nodes
}

var podRequest = regexp.MustCompile(`(?m)^kube_pod_resource_request\{namespace="(.*?)",node="(.*?)",pod="(.*?)",.*resource="(.*?)",.*\} (\S+)$`)

// expect works out every figure. A node's allocated is kubectl's, unless it has a pod that kubectl is known to get wrong.
// The rest is from the requests that the scheduler publishes. It also returns how many nodes kubectl was taken for.
func (w *work) expect(partitionOf func(node string) string, waitsIn func(podFacts) string) (want table, byKubectl int) {
	want = table{}
	inOurUnits := func(p pool, name string, v float64) (string, float64) {
		if strings.HasSuffix(name, "/gpu") {
			return "gpu", v / p.perCard
		}
		return name, v
	}
	nodes := w.describeNodes()
	held, misdescribed, waits := map[[2]string]float64{}, map[string]bool{}, map[string]bool{}
	for _, m := range podRequest.FindAllStringSubmatch(w.fromScheduler("/metrics/resources"), -1) {
		namespace, node, key, name := m[1], m[2], m[1]+"/"+m[3], m[4]
		v, err := strconv.ParseFloat(m[5], 64)
		require.NoError(w.t, err)
		if name != "cpu" {
			v = math.Ceil(v - 1e-5)
		}
		f := w.pods[key]
		if p, exists := w.nodes[node]; exists {
			held[[2]string{node, name}] += v
			misdescribed[node] = misdescribed[node] || f.misdescribed
			kind, amount := inOurUnits(p, name, v)
			want.add(figure{"queue.allocated", partitionOf(node), namespace, kind}, amount)
		} else if node == "" && !f.gated {
			p := f.selects
			if waitsIn(f) == "*" || !w.hasNodesOf(p) {
				p.perCard = 1
			}
			kind, amount := inOurUnits(p, name, v)
			if want.add(figure{"queue.pending", waitsIn(f), namespace, kind}, amount); !waits[key] {
				want.add(figure{"queue.waiting", waitsIn(f), namespace, ""}, 1)
			}
			waits[key] = true
		}
	}
	for node, n := range nodes {
		partition := partitionOf(node)
		want.add(figure{"cluster.nodes", partition, "", n.state}, 1)
		if !misdescribed[node] {
			byKubectl++
		}
		for name, size := range n.allocatable {
			if name == "pods" {
				continue
			}
			requested := n.requested[name]
			if misdescribed[node] {
				requested = held[[2]string{node, name}]
			}
			kind, size := inOurUnits(w.nodes[node], name, size)
			_, requested = inOurUnits(w.nodes[node], name, requested)
			at := func(metric string) figure { return figure{metric, partition, "", kind} }
			want.add(at("cluster.allocated"), requested)
			if n.state != "ready" {
				want.add(at("cluster.capacity"), requested)
				want.add(at("cluster.unavailable"), math.Round(1000*(size-requested))/1000)
				continue
			}
			want.add(at("cluster.capacity"), size)
			if free := math.Round(1000*(size-requested)) / 1000; n.pods < n.allocatable["pods"] && free > want[at("cluster.largest_free")] {
				want[at("cluster.largest_free")] = free
			}
		}
	}
	return want, byKubectl
}

func (w *work) hasNodesOf(p pool) bool {
	for _, other := range w.nodes {
		if other == p {
			return true
		}
	}
	return false
}

// agree waits until the scheduler has tried every pod, and a collector reports just what expect gives.
func (w *work) agree(sink *harness.Sink, partitionOf func(string) string, waitsIn func(podFacts) string) (metricstest.Points, table) {
	w.t.Helper()
	idle := regexp.MustCompile(`scheduler_pending_pods\{queue="(active|backoff)"\} [1-9]`)
	for deadline := time.Now().Add(harness.Patience); ; {
		busy := idle.MatchString(w.fromScheduler("/metrics"))
		want, byKubectl := w.expect(partitionOf, waitsIn)
		points := sink.Fresh(w.t)
		points.WantSound(w.t)
		diff := cmp.Diff(want, tableOf(points), cmpopts.EquateApprox(0, 1e-6))
		if diff == "" && !busy && points.Has(capacity) {
			w.t.Logf("%d figures agree; %d of %d nodes by kubectl alone", len(want), byKubectl, len(w.nodes))
			w.byKubectl += byKubectl
			return points, want
		}
		require.True(w.t, time.Now().Before(deadline), fmt.Sprint("the scheduler is busy: ", busy, " (-want +got):\n", diff))
	}
}
