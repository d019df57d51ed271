package capacity_test

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
)

var sameQueues = cmp.Options{cmp.AllowUnexported(capacity.Share{}), cmpopts.EquateEmpty()}

// readAll reads text as YAML and, if it is JSON, as that too.
func readAll(text string, check func(capacity.Queues, error)) {
	var fromYAML, fromJSON capacity.Queues
	err := yaml.Unmarshal([]byte(text), &fromYAML)
	check(fromYAML, err)
	if json.Valid([]byte(text)) {
		err := json.Unmarshal([]byte(text), &fromJSON)
		check(fromJSON, err)
	}
}

func TestQueuesAsPeopleTypeThem(t *testing.T) {
	file, err := os.ReadFile("testdata/queues.yaml")
	must(t, err)
	documented := capacity.Queues{
		{Path: "root.train", Guarantee: capacity.Percent(75)},
		{Path: "root.train.jo_dot_smith", Guarantee: capacity.Weight(2)},
		{Path: "root.serve", Guarantee: capacity.Percent(25), Limit: capacity.Percent(50), Partitions: map[string]capacity.Quota{
			"gpu": {Guarantee: capacity.Absolute(capacity.Resources{"gpu": 2, "memory": 64 * gib})},
		}},
	}
	guaranteed := func(s capacity.Share) capacity.Queues { return capacity.Queues{{Path: "root.a", Guarantee: s}} }
	tests := map[string]capacity.Queues{
		string(file): documented,
		"\ufeff" + strings.ReplaceAll(string(file), "\n", "\r\n"): documented,
		`[{"PATH": "root.a", "Guarantee": {"Percent": 12.5}}]`:    guaranteed(capacity.Percent(12.5)),
		`[{"path": "root.a", "guarantee": " 12.5 % "}]`:           guaranteed(capacity.Percent(12.5)),
		`[{"path": "root.a", "guarantee": {"percent": "12%"}}]`:   guaranteed(capacity.Percent(12)),
		`[{"path": "root.a", "guarantee": {"weight": "3"}}]`:      guaranteed(capacity.Weight(3)),
		`[{"path": "root.a", "guarantee": null}]`:                 guaranteed(capacity.Share{}),
		// As the last release wrote any queue.
		`[{"Path":"root.a","Guarantee":{},"Limit":{},"Partitions":null}]`: guaranteed(capacity.Share{}),
		`[{path: root.a, partitions: {007: , 1.10: {}, no: {}}}]`:         {{Path: "root.a", Partitions: map[string]capacity.Quota{"007": {}, "1.10": {}, "no": {}}}},
		"- &a {path: root.a, limit: 5%}\n- {<<: *a, path: root.b}":        {{Path: "root.a", Limit: capacity.Percent(5)}, {Path: "root.b", Limit: capacity.Percent(5)}},
		"[]": {}, "null": nil,
	}
	for size, bytes := range map[string]float64{`1024`: 1024, `1e9`: 1e9, `"7B"`: 7, `"1.5 GiB"`: 1.5 * gib, `"512Mi"`: 512 * mib, `"2gb"`: 2e9, `"1kB"`: 1000, `"1TiB"`: 1 << 40} {
		tests[`[{"path": "root.a", "guarantee": {"absolute": {"memory": `+size+`}}}]`] = guaranteed(capacity.Absolute(capacity.Resources{"memory": bytes}))
	}
	for text, want := range tests {
		readAll(text, func(got capacity.Queues, err error) {
			if diff := cmp.Diff(want, got, sameQueues); diff != "" || err != nil {
				t.Errorf("%s: error %v, and (-want +got):\n%s", text, err, diff)
			}
		})
	}
}

