package yarnreceiver

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
)

// cluster is the least that a ResourceManager with the given nodes and scheduler says.
func cluster(scheduler string, nodes ...string) yarntest.Replies {
	return yarntest.Replies{
		"info":      `{"clusterInfo":{"haState":"ACTIVE"}}`,
		"metrics":   `{"clusterMetrics":{}}`,
		"jmx":       `{"beans":[]}`,
		"nodes":     `{"nodes":{"node":[` + strings.Join(nodes, ",") + `]}}`,
		"scheduler": `{"scheduler":{"schedulerInfo":` + scheduler + `}}`,
	}
}

const fifo = `{"type":"fifoScheduler","capacity":1.0}`

func amount(gibs, vcores int) string {
	return fmt.Sprintf(`{"memory":%d,"vCores":%d}`, gibs<<10, vcores)
}

func node(state, total, allocated, more string) string {
	return fmt.Sprintf(`{"state":%q,"totalResource":%s,"usedResource":%s%s}`, state, total, allocated, more)
}

func TestOnlyNodesInTheSchedulerCount(t *testing.T) {
	states := []string{"new", "running", "unhealthy", "decommissioning", "decommissioned", "lost", "rebooted", "shutdown", "unknown"}
	var listed []string
	for i, state := range states {
		listed = append(listed, node(strings.ToUpper(state), amount(1<<i, 1), amount(1, 1), `,"resourceUtilization":{"containersCPUUsage":0.5}`))
	}
	points := replay(t, cluster(fifo, listed...))
	assert.Empty(t, yarntest.Parse(t, "types memory/Gi vcore\ndefault 10,2 2,2").Diff(points))
	points.Want(t, 1, used, byType, "vcore")
	points.Want(t, (511-10)<<30, "headroom.cluster.unavailable", byType, "memory")
	points.Want(t, 1<<30, "headroom.cluster.largest_free", byType, "memory", "headroom.scheduler.name", "yarn")
	for _, state := range states {
		points.Want(t, 1, nodes, byState, state)
	}
}

func TestAClusterWithoutNodes(t *testing.T) {
	for _, none := range []string{`null`, `{}`, `""`, `{"node":[]}`, `{"node":null}`} {
		replies := cluster(fifo)
		replies["nodes"] = `{"nodes":` + none + `}`
		points := replay(t, replies)
		assert.Empty(t, yarntest.Parse(t, "types memory vcore\ndefault 0,0 0,0").Diff(points), none)
		points.Want(t, 0, nodes, byState, "running")
		points.WantNone(t, used)
	}
}

func TestAnotherSchedulerIsExplainedOnce(t *testing.T) {
	r := newRig(t, "", yarntest.Serve(t, cluster(fifo)).URL)
	r.scrape()
	r.scrape().WantNone(t, guaranteed)
	assert.Equal(t, 1, r.logs.FilterMessageSnippet("they need the Capacity or the Fair Scheduler").Len())
}

func TestANodeThatHasShrunkBelowWhatItHolds(t *testing.T) {
	points := replay(t, cluster(fifo, `{"state":"RUNNING","usedMemoryMB":10240,"availMemoryMB":-2048,"usedVirtualCores":1,"availableVirtualCores":3}`))
	assert.Empty(t, yarntest.Parse(t, "types memory/Gi vcore\ndefault 8,4 10,1").Diff(points))
}

func TestUseIsUnknownUntilANodeReportsIt(t *testing.T) {
	for _, more := range []string{
		``,
		`,"resourceUtilization":null`,
		`,"resourceUtilization":{"nodePhysicalMemoryMB":0,"aggregatedContainersPhysicalMemoryMB":0,"containersCPUUsage":0.0}`,
		`,"resourceUtilization":{"nodePhysicalMemoryMB":9,"aggregatedContainersPhysicalMemoryMB":-1,"containersCPUUsage":NaN}`,
	} {
		points := replay(t, cluster(fifo, node("RUNNING", amount(8, 4), amount(1, 1), `,"numContainers":1`+more)))
		points.Want(t, 4, capacity, byType, "vcore")
		points.WantNone(t, used)
	}
}

