package yarnreceiver

import (
	"encoding/json"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

// versions lists the releases that a scenario was recorded from.
func versions(t testing.TB, scenario string) (found []string) {
	paths, err := filepath.Glob(filepath.Join("testdata", "*", scenario+".zip"))
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), 2, scenario)
	for _, path := range paths {
		found = append(found, filepath.Base(filepath.Dir(path)))
	}
	return found
}

// eachRecording calls test with every active ResourceManager's replies, and what was configured and submitted there.
func eachRecording(t *testing.T, test func(*testing.T, yarntest.Replies, yarntest.Table)) {
	for scenario, tables := range map[string][]string{
		"reserved": {"percentage", "reserved"}, "unmonitored": {"percentage"},
		"absolute": {"absolute"}, "weight": {"absolute", "weight"}, "fair": {"fair"},
	} {
		for _, version := range versions(t, scenario) {
			want := yarntest.Want(t, tables...)
			if scenario == "fair" && strings.HasPrefix(version, "2.") {
				want = yarntest.Want(t, "fair", "fair-hadoop2")
			}
			t.Run(version+"/"+scenario, func(t *testing.T) { test(t, recorded(t, version, scenario), want) })
		}
	}
}

func TestRecordingsGiveWhatWasConfiguredAndSubmitted(t *testing.T) {
	eachRecording(t, func(t *testing.T, replies yarntest.Replies, want yarntest.Table) {
		assert.Empty(t, want.Diff(replay(t, replies)))
	})
}

func TestRecordedNodes(t *testing.T) {
	for _, version := range versions(t, "reserved") {
		points := replay(t, recorded(t, version, "reserved"))
		points.Want(t, 2, nodes, byPartition, "gpu", byState, "running")
		points.Want(t, 1, nodes, byPartition, "gpu", byState, "shutdown")
		points.Want(t, 0, nodes, byPartition, "gpu", byState, "lost")
		assert.EqualValues(t, 5, points.Select(nodes).Sum())
		points.WantNone(t, used, byType, "gpu")
	}
	for _, version := range versions(t, "absolute") {
		points := replay(t, recorded(t, version, "absolute"))
		points.Want(t, 3<<30, used, byPartition, "default", byType, "memory")
		points.Want(t, 1.5, used, byPartition, "default", byType, "vcore")
		points.WantNone(t, "", byType, "gpu")
	}
}

// attribute returns a number from the /jmx reply, by way of another JSON library.
func attribute(t *testing.T, replies yarntest.Replies, bean, name string) float64 {
	var reply struct{ Beans []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(replies["jmx"]), &reply))
	i := slices.IndexFunc(reply.Beans, func(b map[string]any) bool { return strings.HasSuffix(b["name"].(string), bean) })
	require.GreaterOrEqual(t, i, 0, bean)
	return reply.Beans[i][name].(float64)
}

func TestRecordedDispatchers(t *testing.T) {
	for _, version := range slices.DeleteFunc(versions(t, "reserved"), func(v string) bool { return v < "3.4" }) {
		replies := recorded(t, version, "reserved")
		points := replay(t, replies)
		points.Want(t, attribute(t, replies, "=ClusterMetrics", "RmEventProcCPUAvg")/1e6, busy, byDispatcher, "scheduler")
		points.Want(t, attribute(t, replies, "=ClusterMetrics", "RmEventProcCPUMax")/1e6, busyMax, byDispatcher, "scheduler")
		points.Want(t, attribute(t, replies, ".SchedulerEventType", "NODE_ADDED_processing_time")/1e3, busyTime, byEvent, "NODE_ADDED")
		points.Want(t, 5, events, byDispatcher, "scheduler", byEvent, "NODE_ADDED")
		points.Want(t, 3, events, byDispatcher, "resourcemanager", byEvent, "RMApp.START")

		points = replay(t, edit(t, edit(t, replies, "metrics", "rmEventQueueSize", 7), "metrics", "schedulerEventQueueSize", 9))
		points.Want(t, 7, backlog, byDispatcher, "resourcemanager")
		points.Want(t, 9, backlog, byDispatcher, "scheduler")
	}
}

