package yarn

import (
	"io"
	"math"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

// canned answers with a text for the last element of a request's path.
type canned map[string]string

func (c canned) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(c[path.Base(r.URL.Path)]))}, nil
}

// FuzzReplies wants any replies to give a sound reading or an error, and never a panic.
// The receiver's tests check the values, against recordings.
func FuzzReplies(f *testing.F) {
	expand := strings.NewReplacer("@", `{"memory":1024,"vCores":1,"resourceInformations":{"resourceInformation":[{"name":"yarn.io/gpu","units":"k","value":2}]}}`).Replace
	for _, scheduler := range []string{
		`"type":"capacityScheduler","queueName":"root","usedCapacity":125,"queues":{"queue":[{"queueName":"a","absoluteCapacity":"50",
			"capacities":{"queueCapacitiesByPartition":[{"partitionName":"x","usedCapacity":NaN,"absoluteUsedCapacity":100,"effectiveMinResource":@,"effectiveMaxResource":@}]},
			"resources":{"resourceUsagesByPartition":[{"partitionName":"x","used":@,"reserved":@,"pending":@}]}}]}`,
		`"type":"fairScheduler","rootQueue":{"queueName":"root","childQueues":{"queue":{"queueName":"root.a","schedulingPolicy":"DRF","pendingContainers":1,
			"usedResources":@,"reservedResources":@,"demandResources":@,"minResources":@,"maxResources":@,"steadyFairResources":@,"clusterResources":@}}}`,
		`"type":"fairScheduler","rootQueue":{"queueName":"root","usedResources":{"memory":9e18},"minResources":{"memory":1e-300},"clusterResources":{"memory":1e-300}}`,
	} {
		f.Add(`{"clusterInfo":{"haState":"ACTIVE","startedOn":1}}`,
			`{"clusterMetrics":{"rmSchedulerBusyPercent":3,"rmEventQueueSize":1}}`,
			expand(`{"nodes":{"node":[{"state":"RUNNING","nodeLabels":["x"],"totalResource":@,"usedResource":@,"availMemoryMB":-1,"resourceUtilization":{"containersCPUUsage":0.5}}]}}`),
			expand(`{"scheduler":{"schedulerInfo":{`+scheduler+`}}}`),
			`{"beans":[{"name":"Hadoop:service=ResourceManager,name=ClusterMetrics","RmEventProcCPUAvg":1,"RmEventProcCPUMax":Infinity},
			{"name":"Hadoop:service=ResourceManager,name=GenericEventTypeMetrics for a.SchedulerEventType","A_event_count":1,"A_processing_time":2},
			{"name":"Hadoop:service=ResourceManager,name=QueueMetrics,q0=root","tag.Queue":"root.a","PendingMB":1,"PendingResource.yarn.io/gpu":1}]}`)
	}
	f.Add(`{"startedOn":"0","subCluster":[{"haState":"ACTIVE","subClusterId":"a"},{"subClusterId":"b"}]}`, `{"clusterMetrics":{}}`, `{}`,
		expand(`{"subCluster":[{"subClusterId":"a","schedulerInfo":{"@type":"capacityScheduler","queueName":"root","usedCapacity":"50","resourcesUsed":@,"minEffectiveCapacity":@,"maxEffectiveCapacity":@}},
			{"subClusterId":"b","schedulerInfo":{"@type":"fairScheduler","rootQueue":{"queueName":"root","usedResources":@,"maxResources":@,"clusterResources":@}}}]}`), `{"beans":[]}`)
	f.Fuzz(func(t *testing.T, info, metrics, nodes, scheduler, jmx string) {
		replies := canned{"info": info, "metrics": metrics, "nodes": nodes, "scheduler": scheduler, "jmx": jmx}
		client := NewClient(&http.Client{Transport: replies}, Settings{Endpoints: []Endpoint{{"http", "rm", "1", ""}}, Timeout: time.Hour, MaxReply: mebibyte})
		if reading, errs := client.Read(t.Context()); reading != nil {
			wantSound(t, reading)
		} else {
			require.NotEmpty(t, errs)
		}
	})
}

func wantSound(t *testing.T, r *Reading) {
	check := func(name string, amounts ...Resources) {
		require.True(t, name != "" && utf8.ValidString(name), "%q", name)
		for _, amount := range amounts {
			for resource, v := range amount {
				require.True(t, utf8.ValidString(resource) && (math.IsNaN(v) || v >= 0) && !math.IsInf(v, 0), "%s: %q is %v", name, resource, v)
			}
		}
	}
	for name, p := range r.Partitions {
		check(name, p.Capacity, p.Allocated, p.Used, p.Unavailable, p.LargestFree)
	}
	seen := map[[2]string]bool{}
	for _, q := range r.Queues {
		check(q.Path, q.Guaranteed, q.Limit, q.Allocated, q.Reserved, q.Pending)
		check(q.Partition, Resources{"used": q.UsedCapacity.Or(0), "absolute": q.AbsoluteUsedCapacity.Or(0)})
		require.False(t, seen[[2]string{q.Path, q.Partition}], "%s occurs twice in %s", q.Path, q.Partition)
		seen[[2]string{q.Path, q.Partition}] = true
	}
	for _, d := range r.Dispatchers {
		for event, handled := range d.Events {
			check(event, Resources{"count": float64(handled.Count.Or(0)), "time": handled.Time.Or(0).Seconds()})
		}
		require.InDelta(t, 0.5, float64(d.CPU.Or(0)), 0.5)
		require.InDelta(t, 0.5, float64(d.CPUMax.Or(0)), 0.5)
	}
}
