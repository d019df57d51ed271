package project_test

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/otel-headroom/headroom/instrumentation/capacity"
	"github.com/otel-headroom/headroom/instrumentation/dispatcher"
	"github.com/otel-headroom/headroom/internal/common/ending"
	"github.com/otel-headroom/headroom/internal/common/vitals"
	"github.com/otel-headroom/headroom/internal/testkit/readertest"
	"github.com/otel-headroom/headroom/testbed/internal/harness"
)

var update = flag.Bool("update", false, "rewrite the golden list of metrics")

const golden = "testbed/project/testdata/metrics.txt"

func entry(source, name, kind, unit string, keys []string) string {
	return strings.TrimSpace(fmt.Sprintln(source, name, kind, unit, strings.Join(slices.Sorted(slices.Values(keys)), ",")))
}

// declared lists what a receiver's metadata.yaml, and so its generated code, emits.
func declared(t *testing.T, receiver string) (entries []string) {
	var file struct {
		ResourceAttributes map[string]struct{ Type string } `yaml:"resource_attributes"`
		Metrics            map[string]struct {
			Unit       string
			Attributes []string
			Sum        *struct{ Monotonic bool }
		}
	}
	harness.Must(t, yaml.Unmarshal([]byte(read(t, "receiver/"+receiver+"receiver/metadata.yaml")), &file))
	for key, attribute := range file.ResourceAttributes {
		entries = append(entries, entry(receiver, key, "resource", attribute.Type, nil))
	}
	for name, m := range file.Metrics {
		kind := "gauge"
		if m.Sum != nil {
			kind = map[bool]string{true: "counter", false: "updowncounter"}[m.Sum.Monotonic]
		}
		entries = append(entries, entry(receiver, name, kind, m.Unit, m.Attributes))
	}
	return entries
}

// endings lists the names in the record of a container's end.
func endings(t *testing.T) []string {
	names := regexp.MustCompile(`= "(headroom\.[a-z_.]+)"`).FindAllStringSubmatch(read(t, "internal/common/ending/ending.go"), -1)
	var attributes []string
	for _, m := range names {
		if m[1] != ending.Event && !strings.HasSuffix(m[1], ".") {
			attributes = append(attributes, m[1])
		}
	}
	for _, resourceType := range []string{"cpu", "vcore", "memory", "gpu"} {
		grant := ending.GrantOf(resourceType)
		attributes = append(attributes, grant.Allocated, grant.AllocatedTime, grant.UsedTime, grant.Efficiency)
	}
	return []string{entry("headroom", ending.Event, "event", "-", attributes)}
}

// own lists the collector's metrics about itself.
func own() []string {
	return []string{
		entry("collector", vitals.DroppedName, "counter", "{item}", []string{vitals.ComponentKey, vitals.ReasonKey}),
		entry("collector", vitals.ExportStatusName, "gauge", "{export}", []string{vitals.ComponentKey, vitals.SignalKey, vitals.StateKey, vitals.RemedyKey}),
	}
}

// emitted lists what the SDK really emits with everything turned on.
func emitted(t *testing.T) (entries []string) {
	provider, reader := readertest.New(t)
	tracker, err := capacity.New(capacity.WithMeterProvider(provider), capacity.WithCluster("c"))
	harness.Must(t, err)
	defer tracker.Close()
	some := capacity.Resources{capacity.CPU: 1}
	monitor, err := dispatcher.New("d", dispatcher.WithMeterProvider(provider), dispatcher.WithDurationHistogram(),
		dispatcher.WithQueueSize(func() int { return 0 }), dispatcher.WithSamplesPerMinute(600))
	harness.Must(t, errors.Join(err,
		tracker.SetQueues(capacity.Queue{Path: "root.a", Guarantee: capacity.Percent(100)}),
		tracker.SetNode(capacity.Node{ID: "n", Capacity: some, Used: some}),
		tracker.Allocate(capacity.Allocation{ID: "a", Queue: "root.a", Node: "n", Resources: some}),
		tracker.Request(capacity.Request{ID: "r", Queue: "root.a", Resources: some, Reason: "quota"}),
	))
	defer monitor.Close()
	defer monitor.LockThread()()
	monitor.Begin("e").EndWithError(errors.New("failed"))
	monitor.RecordWait("e", time.Second)
	defer monitor.Begin("e").End()
	harness.Eventually(t, "the first samples", func() bool { return len(reader.Values().Under("headroom.dispatcher.cpu.utilization")) > 0 })
	for name, shape := range reader.Shapes() {
		var keys []string
		for _, key := range shape.Keys {
			keys = append(keys, string(key))
		}
		entries = append(entries, entry("sdk", name, shape.Kind, shape.Unit, keys))
	}
	return entries
}

// Users' queries depend on every line of the golden list. Add to it with -update, and change nothing that is there.
func TestTheVocabularyIsTheGoldenList(t *testing.T) {
	got := slices.Concat(declared(t, "headroom"), declared(t, "yarn"), declared(t, "slurm"), declared(t, "kubernetes"), endings(t), own(), emitted(t))
	slices.Sort(got)
	if *update {
		harness.Must(t, os.WriteFile(harness.Checkout(golden), []byte(strings.Join(got, "\n")+"\n"), 0o644))
	}
	want := strings.Split(strings.TrimSpace(read(t, golden)), "\n")
	for _, line := range want {
		if !slices.Contains(got, line) {
			t.Errorf("gone or changed: %s", line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			t.Errorf("not in %s: %s", golden, line)
		}
	}
}

func TestANameMeansTheSameFromEverySource(t *testing.T) {
	meanings := map[string]string{}
	for line := range strings.Lines(read(t, golden)) {
		f := strings.Fields(line)
		name, meaning := f[1], f[2]+" "+f[3]
		if other, ok := meanings[name]; ok && other != meaning {
			t.Errorf("%s is both %s and %s", name, other, meaning)
		}
		meanings[name] = meaning
	}
}

func TestNamesInTheDocsExist(t *testing.T) {
	known := strings.FieldsFunc(read(t, golden), func(r rune) bool { return strings.ContainsRune(" ,\n", r) })
	name := regexp.MustCompile("`((?:headroom|hw|container)\\.[a-z_.0-9]*[a-z])[`{]")
	for _, page := range pages(t) {
		for _, m := range name.FindAllStringSubmatch(read(t, page), -1) {
			if !slices.Contains(known, m[1]) && !strings.HasSuffix(m[1], ".json") {
				t.Errorf("%s: nothing emits %s", page, m[1])
			}
		}
	}
}
