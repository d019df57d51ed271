package yarnreceiver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/otel-headroom/headroom/internal/platform/yarn/yarntest"
	"github.com/otel-headroom/headroom/internal/testkit/metricstest"
)

func router(t testing.TB) yarntest.Replies { return recorded(t, "3.4.2", "router") }

// withSubclusters returns the Router's replies, with another list at /scheduler.
func withSubclusters(t *testing.T, edit func([]string) []string) yarntest.Replies {
	replies := router(t)
	var reply struct{ SubCluster []json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(replies["scheduler"]), &reply))
	var list []string
	for _, one := range reply.SubCluster {
		list = append(list, string(one))
	}
	replies["scheduler"] = `{"subCluster":[` + strings.Join(edit(list), ",") + `]}`
	return replies
}

func throws(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, http.StatusInternalServerError) }
}

func TestARoutersQueuesAreItsSubclustersAddedUp(t *testing.T) {
	for _, wrappers := range [][2]string{{}, {"clusterInfo", "scheduler"}, {"federationClusterInfo", "federationSchedulerTypeInfo"}} {
		replies := router(t)
		for i, name := range []string{"info", "scheduler"} {
			if wrappers[i] != "" {
				replies[name] = fmt.Sprintf("{%q:%s}", wrappers[i], replies[name])
			}
		}
		points := replay(t, replies)
		assert.Empty(t, yarntest.Want(t, "router").Diff(points), wrappers)
		points.WantNone(t, busy)
		points.WantNone(t, backlog)
	}
}

func TestSubclustersThatDifferInTypesAndCalculators(t *testing.T) {
	subcluster := func(id, size, used string, percent float64) string {
		return fmt.Sprintf(`"subCluster":{"subClusterId":%q,"schedulerInfo":{"queueName":"root","usedCapacity":%v,
			"resourcesUsed":%s,"minEffectiveCapacity":%[4]s,"maxEffectiveCapacity":%[4]s}}`, id, percent, used, size)
	}
	const cards = `{"memory":%d,"vCores":%d,"resourceInformations":{"resourceInformation":{"name":"yarn.io/gpu","value":%d}}}`
	for percent, want := range map[float64]string{25: "3/32", 75: "3/4"} {
		server := yarntest.Serve(t, yarntest.Replies{
			"info":      `{"subCluster":[{"subClusterId":"a"},{"subClusterId":"b"}]}`,
			"scheduler": "{" + subcluster("a", amount(24, 8), amount(1, 0), 100.0/24) + "," + subcluster("b", fmt.Sprintf(cards, 8192, 8, 4), fmt.Sprintf(cards, 2048, 1, 3), percent) + "}",
		})
		points := newRig(t, "", server.URL).fail("/nodes")
		table := "types memory/Gi vcore gpu\ndefault 32,16,4 3,1,3\nroot default 32,16,4 32,16,4 3,1,3 - - " + want + " " + want
		assert.Empty(t, yarntest.Parse(t, table).Diff(points), want)
	}
}

func TestNoQueueIsSummedOverTheWrongSubclusters(t *testing.T) {
	for complaint, edit := range map[string]func([]string) []string{
		"lacks the subcluster": func(list []string) []string { return list[1:] },
		"twice":                func(list []string) []string { return append(list, list[0]) },
		"no root queue":        func(list []string) []string { return append(list, `{"subClusterId":"south"}`) },
	} {
		points := newRig(t, "", yarntest.Serve(t, withSubclusters(t, edit)).URL).fail(complaint)
		points.WantNone(t, guaranteed)
		points.Want(t, 4, capacity, byType, "gpu", byPartition, "gpu")
	}
}

func TestARouterWhoseSubclusterIsDown(t *testing.T) {
	replies := recorded(t, "3.4.2", "router-subcluster-down")
	server := yarntest.Serve(t, replies)
	for _, name := range []string{"info", "nodes", "scheduler"} {
		server.Handle(name, throws(replies[name]))
	}
	assert.Empty(t, newRig(t, "", server.URL).fail("SubCluster north failed"))
}

func TestARouterWithoutQueuesSaysWhy(t *testing.T) {
	old := yarntest.Serve(t, router(t))
	for _, name := range []string{"info", "scheduler"} {
		old.Handle(name, throws(`{"RemoteException":{"exception":"NotImplementedException","message":"Code is not implemented"}}`))
	}
	withFIFO := yarntest.Serve(t, withSubclusters(t, func(list []string) []string {
		return append(list, `{"subClusterId":"south","schedulerInfo":{"@type":"fifoScheduler"}}`)
	}))
	for why, server := range map[string]*yarntest.Server{"before Hadoop 3.4": old, "neither the Capacity nor the Fair": withFIFO} {
		metrics, err := newRig(t, "", server.URL).scraper.scrape(t.Context())
		require.NoError(t, err)
		points := metricstest.Flatten(metrics)
		remedy := points.One(t, sourceStatus, "headroom.source.state", "unavailable").Attrs["headroom.source.remedy"]
		assert.Contains(t, remedy, why)
		assert.Contains(t, remedy, "a yarn receiver of its own")
		points.Want(t, 32<<30, capacity, byType, "memory", byPartition, "default")
		points.WantNone(t, guaranteed)
		points.WantNone(t, backlog)
	}
}