func TestResourceTypesAndTheirUnits(t *testing.T) {
	total := `{"memory":1,"vCores":2,"resourceInformations":{"resourceInformation":[
		{"name":"memory-mb","units":"Mi","value":1},{"name":"vcores","units":"","value":2},
		{"name":"yarn.io/gpu","value":3},{"name":"yarn.io/fpga","value":4},{"name":"gpu","value":5},
		{"name":"link","units":"M","value":6},{"name":"licence","units":"m","value":500},{"name":"odd","units":"?","value":7}]}}`
	points := replay(t, cluster(fifo, node("RUNNING", total, amount(0, 0), "")))
	assert.Empty(t, yarntest.Parse(t, `types memory vcore gpu yarn.io/fpga custom:gpu link licence
		default 1048576,2,3,4,5,6e6,1/2 0,0`).Diff(points))
}

// capacityScheduler has one partition of 8 GiB and 8 vcores, and one leaf that is guaranteed half.
func capacityScheduler(rootUsed, leafShares, leafUsage string) yarntest.Replies {
	return cluster(fmt.Sprintf(`{"type":"capacityScheduler","queueName":"root",
		"capacities":{"queueCapacitiesByPartition":[{"partitionName":"","usedCapacity":%[1]s,"absoluteUsedCapacity":100,"effectiveMinResource":%[2]s,"effectiveMaxResource":%[2]s}]},
		"queues":{"queue":[{"queueName":"a","type":["capacitySchedulerLeafQueueInfo"],
			"capacities":{"queueCapacitiesByPartition":[{"partitionName":"","effectiveMinResource":%[3]s,"effectiveMaxResource":%[2]s,%[4]s}]},
			"resources":{"resourceUsagesByPartition":[{"partitionName":"",%[5]s}]}}]}}`,
		rootUsed, amount(8, 8), amount(4, 4), leafShares, leafUsage), node("RUNNING", amount(8, 8), amount(6, 1), ""))
}

func TestAbsoluteUsedCapacityPassesOneThoughRESTCutsItOff(t *testing.T) {
	usage := `"used":` + amount(10, 12) + `,"reserved":` + amount(4, 1)
	for rootUsed, want := range map[string]float64{"125": 10.0 / 8, "150": 12.0 / 8} { // by memory, and by the dominant type
		points := replay(t, capacityScheduler(rootUsed, `"absoluteUsedCapacity":100`, usage))
		for _, queue := range []string{"root", "root.a"} {
			points.Want(t, want, "headroom.queue.absolute_used_capacity", byQueue, queue)
			points.Want(t, 6<<30, "headroom.queue.allocated", byQueue, queue, byType, "memory")
		}
	}
}

func TestWhatIsNotAQuantityIsLeftOut(t *testing.T) {
	for _, bad := range []string{`NaN`, `"NaN"`, `Infinity`, `"INF"`, `-5`, `1e400`, `null`, `"many"`, `{}`} {
		points := replay(t, capacityScheduler("0", `"usedCapacity":`+bad+`,"absoluteUsedCapacity":25`, `"used":`+amount(2, 1)+`,"pending":{"memory":`+bad+`,"vCores":3}`))
		points.WantNone(t, "headroom.queue.used_capacity", byQueue, "root.a")
		points.Want(t, 0.25, "headroom.queue.absolute_used_capacity", byQueue, "root.a")
		points.WantNone(t, "headroom.queue.pending", byType, "memory")
		points.Want(t, 3, "headroom.queue.pending", byQueue, "root", byType, "vcore")
	}
}