func TestMistakesInQueuesAreNamed(t *testing.T) {
	tests := map[string]string{
		`{"queues": []}`:                         "got a mapping, want a list of queues",
		`["root.a"]`:                             `queue number 1: got "root.a", want a mapping of path, guarantee, limit, partitions`,
		`[{"path": "root.a"}, {"limit": "5%"}]`:  "queue number 2: the path is empty",
		`[{"path": "root.a", "guaranteed": 1}]`:  `queue "root.a": unknown key "guaranteed"`,
		`[{"path": "root.a", "Path": "root.b"}]`: `key "path": listed twice`,
		`[{"path": "root.a", "path": "root.b"}]`: `key "path"`,

		`[{"path": "root.a", "partitions": {"*": {}}}]`:               `partition "*": is no wildcard`,
		`[{"path": "root.a", "partitions": ["gpu"]}]`:                 `queue "root.a": partitions: got a list`,
		`[{"path": "root.a", "partitions": {"gpu": "5%"}}]`:           `partition "gpu": got "5%", want a mapping of guarantee, limit`,
		`[{"path": "root.a", "partitions": {"gpu": {"limit": 0.5}}}]`: `partition "gpu": limit: got "0.5", want a percentage such as "75%"`,
	}
	for share, want := range map[string]string{
		`75`:                              `got "75", want a percentage`,
		`"12,5%"`:                         `percent: got "12,5", want a number`,
		`"120%"`:                          "percentage is 120, want 0 to 100",
		`{"weight": "NaN"}`:               "weight is NaN",
		`{"weight": null}`:                "weight: got nothing, want a number",
		`{"cpu": 4}`:                      `unknown key "cpu", want one of percent, weight, absolute`,
		`{"percent": 1, "weight": 1}`:     "want only one of",
		`{"absolute": 4}`:                 `absolute: got "4", want a mapping of resource types`,
		`{"absolute": {"gpu": -1}}`:       `amount of "gpu" is -1`,
		`{"absolute": {"cpu": "500m"}}`:   `absolute: resource type "cpu": got "500m", want a number`,
		`{"absolute": {"GPU": 1}}`:        `absolute: resource type "GPU": write "gpu"`,
		`{"absolute": {"memory": "64G"}}`: `absolute: resource type "memory": got "64G", want bytes, or a size such as 64GiB`,
	} {
		tests[`[{"path": "root.a", "guarantee": `+share+`}]`] = `queue "root.a": guarantee: ` + want
	}
	for text, want := range tests {
		readAll(text, func(got capacity.Queues, err error) {
			if got != nil || err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s: got %v and error %v, want %s", text, got, err, want)
			}
		})
	}
}

func wantRoundTrip(t *testing.T, want capacity.Queues) {
	t.Helper()
	for _, codec := range []struct {
		marshal   func(any) ([]byte, error)
		unmarshal func([]byte, any) error
	}{{json.Marshal, json.Unmarshal}, {yaml.Marshal, yaml.Unmarshal}} {
		var checked capacity.Queues
		var plain []capacity.Queue
		text, err := codec.marshal(want)
		must(t, err, codec.unmarshal(text, &checked), codec.unmarshal(text, &plain))
		if diff := cmp.Diff(want, checked, sameQueues) + cmp.Diff(want, capacity.Queues(plain), sameQueues); diff != "" {
			t.Fatalf("through %s (-want +got):\n%s", text, diff)
		}
	}
}

func TestQueuesSurviveATripThroughJSONAndYAML(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	share := func() capacity.Share {
		return pick(rng, capacity.Share{}, capacity.Percent(0), capacity.Percent(100*rng.Float64()), capacity.Weight(float64(rng.IntN(3))),
			capacity.Absolute(nil), capacity.Absolute(randomResources(rng)), capacity.Absolute(capacity.Resources{"weight": 1e18, "true": 1e-9}))
	}
	for range 200 {
		wantRoundTrip(t, capacity.Queues{{Path: "root.a", Guarantee: share(), Limit: share(), Partitions: map[string]capacity.Quota{
			pick(rng, "", "1.0", "null", "a: b"): {Guarantee: share(), Limit: share()},
		}}})
	}
}

// Whatever is read can be written and read again, and gives no figure that is NaN or negative.
func FuzzQueues(f *testing.F) {
	f.Add(`[{"path": "root.a", "guarantee": "75%", "partitions": {"x": {"limit": {"absolute": {"memory": "1Gi"}}}}}]`)
	f.Add("- {path: root.a, guarantee: {weight: 1}}\n- {path: root.a.b.c, limit: {weight: 2}}")
	f.Fuzz(func(t *testing.T, text string) {
		readAll(text, func(queues capacity.Queues, err error) {
			if err != nil {
				return
			}
			var again capacity.Queues
			written, err := json.Marshal(queues)
			must(t, err, json.Unmarshal(written, &again))
			tracker, reader := newTracker(t)
			_ = tracker.ReplaceValid(capacity.State{Queues: queues, Nodes: []capacity.Node{{ID: "n1", Capacity: memory(8)}}, Allocations: []capacity.Allocation{onN1("c", memory(1))}})
			got := reader.Values()
			for key, v := range got {
				if !(v >= 0) {
					t.Errorf("%s = %v", key, v)
				}
			}
			if got["headroom.cluster.allocated default memory"] != gib || len(again) != len(queues) {
				t.Errorf("collected %v, and read %v again as %v", got, queues, again)
			}
		})
	})
}
