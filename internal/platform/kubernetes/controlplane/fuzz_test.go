package controlplane

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/cluster"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/kubetest"
	"github.com/otel-headroom/headroom/internal/platform/kubernetes/podspec"
)

// wantAmounts allows NaN, which is unknown.
func wantAmounts(t *testing.T, all ...cluster.Resources) {
	for _, amounts := range all {
		for kind, v := range amounts {
			require.False(t, v < 0 || math.IsInf(v, 0), "%s is %v", kind, v)
		}
	}
}

// FuzzObjects reads one text as an object of every kind.
func FuzzObjects(f *testing.F) {
	for line := range strings.Lines(kubetest.Recorded(f, kubetest.KueueRecording)) {
		f.Add(strings.TrimSuffix(line, ",\n"))
	}
	f.Add(`{"metadata":{"name":"n","labels":{"agentpool":"p","nvidia.com/gpu.replicas":"3"}},
		"spec":{"nodeName":"n","hard":{"requests.cpu":"1500m"},"overhead":{"cpu":"1m"},"containers":[{"resources":{"requests":{"cpu":"1","nvidia.com/gpu":1}}}]},
		"status":{"allocatable":{"cpu":"2","nvidia.com/gpu":"3","pods":"9"},"conditions":[{"type":"Ready","status":"True"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		sums, keys := newTally(), kubernetes.UsualPoolLabels()
		if o := new(nodeObject); json.Unmarshal([]byte(text), o) == nil {
			n, _ := newNode(o, keys)
			sums.addNode(n)
		}
		if o := new(podObject); json.Unmarshal([]byte(text), o) == nil {
			for _, rule := range []podspec.Rule{podspec.ByContainer, podspec.ByTotal} {
				if p, kept, _ := newPod(o, pod{}, rule, keys); kept {
					sums.addPod(p)
				}
			}
		}
		if o := new(quotaObject); json.Unmarshal([]byte(text), o) == nil {
			q, _, _ := newQuota(o, quota{})
			sums.addQuota(q)
		}
		for _, p := range sums.partitions(true) {
			wantAmounts(t, p.Capacity, p.Allocated, p.Unavailable, p.LargestFree)
		}
		queues := sums.queues(true)
		if o := new(clusterQueueObject); json.Unmarshal([]byte(text), o) == nil {
			q, _, _ := newClusterQueue(o, nil)
			for _, flavor := range q.flavors {
				queues = append(queues, flavor.reading("q", "f", sums.anywhere.units))
			}
		}
		for _, q := range queues {
			wantAmounts(t, q.Guaranteed, q.Limit, q.Allocated, q.Reserved, q.Pending, cluster.Resources{"used capacity": q.UsedCapacity.Or(0)})
		}
		if o := new(workloadObject); json.Unmarshal([]byte(text), o) == nil {
			if w, kept, _ := newWorkload(o, nil); kept {
				wantAmounts(t, w.request)
			}
		}
	})
}

func FuzzSchedulerMetrics(f *testing.F) {
	f.Add(kubetest.Recorded(f, "scheduler-standby.txt"))
	f.Add(busyMetric + " 1.5\n" + pendingMetric + `{queue="active"} 3` + "\n" + startedMetric + " 1e300\n")
	f.Fuzz(func(t *testing.T, text string) {
		if read, err := parseSamples(strings.NewReader(text)); err == nil {
			d := read.dispatcher(time.Now())
			require.GreaterOrEqual(t, min(d.Backlog.Or(0), d.Events["cycle"].Count.Or(0), int64(d.Events["cycle"].Time.Or(0))), int64(0))
		}
	})
}