func TestASumWithAnUnknownTermIsLeftOut(t *testing.T) {
	good, odd := node("RUNNING", amount(8, 4), amount(2, 1), ""), `{"memory":"NaN","vCores":1}`
	for other, want := range map[string]string{
		node("RUNNING", odd, amount(1, 1), ""):                           "-,5 3,2",
		node("RUNNING", amount(8, 4), `{"memory":-1024,"vCores":1}`, ""): "16,8 -,2",
		node("RUNNING", amount(8, 4), odd, `,"usedMemoryMB":1024`):       "16,8 3,2",
		node("RUNNING", amount(8, 4), "null", ""):                        "16,8 -,-",
		node("", amount(8, 4), amount(1, 1), ""):                         "-,- -,-",
		node("LOST", odd, odd, ""):                                       "8,4 2,1",
	} {
		assert.Empty(t, yarntest.Parse(t, "types memory/Gi vcore\ndefault "+want).Diff(replay(t, cluster(fifo, good, other))), other)
	}

	points := replay(t, capacityScheduler("0", `"usedCapacity":1`, `"used":`+amount(2, 3)+`,"reserved":`+odd))
	points.WantNone(t, "headroom.queue.allocated", byType, "memory")
	points.Want(t, 2, "headroom.queue.allocated", byQueue, "root", byType, "vcore")
}

func TestTextInPlaceOfNodesIsNoEmptyCluster(t *testing.T) {
	replies := cluster(fifo)
	replies["nodes"] = `{"nodes":"temporarily unavailable"}`
	assert.Empty(t, newRig(t, "", yarntest.Serve(t, replies).URL).fail("no list of nodes"))
}

func TestFairQueuesWhoseMaximumPassesTheCluster(t *testing.T) {
	// The leaf's maximum of 32 GiB is shown as the cluster's 16, and caps its demand. Its parent may hold 14.
	queue := func(name string, gibs int, more string) string {
		return fmt.Sprintf(`{"queueName":%q,"maxResources":%s,"clusterResources":%s,"usedResources":%s,"demandResources":%s%s}`,
			name, amount(gibs, 16), amount(16, 16), amount(3, 1), amount(32, 5), more)
	}
	under := func(child string) string { return `,"childQueues":{"queue":[` + child + `]}` }
	replies := cluster(`{"type":"fairScheduler","rootQueue":` + queue("root", 16, under(queue("root.a", 14, under(queue("root.a.x", 16, ""))))) + `}`)
	replies["jmx"] = `{"beans":[{"name":"Hadoop:service=ResourceManager,name=QueueMetrics,q0=root,q1=a,q2=x","tag.Queue":"root.a.x","PendingMB":307200}]}`
	points := replay(t, replies)
	points.Want(t, 300<<30, "headroom.queue.pending", byQueue, "root", byType, "memory")
	points.Want(t, 4, "headroom.queue.pending", byQueue, "root", byType, "vcore")
	points.Want(t, 14<<30, "headroom.queue.limit", byQueue, "root.a.x", byType, "memory")
}

func TestQueuesWithOneNameAreToldApart(t *testing.T) {
	leaf := `{"queueName":"x","absoluteCapacity":25}`
	points := replay(t, cluster(`{"type":"capacityScheduler","queueName":"root","queues":{"queue":[
		{"queueName":"a","absoluteCapacity":50,"queues":{"queue":`+leaf+`}},{"queueName":"b","absoluteCapacity":50,"queues":{"queue":`+leaf+`}}]}}`,
		node("RUNNING", amount(8, 8), amount(0, 0), "")))
	assert.Equal(t, []string{"root", "root.a", "root.a.x", "root.b", "root.b.x"}, points.Distinct(byQueue))
	points.Want(t, 2, guaranteed, byQueue, "root.b.x", byType, "vcore")
}

func TestFairPendingIsUnknownWhereOnlyJMXHasIt(t *testing.T) {
	server := yarntest.Serve(t, recorded(t, "3.5.0", "fair"))
	server.Set(yarntest.Replies{"jmx": ""})
	points := newRig(t, "", server.URL).fail("QueueMetrics")
	points.WantNone(t, "headroom.queue.pending", byQueue, "root.b", byType, "memory")
	points.WantNone(t, "headroom.queue.pending", byQueue, "root", byType, "memory")
	points.Want(t, 4<<30, "headroom.queue.pending", byQueue, "root.a", byType, "memory")
}