func TestBusyIsAbsentWhenTheMonitorIsOff(t *testing.T) {
	for _, version := range versions(t, "unmonitored") {
		server := yarntest.Serve(t, recorded(t, version, "unmonitored"))
		r := newRig(t, "", server.URL)
		r.scrape()
		points := r.scrape()
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("yarn.dispatcher.cpu-monitor.samples-per-min").Len())

		// Only /metrics tells the monitor's zeros from an idle scheduler's.
		server.Set(yarntest.Replies{"metrics": "{"})
		points = append(points, r.fail("cut short")...)
		points.WantNone(t, busy)
		points.WantNone(t, busyMax)
	}
}

func TestAnIdleSchedulerIsZeroAndABusyOneAtMostOne(t *testing.T) {
	for microseconds, want := range map[int64]float64{0: 0, 1_004_000: 1} {
		points := replay(t, edit(t, edit(t, active(t), "jmx", "RmEventProcCPUAvg", microseconds), "jmx", "RmEventProcCPUMax", microseconds))
		points.Want(t, want, busy)
		points.Want(t, want, busyMax)
	}
}

// respell writes a JSON value as one of Hadoop's libraries might have, by chance.
func respell(rng *rand.Rand, value any) string {
	var parts []string
	switch v := value.(type) {
	case json.Number:
		if rng.IntN(2) == 0 {
			return strconv.Quote(v.String())
		}
	case []any:
		for _, element := range v {
			parts = append(parts, respell(rng, element))
		}
		if len(v) == 1 && rng.IntN(2) == 0 {
			return parts[0]
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		if len(v) == 0 && rng.IntN(2) == 0 {
			return "null"
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			elements, repeat := v[key].([]any)
			if repeat = repeat && (key == "queue" || key == "node" || strings.HasSuffix(key, "ByPartition")); !repeat || rng.IntN(2) == 0 {
				elements = []any{v[key]}
			}
			for _, element := range elements {
				parts = append(parts, strconv.Quote(key)+":"+respell(rng, element))
			}
		}
		parts = append(parts, `"new":`+[]string{"NaN", "-Infinity", `"NaN"`, `{"queueName":"I\"N","memory":[1]}`}[rng.IntN(4)])
		rng.Shuffle(len(parts), func(i, j int) { parts[i], parts[j] = parts[j], parts[i] })
		return "{" + strings.Join(parts, ",") + "}"
	}
	text, _ := json.Marshal(value)
	return string(text)
}

func values(points metricstest.Points) map[string]float64 {
	all := map[string]float64{}
	for _, p := range points {
		all[p.Series()] = p.Value
	}
	return all
}

func TestTheSpellingOfAReplyMakesNoDifference(t *testing.T) {
	eachRecording(t, func(t *testing.T, replies yarntest.Replies, _ yarntest.Table) {
		server := yarntest.Serve(t, replies)
		r := newRig(t, "", server.URL)
		want := values(r.scrape())
		rng := rand.New(rand.NewPCG(1, 0))
		for name, text := range replies {
			var value any
			in := json.NewDecoder(strings.NewReader(strings.NewReplacer(":INF", `:"INF"`, ":NaN", `:"NaN"`).Replace(text)))
			in.UseNumber()
			require.NoError(t, in.Decode(&value))
			server.Set(yarntest.Replies{name: respell(rng, value)})
		}
		got := values(r.scrape())
		assert.Len(t, got, len(want))
		assert.InDeltaMapValues(t, want, got, 1e-9) // nodes are added in another order
	})
}

func TestNoMetricIsAlsoTheNodeReceivers(t *testing.T) {
	text, err := os.ReadFile("../headroomreceiver/metadata.yaml")
	require.NoError(t, err)
	var node struct{ Metrics map[string]yaml.Node }
	require.NoError(t, yaml.Unmarshal(text, &node))
	require.Contains(t, node.Metrics, "headroom.node.capacity")
	for _, p := range replay(t, active(t)) {
		require.NotContains(t, node.Metrics, p.Name)
	}
}
